"""Gives one step its template: a whole file, parts, or a stub where the step is switched off."""

from __future__ import annotations

import re
from dataclasses import dataclass
from importlib.resources.abc import Traversable

from prompted_agent import _evidence
from prompted_agent._tokens import EXPANDED
from prompted_agent.files import parse_json
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.models import UNTUNED, Family, look_up
from prompted_agent.prompts._examples import Turn
from prompted_agent.prompts._inference import effective_inference, without_parser_stops
from prompted_agent.prompts._layers import Layers, strategy_files
from prompted_agent.prompts._listing import PARTS, split_name
from prompted_agent.prompts._parts import Parts, build_template, json_template
from prompted_agent.prompts._plan import Plan, StepPlan
from prompted_agent.prompts._settings import Setting, under
from prompted_agent.prompts._steps import ESSENTIAL, OFF_BY_DEFAULT, ORCHESTRATION
from prompted_agent.prompts._variables import Renderer

MAX_TEMPLATE = 100_000

NO_TEMPLATE = Rule(
    "settings-without-template",
    "error",
    "The service takes a step's settings only together with a whole template.",
    _evidence.DEFAULT_MODE_REPORT,
)
IMPLIED = Rule(
    "strategy-implied",
    "warning",
    "Settings for ORCHESTRATION need a template, so `react` takes the place of the service's own prompt.",
    _evidence.DEFAULT_MODE_REPORT,
)
STRATEGY_UNUSED = Rule(
    "strategy-unused", "warning", "A whole ORCHESTRATION template leaves a strategy unused.", _evidence.LAYERS
)
NO_FORMAT = Rule(
    "parts-unsupported",
    "error",
    "Parts can be built only for a model whose template format is known.",
    _evidence.TEMPLATES,
)


