"""`LocalAgent`: a client whose agent runs in this process."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from prompted_agent._call_site import call_site
from prompted_agent.checks import require_model
from prompted_agent.findings import PromptError, has_errors
from prompted_agent.local._backend import LocalBackend
from prompted_agent.local._plan import LocalPlan, sort_tools
from prompted_agent.local.region import find_own_region
from prompted_agent.prompts import Inference, PromptSources, ReadOptions, read_folder
from prompted_agent.runtime import AgentClient, ConfigurationError
from prompted_agent.runtime.conversation import Backend, Confirm
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets import Abilities
from prompted_agent.targets.harness import HarnessSpec


class LocalAgent(AgentClient):
    """Runs a folder here, with the prompt and settings of its harness. It needs the extra `local`.

    It is an `AgentClient`, and the keywords that the two share mean the same. Sessions, and so a `pending`,
    last as long as this object. `notes` says what is not reproduced.

    Args:
        prompts: The folder, or a list of layers.
        tools: Functions, `McpServer`s, and `ToolSpec`s for results that a case scripts.
        model: In place of the one in agent.toml.
        base_url: An OpenAI-compatible server, in place of Bedrock. It is sent OPENAI_API_KEY, if that is set.
        inference: As on the construct. So are `variables`, `skills`, `user_input` and the three limits.
        timeout: The longest that the model may take over one question, in seconds or as a `Duration`.

    Raises:
        PromptError: The folder, or a tool, has an error.
    """

    def __init__(
        self,
        prompts: PromptSources,
        *,
        tools: Iterable[Any] = (),
        model: str | None = None,
        base_url: str | None = None,
        inference: Inference | None = None,
        variables: Mapping[str, object] | None = None,
        skills: Sequence[str] = (),
        user_input: bool = False,
        max_iterations: int = 20,
        max_tokens: int = 32_000,
        timeout: Any = 300,
        dynamic_prompt: Callable[[Any], str | None] | None = None,
        confirm: Confirm | None = None,
        boto_session: Any = None,
        max_repairs: int = 2,
        record_text: bool = False,
    ) -> None:
        where = call_site(self)
        if base_url is not None and not base_url.startswith(("http://", "https://")):
            raise ConfigurationError(f"The base URL {base_url} must start with http:// or https://.")
        if min(max_iterations, max_tokens) < 1:
            raise ConfigurationError("max_iterations and max_tokens must be above 0.")
        overrides = {"model": model, "variables": variables, "inference": inference and vars(inference)}
        self._read = partial(
            _read_spec,
            prompts,
            ReadOptions(
                [overrides],
                where,
                skills=[skills] if isinstance(skills, str) else [*map(os.fspath, skills)],
                region=None if base_url else find_own_region(boto_session),
            ),
            Abilities(user_input=user_input, provider="openai" if base_url else None),
        )
        spec, named = self._read()
        functions, described, servers = sort_tools(tools, where)
        seconds = timeout.to_seconds() if hasattr(timeout, "to_seconds") else timeout
        self._backend = LocalBackend(
            LocalPlan(spec, named, base_url, described, servers, max_iterations, max_tokens, seconds)
        )
        super().__init__(
            f"local:{spec.folder.layers[-1]}",
            prompts=RenderedPrompts(spec.system, spec.folder.variant_texts),
            dynamic_prompt=dynamic_prompt,
            tools=functions,
            confirm=confirm,
            # Each call is a round of its own here, and max_iterations is the bound that counts.
            max_rounds=50 * max_iterations,
            timeout=seconds,
            boto_session=boto_session,
            max_repairs=max_repairs,
            record_text=record_text,
        )

    @property
    def notes(self) -> list[str]:
        """What differs from the deployed agent, and the folder's warnings."""
        return [*self._backend.plan.list_notes(), *map(str, self._backend.plan.spec.check())]

    def reload(self) -> None:
        """Read the folder again. Sessions go on. After a `PromptError`, nothing has changed."""
        spec, model = self._read()
        self._backend.plan = replace(self._backend.plan, spec=spec, model=model)
        self._caller = replace(self._caller, prompts=RenderedPrompts(spec.system, spec.folder.variant_texts))

    def _choose_backend(self) -> Backend:
        self._backend.arn = self.arn
        return self._backend


def _read_spec(prompts: PromptSources, options: ReadOptions, abilities: Abilities) -> tuple[HarnessSpec, str]:
    """The spec, and its model."""
    spec = HarnessSpec.build(read_folder(prompts, options), abilities)
    findings = spec.check(others=require_model(spec.folder, None))
    if has_errors(findings) or spec.folder.model is None:
        raise PromptError(findings)
    if not (abilities.provider or spec.folder.model.has_converse):
        raise ConfigurationError(
            f"Converse does not serve {spec.folder.model.id}. Give Bedrock's OpenAI endpoint as the base URL."
        )
    return spec, spec.folder.model.text
