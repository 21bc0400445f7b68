"""The Lambda side of a tool: each service's event in, and its envelope out."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from prompted_agent.runtime.tools._context import ToolContext, as_attributes
from prompted_agent.runtime.tools._toolbox import MAX_RESULT_BYTES, Outcome, Toolbox, misconfigured


def tool_handler(
    *functions: Callable[..., Any], max_result_bytes: int = MAX_RESULT_BYTES
) -> Callable[[Any, Any], Any]:
    """A Lambda handler that serves the functions to Bedrock Agents and to an AgentCore gateway.

        handler = tool_handler(get_weather, get_forecast)

    Arguments are converted by the type hints. A wrong argument, an exception or a result of more than
    `max_result_bytes` becomes a reply that the model can act on.
    """
    if not functions:
        raise misconfigured("tool_handler needs at least one function: tool_handler(get_weather).")
    toolbox = Toolbox(functions, max_result_bytes)

    def handler(event: Any, context: Any = None) -> Any:
        # First, because a gateway's event is only the model's arguments and can look like anything.
        custom = getattr(getattr(context, "client_context", None), "custom", None) or {}
        if name := custom.get("bedrockAgentCoreToolName"):
            return _serve_gateway(toolbox, name, event, context)
        if isinstance(event, Mapping) and "function" in event:
            return _serve_function(toolbox, event, context)
        if isinstance(event, Mapping) and "apiPath" in event:
            return _refuse_operation(event)
        raise misconfigured(
            "This event is from neither Bedrock Agents nor an AgentCore gateway. To try a tool, send "
            '{"function": NAME, "parameters": [{"name": NAME, "value": TEXT}]}.'
        )

    vars(handler)["functions"] = functions  # for --tools
    return handler


def function_result(outcome: Outcome) -> dict[str, Any]:
    """An outcome as Bedrock Agents takes it, from a Lambda or after return of control."""
    # REPROMPT shows the text to the model. FAILURE would end the caller's request.
    state = {"responseState": "REPROMPT"} if outcome.failed else {}
    return {**state, "responseBody": {"TEXT": {"body": outcome.text}}}


def _serve_gateway(toolbox: Toolbox, name: str, event: Any, lambda_context: Any) -> Any:
    tool = name.split("___", 1)[-1]
    if tool in toolbox.tools and toolbox.tools[tool].needs_approval:
        return {"error": f"{tool} needs a person's approval, which a gateway cannot ask for. It was not run."}
    outcome = toolbox.run(tool, {} if event is None else event, ToolContext(lambda_context=lambda_context))
    if outcome.failed:
        return {"error": outcome.text}
    # NaN is not JSON, so it stays text.
    return json.loads(outcome.text, parse_constant=str) if outcome.is_json else outcome.text


def _serve_function(toolbox: Toolbox, event: Mapping[str, Any], lambda_context: Any) -> dict[str, Any]:
    context = ToolContext(
        session_id=event.get("sessionId"),
        session_attributes=dict(event.get("sessionAttributes") or {}),
        prompt_session_attributes=dict(event.get("promptSessionAttributes") or {}),
        lambda_context=lambda_context,
    )
    given = {parameter["name"]: parameter.get("value") for parameter in event.get("parameters") or ()}
    outcome = toolbox.run(event["function"], given, context)
    return {
        "messageVersion": "1.0",
        "response": {
            "actionGroup": event.get("actionGroup"),
            "function": event["function"],
            "functionResponse": function_result(outcome),
        },
        "sessionAttributes": as_attributes(context.session_attributes),
        "promptSessionAttributes": as_attributes(context.prompt_session_attributes),
    }


def _refuse_operation(event: Mapping[str, Any]) -> dict[str, Any]:
    message = (
        "This Lambda uses tool_handler, which serves functions and not OpenAPI operations. Its owner must "
        "deploy it with LambdaTools(functions=...), or give it a handler for the API. Do not try again."
    )
    return {
        "messageVersion": "1.0",
        "response": {
            **{key: event.get(key) for key in ("actionGroup", "apiPath", "httpMethod")},
            "httpStatusCode": 501,
            "responseBody": {"application/json": {"body": json.dumps({"error": message})}},
        },
        **{key: event.get(key) or {} for key in ("sessionAttributes", "promptSessionAttributes")},
    }
