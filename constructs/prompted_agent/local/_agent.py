"""`LocalAgent`: a client whose agent runs in this process."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

from prompted_agent._call_site import call_site
from prompted_agent.local.model import Limits
from prompted_agent.local.opening import follow_edits, open_service
from prompted_agent.local.plan import Setup
from prompted_agent.local.recordings import Recordings
from prompted_agent.local.region import find_own_region
from prompted_agent.local.tools import sort_tools
from prompted_agent.prompts import Documents, Inference, PromptSources, ReadOptions, Step
from prompted_agent.runtime import AgentClient, ConfigurationError
from prompted_agent.runtime.conversation import Backend, Confirm
from prompted_agent.targets import DEFAULT_MAX_ITERATIONS, DEFAULT_MAX_TOKENS, DEFAULT_TIMEOUT_SECONDS


class LocalAgent(AgentClient):
    """Runs a folder here, as the service that it is for would run it.

    It is an `AgentClient`, and the keywords that the two share mean the same. Sessions, and so a `pending`,
    last as long as this object. `notes` says what is not reproduced.

    Args:
        prompts: The folder, or a list of layers.
        target: The service. When left out, agent.toml's, or else Bedrock Agents.
        inline: Send the folder to Bedrock Agents' InvokeInlineAgent, in place of our copy of its loop.
        recordings: For a case's `check`: save the model's replies in the folder, or answer from them and call
            no model.
        tools: Functions, `tool_handler`s, `LambdaTools`, `ClientTools`, `McpServer`s, and `ToolSpec`s for
            results that a case scripts. On a harness they need the extra `local`.
        model: In place of the one in agent.toml. With `base_url` it says only who answers.
        base_url: An OpenAI-compatible server, in place of Bedrock. Its key is PROMPTED_AGENT_API_KEY.
        knowledge_bases: `Documents` to search, beside those that agent.toml lists.
        inference: As on the constructs. So are `variables`, `steps`, `skills` and `user_input`.
        max_iterations: How often one question may call the model.
        max_tokens: How many tokens the model may write for one question.
        timeout: The longest that the model may take over one question, in seconds or as a `Duration`.

    Raises:
        PromptError: The folder, or a tool, has an error.
    """

    def __init__(
        self,
        prompts: PromptSources,
        *,
        target: Literal["agent", "harness"] | None = None,
        inline: bool = False,
        recordings: Literal["record", "replay"] | None = None,
        tools: Iterable[Any] = (),
        knowledge_bases: Sequence[Documents] = (),
        model: str | None = None,
        base_url: str | None = None,
        inference: Inference | None = None,
        steps: Mapping[str, Step] | None = None,
        variables: Mapping[str, object] | None = None,
        skills: Sequence[str] = (),
        user_input: bool | None = None,
        max_iterations: int = DEFAULT_MAX_ITERATIONS,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        timeout: Any = DEFAULT_TIMEOUT_SECONDS,
        dynamic_prompt: Callable[[Any], str | None] | None = None,
        confirm: Confirm | None = None,
        boto_session: Any = None,
        max_repairs: int = 2,
        record_text: bool = False,
    ) -> None:
        where = call_site(self)
        if recordings not in (None, "record", "replay"):
            raise ConfigurationError(f'recordings is {recordings!r}. Give "record" or "replay".')
        seconds = timeout.to_seconds() if hasattr(timeout, "to_seconds") else timeout
        overrides: list[dict[str, Any]] = [
            {"variables": variables, "inference": inference and vars(inference)},
            {"steps": {name: _as_table(step) for name, step in (steps or {}).items()}},
        ]
        setup = Setup(
            sources=prompts,
            options=ReadOptions(
                overrides,
                where,
                skills=[skills] if isinstance(skills, str) else [*map(os.fspath, skills)],
                documents=_read_documents(knowledge_bases),
                region=find_own_region(boto_session),
            ),
            target=target,
            inline=inline,
            model=model,
            base_url=base_url,
            recordings=Recordings(is_replay=recordings == "replay") if recordings else None,
            tools=sort_tools(tools, where),
            user_input=user_input,
            has_dynamic_prompt=dynamic_prompt is not None,
            limits=Limits(max_iterations, max_tokens, seconds),
        )
        self._service = open_service(setup, boto_session)
        super().__init__(
            self._service.arn,
            prompts=self._service.prompts,
            dynamic_prompt=dynamic_prompt,
            tools=setup.tools.functions,
            confirm=confirm,
            max_rounds=self._service.max_rounds,
            max_repairs=max_repairs,
            record_text=record_text,
        )

    @property
    def notes(self) -> list[str]:
        """Which service this runs as, what differs from the deployed agent, and the folder's warnings."""
        return [*self._service.describe(), *map(str, self._service.plan.warnings)]

    def reload(self) -> None:
        """Read the folder again. After a `PromptError`, nothing has changed.

        Sessions go on, unless the edit makes it run as the other service.
        """
        self._service = follow_edits(self._service)
        self._caller = replace(self._caller, backend=self._service, prompts=self._service.prompts)

    def _choose_backend(self) -> Backend:
        return self._service


def _read_documents(given: Sequence[Documents] | None) -> list[Documents]:
    entries = list(given) if isinstance(given, list | tuple) else [given] if given else []
    for entry in entries:
        if not isinstance(entry, Documents):
            raise ConfigurationError(
                f"A local run searches only Documents(...), and knowledge_bases has a {type(entry).__name__}."
            )
    return cast(list[Documents], entries)


def _as_table(step: Step) -> object:
    """As agent.toml would have it. Anything but a `Step` goes on as it is, and gets that reader's finding."""
    if not isinstance(step, Step):
        return step
    return vars(step) | {"inference": step.inference and vars(step.inference)}
