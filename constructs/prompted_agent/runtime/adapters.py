"""The functions that `PromptedHarness` deploys behind its gateway. Internal.

Each turns a tool call into a call of something that a gateway cannot reach by itself.
"""

from __future__ import annotations

import json
import os
import re
import uuid
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any

from prompted_agent.runtime.backends import TIMEOUT, make_client, unless_throttled
from prompted_agent.runtime.clients import AgentClient
from prompted_agent.runtime.tools import ToolError, report_failure

# The environment variable that holds the ARN or id of what is called.
TARGET_VARIABLE = "PROMPTED_AGENT_TARGET"


Adapter = Callable[[Mapping[str, Any], Mapping[str, Any], Any], Any]


def _hide_messages(adapter: Adapter) -> Adapter:
    """A gateway would pass the whole text of an exception on to the model."""

    @wraps(adapter)
    def call(routes: Mapping[str, Any], arguments: Mapping[str, Any], context: Any) -> Any:
        try:
            return adapter(routes, arguments, context)
        except Exception as error:
            return {"error": report_failure(_name_tool(context), error).text}

    return call


def _name_tool(context: Any) -> str:
    return str(context.client_context.custom["bedrockAgentCoreToolName"]).split("___", 1)[-1]


@_hide_messages
def forward_to_function(routes: Mapping[str, Any], arguments: Mapping[str, Any], context: Any) -> Any:
    """Call a function that was written for Bedrock Agents, with that service's event."""
    tool = _name_tool(context)
    if tool not in routes["tools"]:
        return {"error": f"There is no tool {tool!r} here."}
    route = routes["tools"][tool]

    def list_values(types: Mapping[str, str]) -> list[dict[str, str]]:
        given = ((name, arguments[name]) for name in types if arguments.get(name) is not None)
        return [
            {
                "name": route.get("fields", {}).get(name, name),  # a body's field may have been renamed
                "type": types[name],
                "value": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            }
            for name, value in given
        ]

    event = {
        "messageVersion": "1.0",
        "agent": {"name": routes["agent"], "id": "", "alias": "", "version": ""},
        "inputText": "",
        "sessionId": str(uuid.uuid4()),  # a gateway does not pass the session on
        "actionGroup": routes["group"],
        "parameters": list_values(route["parameters"]),
        "sessionAttributes": {},
        "promptSessionAttributes": {},
        **route["address"],
    }
    if "mediaType" in route:
        event["requestBody"] = {"content": {route["mediaType"]: {"properties": list_values(route["body"])}}}
    reply = _connect("lambda", "invoke").invoke(
        FunctionName=os.environ[TARGET_VARIABLE], Payload=json.dumps(event)
    )
    payload = json.load(reply["Payload"])
    if "FunctionError" in reply:
        # As with `tool_handler`. The function's own log has the message.
        if (kind := payload.get("errorType", "an error")) == ToolError.__name__:
            return {"error": f"{tool} failed: {payload.get('errorMessage')!s:.1000}"}
        return {"error": f"{tool} failed with {kind!s:.100}"}
    return _read_reply(payload)


def _read_reply(payload: Any) -> Any:
    try:
        response = payload["response"]
        response = response.get("functionResponse", response)
        body = next(iter((response.get("responseBody") or {"": {}}).values())).get("body", "")
        status = int(response.get("httpStatusCode", 200))
    except (LookupError, TypeError, AttributeError, ValueError):
        return {"error": "The function's reply is not in Bedrock Agents' format."}
    if "responseState" in response:
        return {"error": body}
    return {"error": body, "status": status} if status >= 400 else body


@_hide_messages
def search_knowledge_base(routes: Mapping[str, Any], arguments: Mapping[str, Any], context: Any) -> Any:
    return answer_search(arguments, _retrieve)


def answer_search(arguments: Mapping[str, Any], retrieve: Callable[[str], list[dict[str, Any]]]) -> Any:
    if not isinstance(query := arguments.get("query"), str) or not query.strip():
        return {"error": "query is required: give the text to search for."}
    return {"retrievalResults": retrieve(query)}


def _retrieve(query: str) -> list[dict[str, Any]]:
    client = _connect("bedrock-agent-runtime", "retrieve")
    results: list[dict[str, Any]] = unless_throttled(
        lambda: client.retrieve(knowledgeBaseId=os.environ[TARGET_VARIABLE], retrievalQuery={"text": query})
    )["retrievalResults"]
    # An image comes as bytes, which a tool's result cannot hold.
    for result in results:
        result.get("content", {}).pop("byteContent", None)
    return results


@_hide_messages
def ask_collaborator(routes: Mapping[str, Any], arguments: Mapping[str, Any], context: Any) -> Any:
    """Only the message is passed on. A handle cannot be guessed, so the model can name no other session."""
    given = str(arguments.get("conversation"))
    handle = given if re.fullmatch("[0-9a-f]{32}", given) else uuid.uuid4().hex
    if not isinstance(message := arguments.get("message"), str) or not message.strip():
        return {"error": "message is required: give the text to send."}
    answer = _connect_to_agent().ask(message, session=f"collaboration-{handle}")
    return {"answer": answer.text, "conversation": handle}


@cache
def _connect(service: str, operation: str) -> Any:
    return make_client(service, operation, None, None, TIMEOUT)


@cache
def _connect_to_agent() -> AgentClient:
    return AgentClient(os.environ[TARGET_VARIABLE])
