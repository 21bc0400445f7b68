"""The InvokeAgent protocol of Bedrock Agents."""

import codecs
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from prompted_agent.runtime._errors import IncompleteAnswerError
from prompted_agent.runtime._values import Citation, Event, File
from prompted_agent.runtime.backends._agents_trace import (
    TraceReader,
    find_retrieved,
    read_call,
    read_sources,
    read_version,
)
from prompted_agent.runtime.backends._aws import AwsBackend
from prompted_agent.runtime.conversation import (
    Call,
    Exchange,
    Request,
    Result,
    Transcript,
    valid_id,
    write_history,
)
from prompted_agent.runtime.prompts import REQUEST_ATTRIBUTE
from prompted_agent.runtime.tools import as_attributes, function_result

_ID = r"[0-9a-zA-Z._:-]{2,100}"
# The service presents attributes to the model as default arguments for its functions.
_PREFACE = "This is not a function argument. Follow these further instructions for this request:\n"


class AgentsBackend(AwsBackend):
    service, operation = "bedrock-agent-runtime", "invoke_agent"
    target = "agent"

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        return AgentsExchange(request, transcript)

    def name_session(self, request: Request) -> str:
        return valid_id(request.conversation, _ID)

    def build_ending(self, request: Request) -> dict[str, Any]:
        return {**name_session(request), "endSession": True}

    def advise_on_denial(self, parameters: Mapping[str, Any]) -> str:
        caller = "The caller needs bedrock:InvokeAgent on the alias, which grant_invoke gives"
        if "streamingConfigurations" in parameters:
            return (
                "If ask() works, the likely cause is that the agent's role lacks "
                f"bedrock:InvokeModelWithResponseStream on its model. {caller}."
            )
        return f"{caller}, and the agent's role needs bedrock:InvokeModel on its model."


class AgentsExchange(Exchange):
    def __init__(self, request: Request, transcript: Transcript) -> None:
        self._request, self._transcript = request, transcript
        self._given_attributes = dict(request.session_attributes)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._traces = TraceReader()
        self._calls: list[Call] = []
        self._answered = False
        self._text, self._files, self._history = request.text, request.files, request.history
        self._harmless: set[str] = set()  # the tools that the caller runs, and so can refuse

    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        request = self._request
        # Only the trace reports tokens.
        parameters = {**name_session(request), "enableTrace": True}
        added = {REQUEST_ATTRIBUTE: _PREFACE + request.added_text} if request.added_text else {}
        state: dict[str, Any] = {
            "promptSessionAttributes": {**as_attributes(request.prompt_session_attributes), **added}
        }
        # Sent again only if a client tool changed them, or they would undo what a Lambda tool has set.
        if not results or request.session_attributes != self._given_attributes:
            state["sessionAttributes"] = as_attributes(request.session_attributes)
        self._given_attributes = dict(request.session_attributes)
        if results:
            self._harmless.update(result.call.name for result in results if result.call.needs_result)
            state["invocationId"] = results[0].call.address["invocation"]
            state["returnControlInvocationResults"] = [_result(result) for result in results]
        else:
            parameters["inputText"], state["files"] = self._text, list(self._files)
            state["conversationHistory"] = self._history and {"messages": write_history(self._history)}
        # With every request, since one without it would search all the documents.
        state["knowledgeBaseConfigurations"] = [
            {"knowledgeBaseId": id, "retrievalConfiguration": {"vectorSearchConfiguration": {"filter": each}}}
            for id, each in request.filters.items()
        ]
        if state := {key: value for key, value in state.items() if value}:
            parameters["sessionState"] = state
        if request.streaming:
            parameters["streamingConfigurations"] = {"streamFinalResponse": True}
        return parameters

    def follow_up(self, text: str) -> bool:
        """The service has no way to switch a Lambda tool off for one request."""
        self._text, self._files, self._history = text, (), ()
        called = {step.name for step in self._transcript.steps if step.kind == "tool_call"} - self._harmless
        return all(name.startswith(("knowledge base ", "code interpreter")) for name in called)

    def start_stream(self) -> Iterable[Event]:
        self._calls, self._answered = [], False
        return self._transcript.next_message()

    def read_event(self, event: Mapping[str, Any]) -> Iterable[Event]:
        if (chunk := event.get("chunk")) is None:
            return self._read_other(event)
        self._answered = True
        said = self._transcript.say(self._decoder.decode(chunk.get("bytes", b"")))
        if "attribution" not in chunk:
            return said
        citations = [_citation(found) for found in chunk["attribution"].get("citations", ())]
        self._transcript.citations += citations
        return [*said, *citations]

    def end_stream(self) -> Iterable[Event]:
        return self._transcript.say(self._decoder.decode(b"", final=True))

    def find_calls(self, tools: Container[str]) -> list[Call]:
        if not (self._calls or self._answered):
            failures = [step.content for step in self._transcript.steps if step.kind == "failure"]
            cause = failures[-1] if failures else "The error's trace shows how far it got."
            raise IncompleteAnswerError(f"The agent's stream ended with no answer. {cause}")
        return self._calls

    def _read_other(self, event: Mapping[str, Any]) -> Iterator[Event]:
        transcript = self._transcript
        if "trace" in event:
            if not transcript.heading.version and (version := read_version(event["trace"])):
                transcript.heading = replace(transcript.heading, version=version)
            transcript.sources += find_retrieved(event["trace"])
            for step in self._traces.read(event["trace"]):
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
            inputs = enumerate(control.get("invocationInputs", ()))
            self._calls = [_call(control.get("invocationId"), number, one) for number, one in inputs]


def name_session(request: Request) -> dict[str, Any]:
    memory = {"memoryId": valid_id(request.memory_id, _ID)} if request.memory_id else {}
    return {"sessionId": valid_id(request.conversation, _ID), **memory}


def _citation(found: Mapping[str, Any]) -> Citation:
    passage = found.get("generatedResponsePart", {}).get("textResponsePart", {}).get("text", "")
    return Citation(passage, read_sources(found))


def _call(invocation: str, number: int, found: Mapping[str, Any]) -> Call:
    is_function = "functionInvocationInput" in found
    call = found.get("functionInvocationInput" if is_function else "apiInvocationInput", {})
    wanted = call.get("actionInvocationType", "RESULT")
    repeated = ("actionGroup", "agentId", "function", "apiPath", "httpMethod")
    address = {
        "invocation": invocation,
        "kind": "functionResult" if is_function else "apiResult",
        "fields": {key: call[key] for key in repeated if key in call},
    }
    return Call(
        *read_call(call), address, "RESULT" in wanted, "CONFIRMATION" in wanted, f"{invocation}:{number}"
    )


def _result(result: Result) -> dict[str, Any]:
    fields = dict(result.call.address["fields"])
    if result.call.needs_confirmation:
        fields["confirmationState"] = "CONFIRM" if result.approved else "DENY"
    if result.outcome and (result.approved or not result.call.needs_confirmation):
        fields.update(function_result(result.outcome))
    return {result.call.address["kind"]: fields}
