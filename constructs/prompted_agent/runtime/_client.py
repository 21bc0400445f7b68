"""Puts questions to a deployed agent, on either service."""

from __future__ import annotations

import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast

from prompted_agent.runtime._agents import AgentsExchange, session_parameters
from prompted_agent.runtime._arn import parse_arn
from prompted_agent.runtime._aws import make_client, translated_errors, unless_throttled
from prompted_agent.runtime._connection import connected_arn, connected_prompts
from prompted_agent.runtime._errors import (
    AgentError,
    ConfigurationError,
    IncompleteAnswerError,
)
from prompted_agent.runtime._exchange import Call, Exchange, Request
from prompted_agent.runtime._handoff import Confirm, Handoff
from prompted_agent.runtime._harness import HarnessExchange
from prompted_agent.runtime._rendered import REQUEST_ATTRIBUTE, RenderedPrompts
from prompted_agent.runtime._selection import added_text
from prompted_agent.runtime._tool_context import as_attributes
from prompted_agent.runtime._toolbox import Toolbox
from prompted_agent.runtime._transcript import Transcript
from prompted_agent.runtime._values import Answer, Event, Finished

if TYPE_CHECKING:
    from prompted_agent.prompts import PromptSources

TIMEOUT = 900.0


class _ClientOptions(TypedDict, total=False):
    prompts: PromptSources | None
    variables: Mapping[str, Any] | None
    dynamic_prompt: Callable[[Any], str | None] | None
    tools: Iterable[Callable[..., Any]]
    confirm: Confirm | None
    max_rounds: int
    timeout: float
    boto_session: Any


