"""The events of InvokeAgent, as boto3 hands them over."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.agents._actions import Action, as_parameters
from prompted_agent.local.agents._reading import ModelCall
from prompted_agent.local.documents import Passage
from prompted_agent.local.model import ModelRequest, Reply
from prompted_agent.prompts import KNOWLEDGE_BASE, ORCHESTRATION
from prompted_agent.runtime.backends import TRACE_STAGES
from prompted_agent.runtime.inference import IN_AGENTS

Event = dict[str, Any]
# An event of our own, with the ending of a reply that is not whole. The service does not tell of one.
CUT = "cutReply"
_TRACE_KEYS = {stage: key for key, stage in TRACE_STAGES.items()} | {KNOWLEDGE_BASE: "orchestrationTrace"}


def trace(stage: str, trace_id: str, part: str, **fields: Any) -> Event:
    return {"trace": {"trace": {_TRACE_KEYS[stage]: {part: {**drop_empty(**fields), "traceId": trace_id}}}}}


def trace_prompt(stage: str, trace_id: str, request: ModelRequest, is_overridden: bool) -> Event:
    """Unlike the service's own picture of a prompt, this is all that was sent, with its line breaks."""
    sent = drop_empty(system=request.system, messages=request.messages, tools=list(request.tools))
    return trace(
        stage,
        trace_id,
        "modelInvocationInput",
        type=stage,
        text=json.dumps(sent, ensure_ascii=False, default=repr),
        foundationModel=request.answerer.text,
        inferenceConfiguration={IN_AGENTS[name]: value for name, value in request.settings.items()},
        promptCreationMode="OVERRIDDEN" if is_overridden else None,
    )


def trace_reply(stage: str, trace_id: str, reply: Reply, **parsed: Any) -> Event:
    raw = reply.text
    if reply.calls:
        raw = json.dumps({"content": reply.content}, ensure_ascii=False, default=repr)
    return trace(
        stage,
        trace_id,
        "modelInvocationOutput",
        rawResponse={"content": raw},
        parsedResponse=parsed,
        reasoningContent={"reasoningText": {"text": reply.reasoning}} if reply.reasoning else None,
        metadata=drop_empty(usage=dict(reply.usage), totalTimeMs=reply.milliseconds),
    )


def trace_call(stage: str, trace_id: str, invocation: str | None, action: Action, call: ModelCall) -> Event:
    described = drop_empty(
        actionGroupName=action.group,
        function=action.function,
        parameters=as_parameters(action, call.arguments),
        executionType="RETURN_CONTROL" if invocation else "LAMBDA",
        invocationId=invocation,
    )
    return trace(
        stage,
        trace_id,
        "invocationInput",
        invocationType="ACTION_GROUP",
        actionGroupInvocationInput=described,
    )


def trace_search(trace_id: str, base_id: str, query: str) -> Event:
    lookup = {"knowledgeBaseLookupInput": {"knowledgeBaseId": base_id, "text": query}}
    return trace(ORCHESTRATION, trace_id, "invocationInput", invocationType="KNOWLEDGE_BASE", **lookup)


def trace_retrieved(trace_id: str, passages: Sequence[Passage]) -> Event:
    found = {"retrievedReferences": [each.as_reference() for each in passages]}
    return trace(
        ORCHESTRATION, trace_id, "observation", type="KNOWLEDGE_BASE", knowledgeBaseLookupOutput=found
    )


def return_control(invocation: str, calls: Sequence[tuple[Action, ModelCall]]) -> Event:
    inputs = [
        {
            "actionGroup": action.group,
            "function": action.function,
            "parameters": as_parameters(action, call.arguments),
            "actionInvocationType": _name_wanted(action),
        }
        for action, call in calls
    ]
    listed = [{"functionInvocationInput": each} for each in inputs]
    return {"returnControl": {"invocationId": invocation, "invocationInputs": listed}}


def _name_wanted(action: Action) -> str:
    if action.handler:
        return "USER_CONFIRMATION"
    return "USER_CONFIRMATION_AND_RESULT" if action.needs_confirmation else "RESULT"


def trace_result(trace_id: str, text: str) -> Event:
    output = {"actionGroupInvocationOutput": {"text": text}}
    return trace(ORCHESTRATION, trace_id, "observation", type="ACTION_GROUP", **output)


def trace_failure(trace_id: str, stop_reason: str, advice: str) -> Event:
    failure = {"failureReason": f"{stop_reason}: {advice}", "traceId": trace_id}
    return {"trace": {"trace": {"failureTrace": failure}}}


def chunk(text: str, citations: Sequence[dict[str, Any]] = ()) -> Event:
    attribution = {"attribution": {"citations": list(citations)}} if citations else {}
    return {"chunk": {"bytes": text.encode(errors="replace"), **attribution}}
