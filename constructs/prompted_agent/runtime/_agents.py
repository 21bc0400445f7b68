"""The InvokeAgent protocol of Bedrock Agents."""

from __future__ import annotations

import codecs
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from prompted_agent.runtime._agents_trace import read_call, read_sources, read_trace
from prompted_agent.runtime._arn import AgentArn
from prompted_agent.runtime._errors import IncompleteAnswerError
from prompted_agent.runtime._exchange import Call, Request, Result, valid_id
from prompted_agent.runtime._handler import function_result
from prompted_agent.runtime._rendered import REQUEST_ATTRIBUTE
from prompted_agent.runtime._tool_context import as_attributes
from prompted_agent.runtime._transcript import Transcript
from prompted_agent.runtime._values import Citation, Event, File

_ID = r"[0-9a-zA-Z._:-]{2,100}"
# The service presents attributes to the model as default arguments for its functions.
_PREFACE = "This is not a function argument. Follow these further instructions for this request:\n"


def session_parameters(arn: AgentArn, request: Request) -> dict[str, Any]:
    memory = {"memoryId": valid_id(request.memory_id, _ID)} if request.memory_id else {}
    return {**arn.parameters, "sessionId": valid_id(request.session, _ID), **memory}


class AgentsReader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: list[Call] = []
        self._answered = False

    def read(self, stream: Iterable[Mapping[str, Any]]) -> Iterator[Event]:
        self._calls, self._answered = [], False
        return self._events(stream)

    def calls(self, tools: Container[str]) -> list[Call]:
        if not (self._calls or self._answered):
            failures = [step.content for step in self._transcript.steps if step.kind == "failure"]
            cause = failures[-1] if failures else "The error's trace shows how far it got."
            raise IncompleteAnswerError(f"The agent's stream ended with no answer. {cause}")
        return self._calls

    def _events(self, stream: Iterable[Mapping[str, Any]]) -> Iterator[Event]:
        transcript = self._transcript
        yield from transcript.next_message()
        held = b""
        for event in stream:
            if (chunk := event.get("chunk")) is not None:
                self._answered = True
                data = held + chunk["bytes"] if "bytes" in chunk else held
                try:
                    text, held = data.decode(), b""
                except UnicodeDecodeError:  # Most likely a character that the next chunk completes.
                    text, used = codecs.utf_8_decode(data, "replace", False)
                    held = data[used:]
                yield from transcript.say(text)
                if "attribution" in chunk:
                    for citation in map(_citation, chunk["attribution"].get("citations", ())):
                        transcript.citations.append(citation)
                        yield citation
            elif "trace" in event:
                for step in read_trace(event["trace"]):
                    if step.kind == "guardrail" and step.details["intervened"] and not step.collaborator:
                        transcript.stop_reason = "guardrail_intervened"
                    yield transcript.record(step)
            elif "files" in event:
                for found in event["files"].get("files", ()):
                    self._answered = True
                    file = File(found.get("name", ""), found.get("type", ""), found.get("bytes", b""))
                    if file not in transcript.files:
                        transcript.files.append(file)
                        yield file
            elif control := event.get("returnControl"):
                inputs = control.get("invocationInputs", ())
                self._calls = [_call(control.get("invocationId"), one) for one in inputs]
        yield from transcript.say(held.decode(errors="replace"))
        yield from transcript.flush()


class AgentsExchange(AgentsReader):
    def __init__(self, arn: AgentArn, request: Request, transcript: Transcript) -> None:
        super().__init__(transcript)
        self._arn, self._request = arn, request
        self._given_attributes = dict(request.session_attributes)

    def send(self, client: Any, results: Sequence[Result]) -> Any:
        request = self._request
        parameters = session_parameters(self._arn, request)
        added = {REQUEST_ATTRIBUTE: _PREFACE + request.added_text} if request.added_text else {}
        state: dict[str, Any] = {
            "promptSessionAttributes": {**as_attributes(request.prompt_session_attributes), **added}
        }
        # Sent again only if a client tool changed them, or they would undo what a Lambda tool has set.
        if not results or request.session_attributes != self._given_attributes:
            state["sessionAttributes"] = as_attributes(request.session_attributes)
        if results:
            state["invocationId"] = results[0].call.address["invocation"]
            state["returnControlInvocationResults"] = [_result(result) for result in results]
        else:
            parameters["inputText"] = request.question
        if state := {key: value for key, value in state.items() if value}:
            parameters["sessionState"] = state
        if request.streaming:
            parameters["streamingConfigurations"] = {"streamFinalResponse": True}
        # Only the trace reports tokens.
        stream = client.invoke_agent(**parameters, enableTrace=True)["completion"]
        self._given_attributes = dict(request.session_attributes)
        return stream


def _citation(found: Mapping[str, Any]) -> Citation:
    passage = found.get("generatedResponsePart", {}).get("textResponsePart", {}).get("text", "")
    return Citation(passage, read_sources(found))


def _call(invocation: str, found: Mapping[str, Any]) -> Call:
    is_function = "functionInvocationInput" in found
    call = found.get("functionInvocationInput" if is_function else "apiInvocationInput", {})
    wanted = call.get("actionInvocationType", "RESULT")
    repeated = ("actionGroup", "agentId", "function", "apiPath", "httpMethod")
    address = {
        "invocation": invocation,
        "kind": "functionResult" if is_function else "apiResult",
        "fields": {key: call[key] for key in repeated if key in call},
    }
    return Call(*read_call(call), address, "RESULT" in wanted, "CONFIRMATION" in wanted)


def _result(result: Result) -> dict[str, Any]:
    fields = dict(result.call.address["fields"])
    if result.call.needs_confirmation:
        fields["confirmationState"] = "CONFIRM" if result.approved else "DENY"
    if result.approved and result.outcome:
        fields.update(function_result(result.outcome))
    return {result.call.address["kind"]: fields}
