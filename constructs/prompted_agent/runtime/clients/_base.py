"""What the two clients share: their keywords, and making a request of a question."""

from __future__ import annotations

import reprlib
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.backends import TIMEOUT, BearerToken, choose_backend
from prompted_agent.runtime.clients._files import FileSource, FileUse, read_files, read_filters
from prompted_agent.runtime.conversation import (
    AsyncConfirm,
    Backend,
    Caller,
    Conversation,
    Pending,
    Request,
    WantedOutput,
    make_session_key,
    read_pending,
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


class ClientOptions(TypedDict, total=False):
    prompts: PromptSources | None
    variables: Mapping[str, Any] | None
    dynamic_prompt: Callable[[Any], str | Awaitable[str | None] | None] | None
    tools: Iterable[Callable[..., Any]]
    confirm: AsyncConfirm | None
    max_rounds: int
    timeout: float
    boto_session: Any
    user_input: bool
    bearer_token: BearerToken | None
    max_repairs: int
    record_text: bool
    prompts_are_deployed: bool


class Client:
    _dynamic_prompt: Callable[[Any], Any] | None = None

    def __init__(
        self,
        arn: str,
        *,
        prompts: PromptSources | RenderedPrompts | None = None,
        variables: Mapping[str, Any] | None = None,
        dynamic_prompt: Callable[[Any], str | Awaitable[str | None] | None] | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        confirm: AsyncConfirm | None = None,
        max_rounds: int = 10,
        timeout: float = TIMEOUT,
        boto_session: Any = None,
        user_input: bool = False,
        bearer_token: BearerToken | None = None,
        max_repairs: int = 2,
        record_text: bool = False,
        prompts_are_deployed: bool = False,
    ) -> None:
        """
        Args:
            arn: What to call. It also gives the Region.
            prompts: The agent's folder or layers, for the variants. Without it `context` selects nothing.
            variables: Values for the folder's templates, as the construct was given.
            dynamic_prompt: Takes a request's context and returns text to add to the prompt, or None.
            tools: The functions that were deployed as `ClientTools`. They run in this process.
            confirm: Decides on a call that needs approval. Without it such a call raises
                `ConfirmationRequired`. On a harness it also decides on the tools without `@needs_approval`.
            max_rounds: How often one question may come back for tools or approval.
            timeout: The longest silence to wait through, in seconds.
            boto_session: Where credentials come from. Without it, boto3's usual places.
            user_input: With `prompts_are_deployed`: the value that the harness was given.
            bearer_token: For a harness with a `JwtAuthorizer`: the token, or a function that gives one for
                each request. AWS credentials are then used only to read the prompt for a variant.
            max_repairs: How often an answer that does not fit `output` is asked for again.
            record_text: Whether spans hold the question, the answer, and tools' arguments and results.
            prompts_are_deployed: For a harness: `prompts` has every layer of the deployed prompt, so a
                variant is added to that. Otherwise it is read from the service, and kept for a minute.
        """
        self.arn = arn
        backend = self._choose_backend()
        if prompts_are_deployed and not prompts:
            raise ConfigurationError("prompts_are_deployed speaks of a folder. Pass that as prompts=.")
        rendered = _render(
            prompts,
            backend.target,
            variables,
            user_input=user_input,
            with_system=prompts_are_deployed and backend.replaces_prompt,
            has_dynamic_prompt=dynamic_prompt is not None,
        )
        if dynamic_prompt and not rendered.takes_added_text:
            raise ConfigurationError(
                "The agent's ORCHESTRATION template has no $prompt_session_attributes$, or is disabled, so "
                "the model would never get the text of dynamic_prompt. Add the placeholder, and deploy. To "
                'accept it, add "variants-not-carried" to ignore in agent.toml.'
            )
        if max_rounds < 1 or timeout <= 0:
            raise ConfigurationError(f"max_rounds ({max_rounds}) and timeout ({timeout}) must be above 0.")
        if not isinstance(max_repairs, int) or max_repairs < 0:
            raise ConfigurationError(f"max_repairs is {max_repairs!r}. Give a whole number, from 0.")
        self._dynamic_prompt = dynamic_prompt
        self._caller = Caller(
            backend, rendered, Toolbox(tools), confirm, max_rounds, max_repairs, record_text
        )
        backend.connect(boto_session, timeout, bearer_token)
        self._finish_setting_up()

    @classmethod
    def from_env(cls, name: str | None = None, **options: Unpack[ClientOptions]) -> Self:
        """The client for the agent that `connect(function, name=name)` gave to this Lambda function."""
        arn = connected_arn(name)
        given: dict[str, Any] = {**options, "prompts": options.get("prompts") or connected_prompts(name)}
        return cls(arn, **given)

    def _choose_backend(self) -> Backend:
        return choose_backend(self.arn)

    def _finish_setting_up(self) -> None:
        pass

    def _write_dynamic_prompt(self, context: Any) -> object:
        return self._dynamic_prompt(context) if self._dynamic_prompt else None

    def _read_question(
        self,
        question: str,
        context: Any,
        session: str | None,
        memory_id: str | None,
        session_attributes: Mapping[str, str] | None,
        prompt_session_attributes: Mapping[str, str] | None,
        output: type[Any] | None,
        files: Sequence[FileSource] | None,
        files_for: FileUse,
        knowledge_base_filter: Mapping[str, Mapping[str, Any]] | None,
        history: Iterable[tuple[str, str]] | None,
        *,
        streaming: bool,
    ) -> Request:
        """Takes the arguments of `ask`, in their order."""
        if not isinstance(question, str) or not question.strip():
            raise ConfigurationError(
                f"The question must be text that is not blank, and is {reprlib.repr(question)}."
            )
        if "" in (session, memory_id):
            # Taken as a name, it would put every such caller in one conversation.
            raise ConfigurationError("session and memory_id cannot be empty. Pass None for neither.")
        if REQUEST_ATTRIBUTE in (prompt_session_attributes or {}):
            raise ConfigurationError(f"The attribute {REQUEST_ATTRIBUTE} is taken. Use dynamic_prompt.")
        known = {} if context is None else context
        chosen = choose_variants(self._caller.prompts.variants, known)
        request = Request(
            question=question,
            history=_read_history(history),
            # With its hyphens a UUID is long enough for a harness.
            **_name_session(uuid.uuid4() if session is None else session, memory_id),
            added_text=added_text(self._caller.prompts.variants, chosen, self._write_dynamic_prompt(known)),
            variants=chosen,
            session_attributes=as_attributes(session_attributes),
            prompt_session_attributes=as_attributes(prompt_session_attributes),
            streaming=streaming,
            context=context,
            filters=read_filters(knowledge_base_filter),
            files=read_files(files or (), files_for),
            output=None if output is None else WantedOutput(output),
        )
        self._caller.backend.check_request(request)
        return request

    def _read_resumption(
        self,
        pending: str,
        approve: bool | AsyncConfirm,
        context: Any,
        output: type[Any] | None,
        *,
        streaming: bool,
    ) -> tuple[Request, Pending, AsyncConfirm]:
        request, waiting = read_pending(pending, self._caller.backend, output is not None)
        request = replace(
            request,
            streaming=streaming,
            context=request.context if context is None else context,
            output=None if output is None else WantedOutput(output),
        )
        return request, waiting, approve if callable(approve) else lambda call: approve

    @contextmanager
    def _end_session(self, session: str, memory_id: str | None) -> Iterator[dict[str, Any] | None]:
        """The request to send, if there is one."""
        request = Request(question="", **_name_session(session, memory_id))
        with Conversation(self._caller, request, time.time).explain_failures():
            yield (ending := self._caller.backend.build_ending(request))
        if ending:
            self._caller.ledger.note_ending(request.conversation, time.time())


def _read_history(history: Any) -> list[list[str]]:
    """Both services refuse a blank message."""
    turns = list(history) if isinstance(history, Iterable) else [] if history is None else [history]
    for number, turn in enumerate(turns, 1):
        is_pair = isinstance(turn, list | tuple) and len(turn) == 2
        if not (is_pair and all(isinstance(text, str) and text.strip() for text in turn)):
            raise ConfigurationError(
                f"Item {number} of history is {reprlib.repr(turn)}. Give a list of (question, answer), "
                "each of them text that is not blank."
            )
    return list(map(list, turns))


def _name_session(session: object, memory_id: object) -> dict[str, Any]:
    """The fields of a request that say which conversation it belongs to. A number will do as a name."""
    name, user = str(session), None if memory_id is None else str(memory_id)
    return {"session": name, "memory_id": user, "session_key": make_session_key(name, user)}


def _render(
    prompts: PromptSources | RenderedPrompts | None,
    target: str,
    variables: Mapping[str, Any] | None,
    **how: Any,
) -> RenderedPrompts:
    if prompts is None or isinstance(prompts, RenderedPrompts):
        if variables:
            raise ConfigurationError("variables fill in a folder's templates. Pass the folder as prompts=.")
        return prompts or RenderedPrompts("")
    try:
        from prompted_agent.targets.callers import render_for_caller
    except ImportError as error:
        raise ConfigurationError(
            "Reading a prompt folder needs the whole prompted-agent package, and a Lambda layer has only "
            "its run-time part. Use agent.connect(function) and AgentClient.from_env()."
        ) from error
    return render_for_caller(prompts, target, variables=variables, **how)
