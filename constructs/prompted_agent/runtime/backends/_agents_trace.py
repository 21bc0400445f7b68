"""Reads the trace events of Bedrock Agents. They are looser than its API model: any key may be absent."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from prompted_agent.runtime._values import Source, TraceStep, Usage
from prompted_agent.runtime.inference import IN_AGENTS

Json = Mapping[str, Any]

TRACE_STAGES = {
    "preProcessingTrace": "PRE_PROCESSING",
    "routingClassifierTrace": "ROUTING_CLASSIFIER",
    "orchestrationTrace": "ORCHESTRATION",
    "postProcessingTrace": "POST_PROCESSING",
    "customOrchestrationTrace": "CUSTOM_ORCHESTRATION",
    "guardrailTrace": "GUARDRAIL",
    "failureTrace": "FAILURE",
}
_SETTINGS = {**IN_AGENTS, "template": "promptCreationMode"}


class NumberText(str):
    """The service sends every argument as text. This one is of a parameter that takes a number."""


class TraceReader:
    """Gives each call an id, and its result the same id and name. The service ties them by step."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._open: dict[str, deque[TraceStep]] = defaultdict(deque)
        self._model_calls: set[str] = set()
        self._collaborators: dict[tuple[str, ...], str] = {}  # by the aliases that lead to each

    def read(self, event: Json) -> Iterator[TraceStep]:
        for fields in _read_fields(event):
            step = self._make_step(event, fields)
            group = step.call_id
            if step.kind == "tool_call":
                step = replace(step, call_id=f"{group}:{self._counts[group]}")
                self._counts[group] += 1
                self._open[group].append(step)
            elif step.kind == "tool_result" and self._open[group]:
                call = self._open[group].popleft()
                step = replace(step, call_id=call.call_id, name=call.name)
            yield step

    def _make_step(self, event: Json, fields: dict[str, Any]) -> TraceStep:
        if model_call := fields.pop("model_call", None):
            # After a rejected input, the service reports the same call again as post-processing.
            if model_call in self._model_calls:
                fields |= {"usage": None, "milliseconds": None}
            self._model_calls.add(model_call)
        chain = tuple(caller.get("agentAliasArn", "") for caller in event.get("callerChain") or ())
        if called := fields.pop("called", None):
            alias = called.get("agentCollaboratorAliasArn", "")
            self._collaborators[*chain, alias] = called.get("agentCollaboratorName", "")
        collaborator = event.get("collaboratorName") or ""
        if len(chain) > 2:
            # At any depth, the service gives the name of the supervisor's own collaborator.
            collaborator = self._collaborators.get(chain) or event.get("agentId") or collaborator
        return TraceStep(collaborator=collaborator, **fields)


def _read_fields(event: Json) -> Iterator[dict[str, Any]]:
    """Those of each step, and what only `TraceReader` needs."""
    for key, body in _part(event, "trace").items():
        stage = TRACE_STAGES.get(key, key)
        if key == "guardrailTrace":
            found = [_guardrail(body)]
        elif key == "failureTrace":
            found = [{"kind": "failure", "content": body.get("failureReason"), **_measures(body)}]
        else:
            # The console's export holds several parts in one object, some of them as lists.
            found = [
                fields
                for name, read in TRACE_PARTS.items()
                if (parts := body.get(name))
                for part in (parts if isinstance(parts, list) else [parts])
                for fields in read(part)
            ]
        for fields in found:
            given = {name: value for name, value in fields.items() if value is not None}
            yield {"stage": stage, **given}


def read_call(call: Json, *, marks_numbers: bool = False) -> tuple[str, dict[str, Any]]:
    """The name and arguments of a function or an API operation, in a trace or in a return of control."""
    method = call.get("httpMethod") or call.get("verb") or ""
    parameters = list(call.get("parameters") or ())
    for body in _part(_part(call, "requestBody"), "content").values():
        parameters += body if isinstance(body, list) else body.get("properties") or ()
    name = call.get("function") or f"{method.upper()} {call.get('apiPath', '')}".strip()
    arguments = {parameter.get("name"): parameter.get("value") for parameter in parameters}
    for each in parameters if marks_numbers else ():
        if each.get("type") in ("number", "integer") and isinstance(each.get("value"), str):
            arguments[each.get("name")] = NumberText(each["value"])
    return name, arguments


def read_sources(holder: Json) -> tuple[Source, ...]:
    return tuple(
        Source(_location(found), _part(found, "content").get("text", ""), _part(found, "metadata"))
        for found in holder.get("retrievedReferences") or ()
    )


def _part(holder: Json, key: str) -> Json:
    return holder.get(key) or {}


def _location(reference: Json) -> str:
    # Each kind of data source has its own key, which holds one URI, URL, id or query.
    places = [place for place in _part(reference, "location").values() if isinstance(place, Mapping)]
    return next((str(value) for place in places for value in place.values()), "")


def _measures(part: Json) -> Json:
    metadata = _part(part, "metadata")
    milliseconds = metadata.get("totalTimeMs", metadata.get("operationTotalTimeMs"))
    return {"usage": read_usage(metadata), "milliseconds": milliseconds}


