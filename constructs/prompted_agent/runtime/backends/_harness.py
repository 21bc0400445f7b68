"""The InvokeHarness protocol of AgentCore."""

import hashlib
import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile, takewhile
from typing import Any

from prompted_agent.runtime._errors import (
    AgentConnectionError,
    AgentError,
    ConfigurationError,
    IncompleteAnswerError,
)
from prompted_agent.runtime._values import Event, Source, TraceStep
from prompted_agent.runtime.backends._agents_trace import read_sources, read_usage
from prompted_agent.runtime.backends._aws import AwsBackend, BearerToken
from prompted_agent.runtime.backends._deployed_prompt import DeployedPrompt
from prompted_agent.runtime.conversation import (
    ANSWERED,
    CUT_REPLY,
    WHOLE,
    Call,
    Exchange,
    Request,
    Result,
    Transcript,
    prompt_step,
    valid_id,
    write_history,
)
from prompted_agent.runtime.prompts import join_prompt

_SESSION_ID = r"[a-zA-Z0-9][a-zA-Z0-9_-]{32,99}"
_ACTOR_ID = r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,99}"
_OPEN_CALL = re.compile(r"""Inline function result is missing toolUseId ['"]([\w-]+)""")
# With these, whatever text came is not the answer. Stop reasons are open: others are passed on.
_CUT_SHORT = {
    "max_iterations_exceeded": "Raise the harness's limit on iterations, or ask for less at once.",
    "max_output_tokens_exceeded": "Raise the harness's limit on tokens, or ask for less at once.",
    "timeout_exceeded": "Raise the harness's timeout, or ask for less at once.",
    "model_context_window_exceeded": "Start a new session, or make the tools return less.",
    "malformed_model_output": "Ask again, or use another model.",
    "malformed_tool_use": "Ask again, or use another model.",
    "hook_stopped": "The error's trace has the hook's reason.",
    "interrupted": "Ask again.",
    "partial_turn": "Ask again.",
    "tool_use": "It waits for a tool, but named none that a caller can run.",
    "tool_result": "The error's trace shows the last tool's result.",
}


@dataclass
class _Block:
    """A content block other than text, while its fragments arrive."""

    kind: str
    start: Mapping[str, Any] = field(default_factory=dict)
    fragments: list[str] = field(default_factory=list)


class HarnessBackend(AwsBackend):
    service, operation = "bedrock-agentcore", "invoke_harness"
    target = "harness"
    replaces_prompt, marks_calls, waits_for_results = True, False, True

    always_sends_prompt = False  # in place of the deployed one
    _token: BearerToken | None = None

    def connect(self, session: Any, timeout: float, bearer_token: BearerToken | None) -> None:
        self._token = bearer_token
        self._make_client(session, timeout, is_signed=bearer_token is None)
        if bearer_token is not None:
            self._client.meta.events.register("before-send", partial(_authorize, bearer_token))
        self._prompt = DeployedPrompt(
            self.address["harnessArn"], self.address.get("qualifier"), self.region, session
        )

    def read_prompt(self) -> str:
        return self._prompt.read()

    def close(self) -> None:
        super().close()
        self._prompt.close()

    async def close_async(self) -> None:
        await super().close_async()
        self._prompt.close()

    def check_request(self, request: Request) -> None:
        if request.session_attributes or request.prompt_session_attributes:
            raise ConfigurationError(
                "A harness has no session attributes. Give the model the values with dynamic_prompt."
            )
        if request.files:
            raise ConfigurationError(
                "A harness takes no files. Put their text in the question, or let a tool fetch them."
            )
        if request.filters:
            raise ConfigurationError(
                "A harness takes no knowledge base filter. Search in a client tool, which knows the caller."
            )

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        return HarnessExchange(request, transcript, system, self.always_sends_prompt)

    def name_session(self, request: Request) -> str:
        return valid_id(request.conversation, _SESSION_ID)

    def find_open_call(self, error: AgentError) -> Call | None:
        found = _OPEN_CALL.search(str(error))
        # The harness gives only the id, and the call may be one that another process was handed.
        return Call("earlier_call", {}, {}, id=found[1]) if found else None

    def advise_on_denial(self, parameters: Mapping[str, Any]) -> str:
        if self._token is not None:
            return "Check that the token has not expired, and that the harness's authorizer takes its client."
        return (
            "The caller needs bedrock-agentcore:InvokeHarness and InvokeAgentRuntime on the harness and "
            "its endpoint, which grant_invoke gives. A harness with a JwtAuthorizer needs bearer_token."
        )


