"""Reads prompt folders into a plan. Whatever fails becomes a finding, and the rest is still read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent.files import Reader
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.models import look_up
from prompted_agent.prompts._layers import STRATEGIES, Layers, PromptSources, read_layers, strategy_named
from prompted_agent.prompts._listing import INSTRUCTION, MISNAMED
from prompted_agent.prompts._parts import Parts, build_system_prompt
from prompted_agent.prompts._plan import Plan, Target
from prompted_agent.prompts._settings import INVALID, read_settings
from prompted_agent.prompts._step_loader import StepLoader
from prompted_agent.prompts._steps import ORCHESTRATION, STEPS
from prompted_agent.prompts._variables import Renderer

NO_INSTRUCTION = Rule("instruction-missing", "error", "An agent needs an instruction.", _evidence.FOLDER)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a folder, and what code lays over it."""

    target: Target = "agent"
    overrides: Sequence[Mapping[str, Any]] = ()  # tables shaped like agent.toml; later wins
    caller: Location = field(default_factory=Location)  # where the overrides were written
    supervisor: bool = False
    stand_ins: bool = False  # a declared variable with no value is shown by name, and is no error
    variants_only: bool = False
    reader: Reader = field(default_factory=Reader)


def load(sources: PromptSources, request: ReadOptions) -> Plan:
    """The plan, with its reading errors in `findings`. Raises `PromptError` if a layer cannot be read."""
    layers = read_layers(sources, request.reader, request.caller)
    for table in request.overrides:
        layers.settings.update(read_settings(table, lambda _: request.caller, layers.findings))
    if not layers.complete:
        raise PromptError(layers.findings)
    folders = [str(listing.folder) for listing in layers.listings]
    plan = Plan(request.target, folders, layers.settings, layers.settings_files, layers.findings)
    if model := layers.settings.get(("model",)):
        base_model = layers.settings.get(("base_model",))
        plan.model = look_up(model.value, base_model.value if base_model else None)
    renderer = Renderer(layers, request.reader, stand_ins=request.stand_ins)
    for slot, file in sorted(layers.files.items(), key=lambda item: item[0]):
        if slot[0] == "variants":
            with _noting(plan.findings):
                piece = renderer.piece(file)
                plan.variants.setdefault(slot[1], {})[slot[2]] = piece
    if not request.variants_only:
        _load_prompt(plan, layers, renderer, request.supervisor)
    # A file that a template includes is read, whatever it is called.
    plan.findings = [f for f in plan.findings if f.rule != MISNAMED.id or f.file not in renderer.included]
    plan.findings += renderer.account(whole_folder=not request.variants_only)
    return plan


def _load_prompt(plan: Plan, layers: Layers, renderer: Renderer, supervisor: bool) -> None:
    with _noting(plan.findings):
        if INSTRUCTION not in layers.files:
            fix = "Add instruction.md, and say in it what the agent is for."
            raise PromptError([NO_INSTRUCTION.at(plan.where, "No layer has an instruction.", fix)])
        plan.instruction = renderer.piece(layers.files[INSTRUCTION])
    loader = StepLoader(plan, layers, renderer, _strategy(plan), supervisor)
    for name in STEPS:
        with _noting(plan.findings):
            loader.load(name)
    if plan.target != "agent":
        pieces = plan.steps[ORCHESTRATION].parts if ORCHESTRATION in plan.steps else {}
        with _noting(plan.findings):
            plan.system = build_system_prompt(plan.deployed_instruction, Parts(pieces, renderer.speakers))


def _strategy(plan: Plan) -> str | None:
    chosen = plan.settings.get(("strategy",))
    strategy = strategy_named(chosen.value) if chosen else None
    if chosen and not strategy:
        message = f"There is no strategy named {chosen.value!r}."
        plan.findings.append(INVALID.at(chosen.where, message, suggestion(chosen.value, STRATEGIES)))
    return strategy


@contextmanager
def _noting(findings: list[Finding]) -> Iterator[None]:
    try:
        yield
    except PromptError as error:
        findings.extend(error.findings)
