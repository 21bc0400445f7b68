"""Gives one step its template: a whole file, parts, or a stub where the step is switched off."""

import re
from dataclasses import replace

from prompted_agent import _evidence
from prompted_agent._tokens import EXPANDED
from prompted_agent.files import parse_json
from prompted_agent.findings import Finding, PromptError, Rule
from prompted_agent.models import UNTUNED, Family
from prompted_agent.prompts import (
    ESSENTIAL,
    ORCHESTRATION,
    Folder,
    FolderStep,
    Parts,
    PromptFile,
    Turn,
    is_sent,
    read_strategy,
)
from prompted_agent.targets._spec import BuiltStep, read_parts
from prompted_agent.targets.agents._inference import effective_inference
from prompted_agent.targets.agents._limits import MAX_TEMPLATE
from prompted_agent.targets.agents._templates import build_template, json_template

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
    "strategy-unused",
    "warning",
    "A whole ORCHESTRATION template leaves a strategy unused, unless it was written from that strategy.",
    _evidence.LAYERS,
)
NO_FORMAT = Rule(
    "parts-unsupported",
    "error",
    "Parts can be built only for a model whose template format is known.",
    _evidence.TEMPLATES,
)


def build_step(step: FolderStep, folder: Folder, supervisor: bool, findings: list[Finding]) -> BuiltStep:
    facts = step.model.facts if step.model and step.enabled else None
    built = BuiltStep(**vars(step), inference=effective_inference(step.name, facts, step.given))
    chosen = folder.settings.get(("strategy",)) if step.name == ORCHESTRATION else None
    if not step.enabled:
        return _switch_off(built)
    if step.whole_file:
        if chosen and not _is_written_out(step.whole_file, folder):
            message = f"The strategy is not used, because {step.whole_file.path} is a whole template."
            fix = "Remove the strategy or the template. Parts in ORCHESTRATION/ build on a strategy."
            findings.append(STRATEGY_UNUSED.at(chosen.where, message, fix))
        return _use_whole(built, step.whole_file, findings)
    if not step.part_files and step.name != ORCHESTRATION:
        message = f"{step.name} has settings but no template to carry them."
        fix = f"Add {step.name}.json or {step.name}/prefix.md, or remove the settings."
        findings.append(NO_TEMPLATE.at(step.where, message, fix))
        return built
    if not (step.part_files or chosen):
        message = "These settings need a template, so the react strategy replaces the service's own prompt."
        fix = 'Choose that, or another, with strategy = "react" in agent.toml.'
        findings.append(IMPLIED.at(step.where, message, fix))
    return _use_parts(built, folder, supervisor, findings)


def _is_written_out(template: PromptFile, folder: Folder) -> bool:
    """Whether the template has some of the strategy's own words, as one from `init --template` does."""
    parts = Parts(read_strategy(folder.strategy or "react", folder.names_speaker), folder.speakers)
    lines = (line for name in parts.pieces if name != "safety" for line in parts.text(name).splitlines())
    return any(is_sent(line, template) for line in lines)


def _use_whole(step: BuiltStep, file: PromptFile, findings: list[Finding]) -> BuiltStep:
    findings += file.problems
    piece = file.piece
    if piece is None or not piece.text.strip():
        return replace(step, whole=piece, content=piece.text if piece and not step.enabled else None)
    if not file.is_json:
        return replace(step, whole=piece, content=piece.text)
    try:
        return replace(step, whole=piece, content=parse_json(piece.text, piece.at), is_json=True)
    except PromptError as error:
        # Outside a string, only the real value of a variable could make valid JSON.
        if not (piece.partial and "‹" in re.sub(r'"(?:[^"\\]|\\.)*+"', "", piece.text, flags=re.S)):
            findings += error.findings
    return replace(step, whole=piece)


def _use_parts(step: BuiltStep, folder: Folder, supervisor: bool, findings: list[Finding]) -> BuiltStep:
    strategy = folder.strategy or "react"
    pieces = read_parts(step, folder, findings)
    content = None
    if not any(file.problems for file in step.part_files.values()):
        try:
            parts, family = Parts(pieces, folder.speakers), _find_family(step)
            content = build_template(
                step.name, parts, family, reasons=strategy != "direct", supervisor=supervisor
            )
        except PromptError as error:
            findings += error.findings
    return replace(step, parts=pieces, content=content, is_json=isinstance(content, dict))


def _find_family(step: FolderStep) -> Family:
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


def _switch_off(step: BuiltStep) -> BuiltStep:
    """A disabled step still needs a template. Its own is kept if it can be deployed at all."""
    if step.whole_file:
        step = _use_whole(step, step.whole_file, [])
    as_written = "\n".join(source.text for piece in step.pieces for source in piece.sources)
    if step.content and len(step.template) <= MAX_TEMPLATE and not EXPANDED.search(as_written):
        return step
    text = " ".join(f"${name}$" for name in ESSENTIAL[step.name])
    family = step.family or UNTUNED
    if family.shape == "text" or step.name in family.text_steps:
        return replace(step, content=text, is_json=False)
    return replace(step, content=json_template(family, "Unused.", [Turn("user", text)]), is_json=True)