class HarnessExchange(Exchange):
    def __init__(
        self, request: Request, transcript: Transcript, system: str = "", is_draft: bool = False
    ) -> None:
        self._request, self._transcript = request, transcript
        # A system prompt in the call replaces the deployed one, so it has to carry the base too.
        self._system = join_prompt(system, request.added_text) if request.added_text or is_draft else None
        self._blocks: dict[int, _Block] = {}
        self._waiting: dict[str, Call] = {}
        self._answered: set[str] = set()
        self._untyped: set[str] = set()
        self._from_model = True
        self._new_message = False
        self._text, self._has_tools, self._history = request.text, True, request.history

    def follow_up(self, text: str) -> bool:
        self._text, self._has_tools, self._history = text, False, ()
        return True

    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        request = self._request
        parameters: dict[str, Any] = {
            "runtimeSessionId": valid_id(request.conversation, _SESSION_ID),
            "messages": _write_messages(self._history, self._text, results),
        }
        if self._system:
            parameters["systemPrompt"] = [{"text": self._system}]
        if not self._has_tools:
            parameters["allowedTools"] = ["@no_tools"]
        for header, name in (("traceparent", "traceParent"), ("tracestate", "traceState")):
            if header in request.trace_context:
                parameters[name] = request.trace_context[header]
        # Without one, every caller would be the same actor, and be shown what the others have said.
        stranger = "session-" + hashlib.sha256(request.session.encode(errors="surrogatepass")).hexdigest()
        parameters["actorId"] = valid_id(request.memory_id, _ACTOR_ID) if request.memory_id else stranger
        self._answered.update(result.call.id for result in results)
        return parameters

    def start_stream(self) -> Iterator[Event]:
        transcript = self._transcript
        transcript.stop_reason, self._from_model = None, True
        # A harness does not report its prompt, so the trace has only one that we sent.
        if self._system and not transcript.steps:
            yield transcript.record(self.describe_prompt(self._system))
        yield from transcript.next_message()

    def describe_prompt(self, system: str) -> TraceStep:
        return prompt_step(system, self._text)

    def read_event(self, event: Mapping[str, Any]) -> Iterable[Event]:
        if (change := event.get("contentBlockDelta")) is None:
            return self._boundary(event)
        if (text := change["delta"].get("text")) is None:
            self._add_fragment(change.get("contentBlockIndex", 0), change["delta"])
            return ()
        return self._transcript.say(text) if self._from_model else ()

    def find_calls(self, tools: Container[str]) -> list[Call]:
        reason = self._transcript.stop_reason
        if reason is None:
            notes = [step for step in self._transcript.steps if step.kind == "note"]
            if hooks := [note.content for note in notes if note.details.get("denied")]:
                raise IncompleteAnswerError(f"A hook of the harness refused the request: {hooks[-1]}")
            raise AgentConnectionError("The harness's stream ended in mid-answer. Its tools may have run.")
        # A call that a hook denied is in the stream too, so only the last stop reason counts.
        # The harness may leave out a call's type. Then it is the caller's only if the caller has that tool.
        waiting = [
            replace(call, needs_result=call.name in tools) if key in self._untyped else call
            for key, call in self._waiting.items()
            if key not in self._answered
        ]
        names = ", ".join(call.name for call in waiting)
        waiting = list(dropwhile(lambda call: not call.needs_result, waiting))
        if reason == "tool_use" and waiting:
            # A call that follows one of the harness's own waits for a later hand-off.
            return [
                waiting[0],
                *takewhile(lambda call: call.needs_result and call.name in tools, waiting[1:]),
            ]
        if reason == "tool_use" and names:
            raise IncompleteAnswerError(
                f"The harness stopped with tool_use, and gave no result for {names}. If that is a client "
                "tool, give the client its function."
            )
        if reason in _CUT_SHORT or not (reason in ANSWERED or self._transcript.text):
            advice = _CUT_SHORT.get(reason, "The error's trace shows how far it got.")
            raise IncompleteAnswerError(f"The harness stopped with {reason} before it had answered. {advice}")
        return []

    def _boundary(self, event: Mapping[str, Any]) -> Iterator[Event]:
        transcript = self._transcript
        if "messageStart" in event:
            self._from_model = event["messageStart"].get("role") != "user"
            if (reason := transcript.stop_reason) and reason not in (*WHOLE, "tool_result", "partial_turn"):
                yield transcript.record(TraceStep("note", reason, name=CUT_REPLY))
            transcript.stop_reason = None
            if self._from_model:
                self._new_message = True
                if self._answered.issuperset(self._waiting):
                    # Nothing is carried over, and some models number their calls anew in each message.
                    self._waiting, self._answered = {}, set()
                yield from transcript.next_message()
        elif start := event.get("contentBlockStart"):
            # A harness may start a block at an index that it has not stopped.
            yield from self._close([start.get("contentBlockIndex", 0)])
            for kind, details in start.get("start", {}).items():
                self._blocks[start.get("contentBlockIndex", 0)] = _Block(kind, details)
        elif stop := event.get("contentBlockStop"):
            yield from self._close([stop.get("contentBlockIndex", 0)])
        elif stop := event.get("messageStop"):
            yield from self._close(list(self._blocks))
            transcript.stop_reason = stop.get("stopReason")
            if transcript.stop_reason == "guardrail_intervened":
                yield transcript.record(TraceStep("guardrail", details={"intervened": True}))
        elif metadata := event.get("metadata"):
            latency = metadata.get("metrics", {}).get("latencyMs")
            yield transcript.record(TraceStep("reply", usage=read_usage(metadata), milliseconds=latency))
        elif hook := event.get("hookEvent"):
            said = " ".join(hook[key] for key in ("type", "decision", "reason") if key in hook)
            details = {"denied": True} if hook.get("decision") == "deny" else {}
            yield transcript.record(TraceStep("note", said, name=f"hook {hook.get('name')}", details=details))

    def _add_fragment(self, index: int, delta: Mapping[str, Any]) -> None:
        if "toolUse" in delta:
            kind, fragments = "toolUse", [delta["toolUse"].get("input", "")]
        elif "toolResult" in delta:
            kind = "toolResult"
            fragments = [part.get("text") or json.dumps(part.get("json", "")) for part in delta[kind]]
        elif "reasoningContent" in delta:
            kind, fragments = "reasoning", [delta["reasoningContent"].get("text", "")]
        else:
            return
        self._blocks.setdefault(index, _Block(kind)).fragments.extend(fragments)

    def _close(self, indexes: Iterable[int]) -> Iterator[Event]:
        for block in filter(None, (self._blocks.pop(index, None) for index in indexes)):
            text, key = "".join(block.fragments), block.start.get("toolUseId", "")
            if block.kind == "reasoning" and text:
                yield self._transcript.record(TraceStep("reasoning", text))
            elif block.kind == "toolResult" and key not in self._answered:
                self._answered.add(key)
                details = {"failed": True} if block.start.get("status") == "error" else {}
                name = self._waiting[key].name if key in self._waiting else ""
                if name.endswith("___Retrieve"):
                    self._transcript.sources += _read_retrieved(text)
                yield self._transcript.record(
                    TraceStep("tool_result", text, name=name, details=details, call_id=key)
                )
            elif block.kind == "toolUse" and key and key not in self._answered:
                if self._new_message and key not in self._waiting:
                    self._waiting, self._new_message = {}, False
                if server := block.start.get("serverName"):
                    self._transcript.note_server(server)
                (self._untyped.discard if block.start.get("type") else self._untyped.add)(key)
                call = self._waiting[key] = _call(block.start, text)
                details = call.arguments if isinstance(call.arguments, dict) else {"input": call.arguments}
                yield self._transcript.record(
                    TraceStep("tool_call", name=call.name, details=details, call_id=key)
                )


