"""What a local run is made of, as plain values. Internal."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from prompted_agent.checks import require_model
from prompted_agent.files import as_plain, drop_empty
from prompted_agent.findings import Finding, PromptError, has_errors, in_order
from prompted_agent.local.model import Limits, ModelRequest
from prompted_agent.local.recordings import Player, Recordings, Shared, Source
from prompted_agent.local.tools import LocalTools
from prompted_agent.models import ModelRef, look_up
from prompted_agent.prompts import ORCHESTRATION, Folder, PromptSources, ReadOptions, read_folder
from prompted_agent.runtime import ConfigurationError
from prompted_agent.targets import (
    DEFAULT_MAX_ITERATIONS,
    DEFAULT_MAX_TOKENS,
    DEFAULT_TIMEOUT_SECONDS,
    SERVICES,
    STATE_HARNESS,
    TARGETS,
    Abilities,
    Spec,
    check_recorded_target,
    choose_target,
    find_target,
    list_words,
    read_stated_target,
)

_DEFAULT_LIMITS = Limits(DEFAULT_MAX_ITERATIONS, DEFAULT_MAX_TOKENS, DEFAULT_TIMEOUT_SECONDS)


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What the caller asked for. It stays the same when the folder is read again."""

    sources: PromptSources
    options: ReadOptions
    tools: LocalTools
    target: str | None = None
    inline: bool = False
    model: str | None = None
    base_url: str | None = None
    was_on_server: bool = False  # the model was behind one when it was recorded
    recordings: Recordings | None = None
    user_input: bool | None = None
    has_dynamic_prompt: bool = False
    limits: Limits = _DEFAULT_LIMITS
    streams: bool = (
        True  # a harness with no tools streams its one reply, which takes another right on Bedrock
    )
    is_served: bool = False  # to other processes, whose requests are held to the service's rules
    # Of the tools that the service runs itself.
    handlers: Mapping[str, Callable[[Any, Any], Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.base_url is not None and not self.base_url.startswith(("http://", "https://")):
            raise ConfigurationError(f"The base URL {self.base_url} must start with http:// or https://.")
        if min(self.limits) <= 0:
            raise ConfigurationError("max_iterations, max_tokens and timeout must be above 0.")
        if self.target not in (None, *TARGETS):
            raise ConfigurationError(f'target is {self.target!r}. Give "agent" or "harness".')
        if self.inline and (self.base_url or self.target == "harness"):
            raise ConfigurationError(
                "An inline run is Bedrock Agents itself, with a model on Bedrock. Give it no base URL, and "
                "no other target."
            )
        if self.inline and self.recordings:
            raise ConfigurationError(
                "An inline run does not pass on the model's replies, so it has no recordings."
            )

    @property
    def is_on_server(self) -> bool:
        return self.base_url is not None or self.was_on_server

    @property
    def source(self) -> Source:
        return Source(self.is_on_server, self.model)

    @property
    def is_replay(self) -> bool:
        return bool(self.recordings and self.recordings.is_replay)

    def spell_source(self) -> list[str]:
        """The options of the command line that reach its model."""
        server = ["--base-url", self.base_url or "URL"] if self.is_on_server else []
        return [*server, "--model", self.model] if self.model else server


@dataclass(frozen=True, kw_only=True)
class Plan:
    as_asked: Setup
    setup: Setup  # with what the recordings say of the model
    spec: Spec
    abilities: Abilities  # that it was built with
    warnings: Sequence[Finding]
    as_written: Folder  # before a named model took the place of its own
    is_model_named: bool  # by the caller, and not by a recording
    player: Player | None
    recorded_from: Source | None  # what a replay's requests are built for

    @property
    def is_target_stated(self) -> bool:
        return bool(self.setup.inline or self.setup.target or read_stated_target(self.spec.folder))

    @cached_property
    def shared(self) -> Shared:
        """What every case is sent, as a person would review it."""
        spec, variants = self.spec, self.spec.folder.variant_texts
        texts = {name: "\n".join(list_words(content)) for name, content in spec.list_texts().items()}
        texts |= {
            f"variants/{key}/{value}": text for key in variants for value, text in variants[key].items()
        }
        written = self.as_written.settings.get(("model",))
        # YAML writes a text line by line only if no line ends with a space.
        texts = {name: "\n".join(map(str.rstrip, text.strip().split("\n"))) for name, text in texts.items()}
        settings = drop_empty(model=written and written.value) | spec.list_settings()
        tools = {
            each.name: {"description": each.description, **each.parameters}
            for each in self.setup.tools.described
        }
        return dict(as_plain({"settings": settings, "tools": tools, "texts": texts}))

    def explain_target(self) -> str:
        said = f"This runs as {SERVICES[self.spec.target]}"
        if self.is_target_stated:
            return f"{said}."
        return (
            f'{said}, since the folder names no target. For a harness, put target = "harness" in agent.toml.'
        )

    def start_request(
        self, step: str, model: ModelRef | None, settings: Mapping[str, Any], fields: Mapping[str, Any]
    ) -> ModelRequest:
        """A request for a step that has this model, still without its prompt."""
        if model is None or (self.setup.is_on_server and self.setup.model):
            model = look_up(self.setup.model or "")
        written = self.as_written.settings.get((step, "model")) or self.as_written.settings.get(("model",))
        return ModelRequest(
            step=step,
            model=written.value if written else None,
            answerer=model,
            is_named=self.is_model_named,
            settings=settings,
            fields=fields,
        )


def read_plan(as_asked: Setup, of_cases: Sequence[Finding] = ()) -> Plan:
    """Raises `PromptError` for whatever `check` refuses on that target."""
    setup = as_asked
    if setup.is_on_server or setup.is_replay:
        setup = replace(setup, options=replace(setup.options, region=None))  # Bedrock is not called
    as_written = folder = read_folder(setup.sources, setup.options)
    asked = "agent" if setup.inline else setup.target
    target = choose_target(folder, asked)
    if target == "agent" and (setup.options.skills or setup.tools.servers):
        raise ConfigurationError(
            f"Bedrock Agents takes no skills and no MCP server. {STATE_HARNESS}, or leave them out."
        )
    is_model_named = setup.model is not None
    player = Player(setup.recordings, Path(folder.layers[-1]), target) if setup.recordings else None
    if source := player.find_first_source() if player and setup.is_replay else None:
        setup = replace(setup, was_on_server=source.is_server, model=setup.model or source.model)
    # Another server's model only answers. It decides the format where the folder has no model to do that.
    if setup.model and (not setup.is_on_server or (not folder.model and look_up(setup.model).facts)):
        folder = _read_with_model(setup, folder)
    abilities = Abilities(
        user_input=setup.user_input, tools=bool(setup.tools.groups), dynamic_prompt=setup.has_dynamic_prompt
    )
    spec = find_target(target).build(folder, abilities)
    others = [] if setup.model or setup.is_replay else require_model(folder, None)
    others += check_recorded_target(folder, asked, runs=True)
    if target == "agent":
        others += setup.tools.check_for_agents()
    findings = spec.check(others=others)
    if has_errors([*findings, *of_cases]):
        raise PromptError(in_order([*findings, *of_cases]))
    if folder.model and not (setup.is_on_server or folder.model.has_converse):
        raise ConfigurationError(
            f"Converse does not serve {folder.model.id}. Give Bedrock's OpenAI endpoint as the base URL."
        )
    return Plan(
        as_asked=as_asked,
        setup=setup,
        spec=spec,
        abilities=abilities,
        warnings=findings,
        as_written=as_written,
        is_model_named=is_model_named,
        player=player,
        recorded_from=source,
    )


def _read_with_model(setup: Setup, folder: Folder) -> Folder:
    override: dict[str, Any] = {"model": setup.model}
    if ORCHESTRATION in folder.steps and folder.steps[ORCHESTRATION].own_model:
        override["steps"] = {ORCHESTRATION: {"model": setup.model}}
    return read_folder(setup.sources, replace(setup.options, overrides=[*setup.options.overrides, override]))