class AgentClient:
    """A client for an agent alias, a harness or a harness endpoint. Threads may share one.

    Args:
        arn: What to call. It also gives the Region.
        prompts: The agent's folder or layers, for the variants. Without it `context` selects nothing.
        variables: Values for the folder's templates, as the construct was given.
        dynamic_prompt: Takes a request's context and returns text to add to the prompt, or None.
        tools: The functions that were deployed as `ClientTools`. They run in this process.
        confirm: Decides on a call that needs approval. Without it such a call raises
            `ConfirmationRequired`. A harness cannot mark calls, so there it decides on all of `tools`.
        max_rounds: How often one question may come back for tools or approval.
        timeout: The longest silence to wait through, in seconds.
        boto_session: Where credentials come from. Without it, boto3's usual places.
    """

    def __init__(
        self,
        arn: str,
        *,
        prompts: PromptSources | RenderedPrompts | None = None,
        variables: Mapping[str, Any] | None = None,
        dynamic_prompt: Callable[[Any], str | None] | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        confirm: Confirm | None = None,
        max_rounds: int = 10,
        timeout: float = TIMEOUT,
        boto_session: Any = None,
    ) -> None:
        self.arn = arn
        self._target = parse_arn(arn)
        self._prompts = _rendered(prompts, variables, variants_only=not self._target.is_harness)
        if self._target.is_harness and dynamic_prompt and not self._prompts.system:
            raise ConfigurationError(
                "On a harness, dynamic_prompt needs the base prompt too, because a prompt sent with a call "
                "replaces the deployed one. Pass prompts= with the harness's folder."
            )
        if max_rounds < 1 or timeout <= 0:
            raise ConfigurationError(f"max_rounds ({max_rounds}) and timeout ({timeout}) must be above 0.")
        self._dynamic_prompt, self._confirm, self._max_rounds = dynamic_prompt, confirm, max_rounds
        self._handoff = Handoff(arn, Toolbox(tools), confirm_all=self._target.is_harness)
        service, operation = (
            ("bedrock-agentcore", "invoke_harness")
            if self._target.is_harness
            else ("bedrock-agent-runtime", "invoke_agent")
        )
        self._client = make_client(service, operation, self._target.region, boto_session, timeout)

    @classmethod
    def from_env(cls, name: str | None = None, **options: Unpack[_ClientOptions]) -> Self:
        """The client for the agent that `connect(function, name=name)` gave to this Lambda function."""
        arn = connected_arn(name)
        given: dict[str, Any] = {**options, "prompts": options.get("prompts") or connected_prompts(name)}
        return cls(arn, **given)

    def ask(
        self,
        question: str,
        *,
        context: Any = None,
        session: str | None = None,
        memory_id: str | None = None,
        session_attributes: Mapping[str, str] | None = None,
        prompt_session_attributes: Mapping[str, str] | None = None,
    ) -> Answer:
        """Ask, and wait for the whole answer.

        Args:
            question: What the user said.
            context: A mapping or an object. It selects variants, goes to `dynamic_prompt`, and is not sent.
            session: Any name for the conversation. Without it a new one starts.
            memory_id: Any name for the user whose memory the agent should use.
            session_attributes: Values that tools can read for the rest of the session. Bedrock Agents only.
            prompt_session_attributes: Values that the model and tools see for this turn. Likewise.
        """
        request = self._request(
            question, context, session, memory_id, session_attributes, prompt_session_attributes
        )
        return _last(self._converse(request))

    def stream(
        self,
        question: str,
        *,
        context: Any = None,
        session: str | None = None,
        memory_id: str | None = None,
        session_attributes: Mapping[str, str] | None = None,
        prompt_session_attributes: Mapping[str, str] | None = None,
    ) -> Generator[Event, None, None]:
        """Like `ask`, but yields events as they arrive. The last is `Finished`, which has the answer."""
        request = self._request(
            question, context, session, memory_id, session_attributes, prompt_session_attributes
        )
        return self._converse(replace(request, streaming=True))

    def resume(self, pending: str, *, approve: bool | Confirm) -> Answer:
        """Decide on the calls of a `ConfirmationRequired`, all alike or one by one, and get the answer."""
        request, calls = self._handoff.restore(pending)
        decide = approve if callable(approve) else lambda call: approve
        return _last(self._converse(replace(request, streaming=False), calls, decide))

    def end_session(self, session: str, *, memory_id: str | None = None) -> None:
        """End a session now, so that Bedrock Agents writes it to memory. A harness needs no such call."""
        if self._target.is_harness:
            return
        request = Request(
            question="", session=str(session), memory_id=None if memory_id is None else str(memory_id)
        )
        parameters = session_parameters(self._target, request)
        with self._failures(request, Transcript()), translated_errors(self._when_denied(request)):
            reply = unless_throttled(partial(self._client.invoke_agent, **parameters, endSession=True))
            deque(reply["completion"], maxlen=0)

    def _request(
        self,
        question: str,
        context: Any,
        session: str | None,
        memory_id: str | None,
        session_attributes: Mapping[str, str] | None,
        prompt_session_attributes: Mapping[str, str] | None,
    ) -> Request:
        if not isinstance(question, str) or not question.strip():
            raise ConfigurationError(f"The question must be text that is not blank, and is {question!r}.")
        if "" in (session, memory_id):
            # Taken as a name, it would put every such caller in one conversation.
            raise ConfigurationError("session and memory_id cannot be empty. Pass None for neither.")
        if self._target.is_harness and (session_attributes or prompt_session_attributes):
            raise ConfigurationError(
                "A harness has no session attributes. Give the model the values with dynamic_prompt."
            )
        if REQUEST_ATTRIBUTE in (prompt_session_attributes or {}):
            raise ConfigurationError(f"The attribute {REQUEST_ATTRIBUTE} is taken. Use dynamic_prompt.")
        context = {} if context is None else context
        dynamic = self._dynamic_prompt(context) if self._dynamic_prompt else None
        return Request(
            question=question,
            # With its hyphens a UUID is long enough for a harness.
            session=str(uuid.uuid4() if session is None else session),
            added_text=added_text(self._prompts.variants, context, dynamic),
            memory_id=None if memory_id is None else str(memory_id),
            session_attributes=as_attributes(session_attributes),
            prompt_session_attributes=as_attributes(prompt_session_attributes),
        )

    def _converse(
        self, request: Request, pending: Sequence[Call] = (), decide: Confirm | None = None
    ) -> Generator[Event, None, None]:
        transcript = Transcript()
        exchange: Exchange = (
            HarnessExchange(self._target, request, transcript, self._prompts.system)
            if self._target.is_harness
            else AgentsExchange(self._target, request, transcript)
        )
        with self._failures(request, transcript):
            results = yield from self._handoff.serve(request, transcript, pending, decide)
            for rounds_left in range(self._max_rounds, -1, -1):
                with translated_errors(self._when_denied(request)):
                    stream = unless_throttled(partial(exchange.send, self._client, results))
                    with closing(stream):
                        yield from exchange.read(stream)
                calls = exchange.calls(self._handoff.toolbox.tools)
                if not calls:
                    break
                if not rounds_left:
                    raise IncompleteAnswerError(
                        f"The agent still asked for {calls[0].name} after {self._max_rounds} rounds of "
                        "tools. See the error's trace for a loop, or raise max_rounds."
                    )
                results = yield from self._handoff.serve(request, transcript, calls, self._confirm)
        yield Finished(transcript.answer(request.session))

    def _when_denied(self, request: Request) -> str:
        if self._target.is_harness:
            return (
                "The caller needs bedrock-agentcore:InvokeHarness and InvokeAgentRuntime on the harness and "
                "its endpoint, which grant_invoke gives."
            )
        caller = "The caller needs bedrock:InvokeAgent on the alias, which grant_invoke gives"
        if request.streaming:
            return (
                "If ask() works, the likely cause is that the agent's role lacks "
                f"bedrock:InvokeModelWithResponseStream on its model. {caller}."
            )
        return f"{caller}, and the agent's role needs bedrock:InvokeModel on its model."

    @contextmanager
    def _failures(self, request: Request, transcript: Transcript) -> Iterator[None]:
        try:
            yield
        except AgentError as error:
            transcript.flush()
            error.arn, error.session = self.arn, request.session
            error.text, error.trace = transcript.text_so_far, transcript.trace
            raise


def _rendered(
    prompts: PromptSources | RenderedPrompts | None,
    variables: Mapping[str, Any] | None,
    *,
    variants_only: bool,
) -> RenderedPrompts:
    if prompts is None or isinstance(prompts, RenderedPrompts):
        if variables:
            raise ConfigurationError("variables fill in a folder's templates. Pass the folder as prompts=.")
        return prompts or RenderedPrompts("")
    try:
        from prompted_agent._caller import load_for_caller
    except ImportError as error:
        raise ConfigurationError(
            "Reading a prompt folder needs the whole prompted-agent package, and a Lambda layer has only "
            "its run-time part. Use agent.connect(function) and AgentClient.from_env()."
        ) from error
    loaded = load_for_caller(prompts, variables=variables, variants_only=variants_only)
    return RenderedPrompts(loaded.system, loaded.variants)


def _last(events: Iterable[Event]) -> Answer:
    return cast(Finished, deque(events, maxlen=1)[0]).answer