def _authorize(bearer_token: BearerToken, request: Any, **_: Any) -> None:
    token = bearer_token() if callable(bearer_token) else bearer_token
    found = re.fullmatch(r"(?:Bearer )?([!-~]+)", token.strip()) if isinstance(token, str) else None
    if not found:
        raise ConfigurationError("bearer_token must be a token's text, or a function that returns it.")
    request.headers["Authorization"] = f"Bearer {found[1]}"


def _call(start: Mapping[str, Any], text: str) -> Call:
    try:
        arguments, address = json.loads(text or "{}"), {"input": text or "{}"}
    except (ValueError, RecursionError):
        arguments, address = text, {}  # The toolbox tells the model.
    ours = start.get("type") == "tool_use"
    id = start["toolUseId"]
    return Call(start.get("name", ""), arguments, address, needs_result=ours, id=id)


def _read_retrieved(text: str) -> tuple[Source, ...]:
    """The documents in a knowledge base tool's result, which is the reply of Retrieve."""
    try:
        return read_sources({"retrievedReferences": json.loads(text)["retrievalResults"]})
    except (ValueError, LookupError, TypeError, AttributeError):
        return ()


def _write_messages(
    history: Sequence[Sequence[str]], question: str, results: Sequence[Result]
) -> list[dict[str, Any]]:
    if not results:
        return [*write_history(history), {"role": "user", "content": [{"text": question}]}]
    # One version of AWS's guide requires the calls before their results. The other says they are ignored.
    return [
        {"role": "assistant", "content": [{"toolUse": _repeat_call(result.call)} for result in results]},
        {"role": "user", "content": [{"toolResult": _result(result)} for result in results]},
    ]


def _repeat_call(call: Call) -> dict[str, Any]:
    # A model's API takes only an object here, whatever the model wrote.
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    return {"toolUseId": call.id, "name": call.name, "input": arguments}


def _result(result: Result) -> dict[str, Any]:
    # Always text, which may not be empty: boto3 cannot parse the echo of a json block.
    text, failed, _ = result.outcome or ("", True, False)
    return {
        "toolUseId": result.call.id,
        "content": [{"text": text if text.strip() else json.dumps(text)}],
        "status": "error" if failed else "success",
    }