@dataclass
class StepLoader:
    plan: Plan
    layers: Layers
    renderer: Renderer
    strategy: str | None
    supervisor: bool

    def load(self, name: str) -> None:
        """Add the step to the plan, unless the service's own prompt is left alone."""
        step = self._settings_of(name)
        whole = self.layers.files.get((name,))
        files = {part: self.layers.files[name, part] for part in PARTS if (name, part) in self.layers.files}
        chosen = self.layers.settings.get(("strategy",)) if name == ORCHESTRATION else None
        setting = _first_needing_template(step)
        if whole or files:
            step.where = Location(str(whole or next(iter(files.values()))), 1)
        elif cause := chosen or setting or (None if step.enabled else step.settings["enabled"]):
            step.where = cause.where
        else:
            return
        self.plan.steps[name] = step
        if self.plan.target != "agent" and (whole or name != ORCHESTRATION or not step.enabled):
            # A plain system prompt has no use for it, and a check says so.
            step.dropped = True
            self.renderer.skip(whole, *files.values())
            if chosen and step.enabled:
                self._build(step, {})
        elif not step.enabled:
            self._switch_off(step, whole)
            self.renderer.skip(*files.values())
        elif whole:
            self._read_whole(step, whole)
            if chosen:
                message = f"The strategy is not used, because {whole} is a whole template."
                fix = "Remove the strategy or the template. Parts in ORCHESTRATION/ build on a strategy."
                self.plan.findings.append(STRATEGY_UNUSED.at(chosen.where, message, fix))
        elif files or chosen:
            self._build(step, files)
        elif name != ORCHESTRATION:
            message = f"{name} has settings but no template to carry them."
            fix = f"Add {name}.json or {name}/prefix.md, or remove the settings."
            raise PromptError([NO_TEMPLATE.at(step.where, message, fix)])
        elif self.plan.target == "agent":
            message = (
                "These settings need a template, so the react strategy replaces the service's own prompt."
            )
            fix = 'Choose that, or another, with strategy = "react" in agent.toml.'
            self.plan.findings.append(IMPLIED.at(step.where, message, fix))
            self._build(step, files)

    def _settings_of(self, name: str) -> StepPlan:
        settings = self.layers.settings
        own = under(settings, name)
        model = look_up(own["model"].value) if "model" in own else self.plan.model
        given = under(settings, name, "inference")
        step = StepPlan(name, self.plan.where, own, given, under(settings, name, "request_fields"), model)
        # The defaults are this service's own, so no other target gets them.
        facts = model.facts if model and self.plan.target == "agent" and step.enabled else None
        step.inference = effective_inference(name, facts, given)
        if self.plan.target != "agent":
            step.inference = without_parser_stops(step.inference)
        return step

    def _read_whole(self, step: StepPlan, file: Traversable) -> None:
        as_json = split_name(file.name)[1] == ".json"
        piece = self.renderer.piece(file, as_json=as_json)
        takes_text = step.model and step.model.takes_text
        # The console's JSON is often saved as .txt.
        if not as_json and re.match(r'\s*(```\w*\s*)?\{\s*["“]', piece.text) and not takes_text:
            piece, as_json = self.renderer.piece(file, as_json=True), True
        step.whole = piece
        if not as_json or not piece.text.strip():
            step.content = piece.text if piece.text.strip() or not step.enabled else None
            return
        try:
            step.content, step.is_json = parse_json(piece.text, piece.at), True
        except PromptError:
            # Outside a string, only the real value of a variable could make valid JSON.
            if not (piece.partial and "‹" in re.sub(r'"(?:[^"\\]|\\.)*+"', "", piece.text, flags=re.S)):
                raise

    def _build(self, step: StepPlan, files: dict[str, Traversable]) -> None:
        strategy = self.strategy or "react"
        if step.name == ORCHESTRATION:
            self.plan.strategy = strategy
            files = {slot[1]: file for slot, file in strategy_files(strategy).items()} | files
        pieces = {}
        problems: list[Finding] = []
        for part in (part for part in PARTS if part in files):
            try:
                pieces[part] = self.renderer.piece(files[part])
            except PromptError as error:
                problems += error.findings
        step.parts = pieces
        self.plan.findings.extend(problems)
        parts = Parts(pieces, self.renderer.speakers)
        if self.plan.target == "agent" and not problems:
            reasons = strategy != "direct"
            family = self._family_for_parts(step)
            step.content = build_template(
                step.name, parts, family, reasons=reasons, supervisor=self.supervisor
            )
            step.is_json = not isinstance(step.content, str)

    def _family_for_parts(self, step: StepPlan) -> Family:
        if step.model is None:
            return UNTUNED  # so that a folder with no model can still be checked
        family = step.model.family
        if family is None:
            message = f"The template format of {step.model.text} is unknown, so parts cannot be built for it."
            fix = 'Name the model behind it, or one with the same format, in base_model = "...".'
        elif family.shape == "text":
            message = f"Parts cannot be built for {family.name} models, whose tool format is not documented."
            fix = f"Write a whole {step.name}.txt, or move to a Claude or Nova model."
        else:
            return family
        raise PromptError([NO_FORMAT.at(step.where, message, fix)])

    def _switch_off(self, step: StepPlan, whole: Traversable | None) -> None:
        """A disabled step still needs a template. Its own is kept if it can be deployed at all."""
        try:
            if whole:
                self._read_whole(step, whole)
        except PromptError:
            step.content = None
        as_written = "\n".join(source.text for piece in step.pieces for source in piece.sources)
        if step.content and len(step.template) <= MAX_TEMPLATE and not EXPANDED.search(as_written):
            return
        text = " ".join(f"${name}$" for name in ESSENTIAL[step.name])
        family = step.family or UNTUNED
        step.is_json = family.shape != "text" and step.name not in family.text_steps
        step.content = json_template(family, "Unused.", [Turn("user", text)]) if step.is_json else text


def _first_needing_template(step: StepPlan) -> Setting | None:
    needing = [*step.given.values(), *step.request_fields.values()]
    if "model" in step.settings:
        needing.append(step.settings["model"])
    if step.custom_parser:
        needing.append(step.settings["custom_parser"])
    if step.name in OFF_BY_DEFAULT and "enabled" in step.settings and step.enabled:
        needing.append(step.settings["enabled"])
    return needing[0] if needing else None
