"""Puts questions to a deployed agent, on either service."""

from __future__ import annotations

import reprlib
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime._values import Answer, Event
from prompted_agent.runtime.backends import TIMEOUT, BearerToken, choose_backend
from prompted_agent.runtime.conversation import (
    Caller,
    Confirm,
    Conversation,
    Request,
    converse,
    read_pending,
    wait_for_answer,
)
from prompted_agent.runtime.prompts import (
    REQUEST_ATTRIBUTE,
    RenderedPrompts,
    added_text,
    choose_variants,
    connected_arn,
    connected_prompts,
)
from prompted_agent.runtime.tools import Toolbox, as_attributes

if TYPE_CHECKING:
    from prompted_agent.prompts import PromptSources
else:
    PromptSources = Any  # a Lambda layer has no reader


class _ClientOptions(TypedDict, total=False):
    prompts: PromptSources | None
    variables: Mapping[str, Any] | None
    dynamic_prompt: Callable[[Any], str | None] | None
    tools: Iterable[Callable[..., Any]]
    confirm: Confirm | None
    max_rounds: int
    timeout: float
    boto_session: Any
    user_input: bool
    bearer_token: BearerToken | None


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
        user_input: As the harness was given it, so that a prompt made from `prompts` is the deployed one.
        bearer_token: For a harness with a `JwtAuthorizer`: the token, or a function that gives one for
            each request. No AWS credentials are then used.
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
        user_input: bool = False,
        bearer_token: BearerToken | None = None,
    ) -> None:
        self.arn = arn
        backend = choose_backend(arn)
        self._prompts = _rendered(
            prompts, variables, user_input=user_input, variants_only=not backend.replaces_prompt
        )
        if backend.replaces_prompt and dynamic_prompt and not self._prompts.system:
            raise ConfigurationError(
                "On a harness, dynamic_prompt needs the base prompt too, because a prompt sent with a call "
                "replaces the deployed one. Pass prompts= with the harness's folder."
            )
        if max_rounds < 1 or timeout <= 0:
            raise ConfigurationError(f"max_rounds ({max_rounds}) and timeout ({timeout}) must be above 0.")
        self._dynamic_prompt = dynamic_prompt
        self._caller = Caller(backend, self._prompts.system, Toolbox(tools), confirm, max_rounds)
        backend.connect(boto_session, timeout, bearer_token)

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
        return wait_for_answer(converse(self._caller, request))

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
        return converse(self._caller, replace(request, streaming=True))

    def resume(self, pending: str, *, approve: bool | Confirm = False) -> Answer:
        """Go on from an error's `pending`, and get the answer.

        `approve` decides on the calls of a `ConfirmationRequired`, all alike or one by one. They are refused
        without it. One client runs each call once, however often it is resumed.
        """
        request, waiting = read_pending(pending, self.arn)
        decide = approve if callable(approve) else lambda call: approve
        return wait_for_answer(converse(self._caller, replace(request, streaming=False), waiting, decide))

    def end_session(self, session: str, *, memory_id: str | None = None) -> None:
        """End a session now, so that Bedrock Agents writes it to memory. A harness needs no such call."""
        request = Request(
            question="", session=str(session), memory_id=None if memory_id is None else str(memory_id)
        )
        with Conversation(self._caller, request, time.time).explain_failures():
            self._caller.backend.end_session(request)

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
            raise ConfigurationError(
                f"The question must be text that is not blank, and is {reprlib.repr(question)}."
            )
        if "" in (session, memory_id):
            # Taken as a name, it would put every such caller in one conversation.
            raise ConfigurationError("session and memory_id cannot be empty. Pass None for neither.")
        if REQUEST_ATTRIBUTE in (prompt_session_attributes or {}):
            raise ConfigurationError(f"The attribute {REQUEST_ATTRIBUTE} is taken. Use dynamic_prompt.")
        context = {} if context is None else context
        dynamic = self._dynamic_prompt(context) if self._dynamic_prompt else None
        chosen = choose_variants(self._prompts.variants, context)
        request = Request(
            question=question,
            # With its hyphens a UUID is long enough for a harness.
            session=str(uuid.uuid4() if session is None else session),
            added_text=added_text(self._prompts.variants, chosen, dynamic),
            variants=chosen,
            memory_id=None if memory_id is None else str(memory_id),
            session_attributes=as_attributes(session_attributes),
            prompt_session_attributes=as_attributes(prompt_session_attributes),
        )
        self._caller.backend.check_request(request)
        return request


def _rendered(
    prompts: PromptSources | RenderedPrompts | None,
    variables: Mapping[str, Any] | None,
    *,
    user_input: bool,
    variants_only: bool,
) -> RenderedPrompts:
    if prompts is None or isinstance(prompts, RenderedPrompts):
        if variables:
            raise ConfigurationError("variables fill in a folder's templates. Pass the folder as prompts=.")
        return prompts or RenderedPrompts("")
    try:
        from prompted_agent.targets.chat import load_for_caller
    except ImportError as error:
        raise ConfigurationError(
            "Reading a prompt folder needs the whole prompted-agent package, and a Lambda layer has only "
            "its run-time part. Use agent.connect(function) and AgentClient.from_env()."
        ) from error
    spec, _ = load_for_caller(
        prompts, variables=variables, user_input=user_input, variants_only=variants_only
    )
    return RenderedPrompts(spec.system, spec.folder.variant_texts)
