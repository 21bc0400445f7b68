"""The functions that `PromptedHarness` deploys behind its gateway. Internal.

Each turns a tool call into a call of something that a gateway cannot reach by itself.
"""

from __future__ import annotations

import json
import logging
import os
import re
import uuid
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from prompted_agent.runtime._errors import AgentError
from prompted_agent.runtime.backends import TIMEOUT, make_client, unless_throttled
from prompted_agent.runtime.clients import AgentClient

# The environment variable that holds the ARN or id of what is called.
TARGET_VARIABLE = "PROMPTED_AGENT_TARGET"


def forward_to_function(routes: Mapping[str, Any], arguments: Mapping[str, Any], context: Any) -> Any:
    """Call a function that was written for Bedrock Agents, with that service's event."""
    tool = context.client_context.custom["bedrockAgentCoreToolName"].split("___", 1)[-1]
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
        return {"error": f"{tool} failed: {payload.get('errorMessage', 'see its log')!s:.1000}"}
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


def ask_collaborator(routes: Mapping[str, Any], arguments: Mapping[str, Any], context: Any) -> Any:
    """Only the message is passed on. A handle cannot be guessed, so the model can name no other session."""
    given = str(arguments.get("conversation"))
    handle = given if re.fullmatch("[0-9a-f]{32}", given) else uuid.uuid4().hex
    try:
        answer = _connect_to_agent().ask(arguments.get("message", ""), session=f"collaboration-{handle}")
    except AgentError as error:
        logging.getLogger("prompted_agent.runtime").exception("The collaborator failed.")
        return {"error": str(error)}
    return {"answer": answer.text, "conversation": handle}


@cache
def _connect(service: str, operation: str) -> Any:
    return make_client(service, operation, None, None, TIMEOUT)


@cache
def _connect_to_agent() -> AgentClient:
    return AgentClient(os.environ[TARGET_VARIABLE])