def _prompt(part: Json) -> Iterator[Json]:
    given = {**part, **_part(part, "inferenceConfiguration")}
    yield {
        "kind": "prompt",
        "content": part.get("text"),
        "stage": part.get("type"),
        "name": part.get("foundationModel"),
        "details": {ours: given[theirs] for ours, theirs in _SETTINGS.items() if theirs in given},
    }


def _reply(part: Json) -> Iterator[Json]:
    parsed = _part(part, "parsedResponse")
    yield {
        "kind": "reply",
        "model_call": _part(part, "metadata").get("clientRequestId"),
        "content": _part(part, "rawResponse").get("content"),
        "details": {"accepted": parsed["isValid"]} if "isValid" in parsed else None,
        **_measures(part),
    }
    for thought in (
        _part(_part(part, "reasoningContent"), "reasoningText").get("text"),
        parsed.get("rationale"),
    ):
        if thought:
            yield {"kind": "reasoning", "content": thought}


def _rationale(part: Json) -> Iterator[Json]:
    yield {"kind": "reasoning", "content": part.get("text")}


def _custom_event(part: Json) -> Iterator[Json]:
    yield {"kind": "note", "name": "custom orchestration", "content": part.get("text")}


def _invocation(part: Json) -> Iterator[Json]:
    if call := part.get("actionGroupInvocationInput"):
        name, arguments = read_call(call, marks_numbers=True)
    elif call := part.get("knowledgeBaseLookupInput"):
        name, arguments = f"knowledge base {call.get('knowledgeBaseId', '')}", {"query": call.get("text")}
    elif call := part.get("codeInterpreterInvocationInput"):
        name, arguments = "code interpreter", {"code": call.get("code")}
    elif call := part.get("agentCollaboratorInvocationInput"):
        name = f"collaborator {call.get('agentCollaboratorName', '')}"
        arguments = {"message": _part(call, "input").get("text")}
    else:
        return
    # A call that the caller runs has the id that its return of control will have.
    group = call.get("invocationId") or part.get("traceId")
    called = part.get("agentCollaboratorInvocationInput")
    yield {"kind": "tool_call", "name": name, "details": arguments, "call_id": group, "called": called}


def _observation(part: Json) -> Iterator[Json]:
    kind, name = "tool_result", ""
    if result := part.get("actionGroupInvocationOutput"):
        content = result.get("text")
    elif result := part.get("knowledgeBaseLookupOutput"):
        content = "\n".join(f"{source.location}: {source.text}" for source in read_sources(result))
    elif result := part.get("codeInterpreterInvocationOutput"):
        timed_out = "It timed out." if result.get("executionTimeout") else None
        said = [result.get("executionOutput"), result.get("executionError"), timed_out]
        content = "\n".join(filter(None, [*said, *(result.get("files") or ())]))
    elif result := part.get("agentCollaboratorInvocationOutput"):
        content = _part(result, "output").get("text")
    elif result := part.get("repromptResponse"):
        kind, name, content = "note", "reprompt", result.get("text")
    elif result := part.get("finalResponse"):
        kind, content = "answer", result.get("text")
    else:
        return
    group = part.get("traceId") if kind == "tool_result" else None
    # Tokens are counted once, on the replies.
    yield {
        "kind": kind,
        "name": name,
        "content": content,
        "call_id": group,
        **_measures(result),
        "usage": None,
    }


def _guardrail(body: Json) -> Json:
    lines = [
        f"{side}: {policy} {hit.get('name') or hit.get('type') or hit.get('match')} {hit.get('action', '')}"
        for side in ("input", "output")
        for assessment in body.get(f"{side}Assessments") or ()
        for policy, groups in assessment.items()
        if policy.endswith("Policy")
        for hits in groups.values()
        for hit in hits
    ]
    return {
        "kind": "guardrail",
        "name": "output" if body.get("outputAssessments") else "input",
        "content": "\n".join(lines),
        "details": {"intervened": body.get("action") in ("INTERVENED", "GUARDRAIL_INTERVENED")},
        **_measures(body),
    }


# In the order in which they happen.
TRACE_PARTS = {
    "modelInvocationInput": _prompt,
    "modelInvocationOutput": _reply,
    "rationale": _rationale,
    "invocationInput": _invocation,
    "observation": _observation,
    "event": _custom_event,
}


def read_usage(holder: Json) -> Usage | None:
    """The services leave cached tokens out of `inputTokens`."""
    names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    if not (usage := _part(holder, "usage")):
        return None
    fresh, output, read, written = (usage.get(name) or 0 for name in names)
    return Usage(fresh + read + written, output, cache_read_tokens=read, cache_write_tokens=written)


def read_version(event: Json) -> str | None:
    """A collaborator's events name its version, and not that of the agent that was called."""
    is_own = not event.get("collaboratorName") and len(event.get("callerChain") or ()) < 2
    return str(event["agentVersion"]) if is_own and event.get("agentVersion") else None


def find_retrieved(event: Json) -> Iterator[Source]:
    """The documents of each knowledge base lookup in a trace event."""
    for body in _part(event, "trace").values():
        observed = body.get("observation") or []
        for observation in observed if isinstance(observed, list) else [observed]:
            yield from read_sources(_part(observation, "knowledgeBaseLookupOutput"))
