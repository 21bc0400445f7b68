"""Reads prompt folders. Whatever fails becomes a finding, and the rest is still read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources.abc import Traversable
from types import MappingProxyType
from typing import Any

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent.files import Reader
from prompted_agent.findings import Location, PromptError, Rule
from prompted_agent.models import ModelRef, look_up
from prompted_agent.prompts._documents import DOCUMENTS, Documents, find_unlisted, list_document_sets
from prompted_agent.prompts._folder import Folder, FolderStep, PromptFile
from prompted_agent.prompts._layers import STRATEGIES, Layers, PromptSources, read_layers, strategy_named
from prompted_agent.prompts._listing import INSTRUCTION, MISNAMED, PARTS, split_name
from prompted_agent.prompts._lock_rules import check_lock
from prompted_agent.prompts._locks import read_locks
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._profiles import RegionSource, apply_cross_region
from prompted_agent.prompts._settings import INVALID_SETTING, Setting, Settings, read_settings, settings_under
from prompted_agent.prompts._skills import is_remote_skill, normalize_skill_path, read_skills
from prompted_agent.prompts._steps import OFF_BY_DEFAULT, ORCHESTRATION, STEPS
from prompted_agent.prompts._variables import Renderer

NO_INSTRUCTION = Rule("instruction-missing", "error", "An agent needs an instruction.", _evidence.FOLDER)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a folder, and what code lays over it."""

    overrides: Sequence[Mapping[str, Any]] = ()  # tables shaped like agent.toml; later wins
    caller: Location = field(default_factory=Location)  # where the overrides were written
    stand_ins: bool = False  # a declared variable with no value is shown by name, and is no error
    variants_only: bool = False  # the rest is neither read nor judged
    reader: Reader = field(default_factory=Reader)
    skills: Sequence[str] = ()  # beside those of agent.toml
    documents: Sequence[Documents] = ()  # likewise
    region: RegionSource | None = None  # where the model will be called
    is_deployed: bool = False  # the overrides are a construct's
    beneath: Sequence[str] = ()  # layers under the folder
    relocate: Callable[[Traversable], Traversable] = lambda folder: folder  # where each layer is really read


def read_folder(sources: PromptSources, options: ReadOptions) -> Folder:
    """The folder, with its mistakes in `findings`. Raises `PromptError` if a layer cannot be read."""
    layers = read_layers([*options.beneath, sources], options.reader, options.caller, options.relocate)
    settings, findings = layers.settings, layers.findings
    given: Settings = {}
    for table in options.overrides:
        given.update(read_settings(table, lambda _: options.caller, findings))
    settings.update(given)
    if not layers.complete:
        raise PromptError(findings)
    model = None
    if named := settings.get(("model",)):
        base_model = settings.get(("base_model",))
        model = look_up(named.value, base_model.value if base_model else None)
        model = apply_cross_region(model, named, layers, options.region)
    renderer = Renderer(layers, options.reader)
    variants = _read_variants(layers, renderer)
    instruction, strategy, steps = None, None, {}
    if not options.variants_only:
        instruction, strategy = _read_instruction(layers, renderer), _read_strategy(layers)
        read = (_read_step(name, model, layers, renderer, options.region) for name in STEPS)
        steps = {step.name: step for step in read if step}
    listed = _list_skills(layers, options)
    local = {source: where for source, where in listed.items() if not is_remote_skill(source)}
    folders = [] if options.variants_only else [listing.folder for listing in layers.listings]
    skills = read_skills(folders, local, options.reader) if folders else {}
    documents = list_document_sets(layers, options.documents)
    locks = read_locks(layers)
    for lock in locks:
        findings += check_lock(lock, layers, _list_lockable(given, options), renderer, steps)
    # A file that a template includes is read, whatever it is called.
    findings = [f for f in findings if f.rule != MISNAMED.id or f.file not in renderer.included]
    if not options.stand_ins:
        findings += renderer.find_missing(whole_folder=not options.variants_only)
    if not options.variants_only:
        findings += renderer.find_unused()
    return Folder(
        layers=tuple(str(listing.folder) for listing in layers.listings),
        settings=MappingProxyType(settings),
        settings_files=tuple(layers.settings_files),
        model=model,
        strategy=strategy,
        speakers=MappingProxyType(renderer.speakers),
        instruction=instruction,
        steps=MappingProxyType(steps),
        variants=MappingProxyType(variants),
        listed_skills=MappingProxyType(listed),
        skills=MappingProxyType(skills),
        documents=tuple(documents),
        unlisted_documents=tuple(find_unlisted(layers, documents)),
        locks=tuple(locks),
        case_files=tuple(layers.listings[-1].cases),
        other_yaml_files=tuple(layers.listings[-1].list_other_yaml()),
        findings=tuple(findings),
    )


def _list_lockable(given: Settings, options: ReadOptions) -> Settings:
    """What code gives, as far as a lock judges it."""
    if not options.is_deployed:  # a trial with another model changes nothing for anyone
        given = {
            key: setting for key, setting in given.items() if key[-1] != "model" or key[0] == "variables"
        }
    for key, listed in {"skills": options.skills, DOCUMENTS: options.documents}.items():
        given = given | ({(key, "in code"): Setting(listed, options.caller)} if listed else {})
    return given


def _list_skills(layers: Layers, options: ReadOptions) -> dict[str, Location]:
    value, where = layers.settings.get(("skills",), ((), options.caller))
    sources = dict.fromkeys(value, where) | dict.fromkeys(options.skills, options.caller)
    return {
        source if is_remote_skill(source) else normalize_skill_path(source): at
        for source, at in sources.items()
    }


def _read_variants(layers: Layers, renderer: Renderer) -> dict[str, dict[str, Piece]]:
    variants: dict[str, dict[str, Piece]] = {}
    for slot in sorted(slot for slot in layers.files if slot[0] == "variants"):
        file = renderer.read(layers.files[slot])
        layers.findings += file.problems
        if file.piece:
            variants.setdefault(slot[1], {})[slot[2]] = file.piece
    return variants


def _read_instruction(layers: Layers, renderer: Renderer) -> Piece | None:
    if INSTRUCTION not in layers.files:
        where = Location(str(layers.listings[-1].folder))
        fix = "Add instruction.md, and say in it what the agent is for."
        layers.findings.append(NO_INSTRUCTION.at(where, "No layer has an instruction.", fix))
        return None
    file = renderer.read(layers.files[INSTRUCTION])
    layers.findings += file.problems
    return file.piece


def _read_strategy(layers: Layers) -> str | None:
    chosen = layers.settings.get(("strategy",))
    strategy = strategy_named(chosen.value) if chosen else None
    if chosen and not strategy:
        message = f"There is no strategy named {chosen.value!r}."
        layers.findings.append(
            INVALID_SETTING.at(chosen.where, message, suggestion(chosen.value, STRATEGIES))
        )
    return strategy


def _read_step(
    name: str, model: ModelRef | None, layers: Layers, renderer: Renderer, region: RegionSource | None
) -> FolderStep | None:
    own = settings_under(layers.settings, name)
    if named := own.get("model"):
        model = apply_cross_region(look_up(named.value), named, layers, region)
    whole = layers.files.get((name,))
    parts = {part: layers.files[name, part] for part in PARTS if (name, part) in layers.files}
    step = FolderStep(
        name=name,
        where=Location(str(whole or next(iter(parts.values()), "")), 1),
        settings=own,
        given=settings_under(layers.settings, name, "inference"),
        request_fields=settings_under(layers.settings, name, "request_fields"),
        model=model,
        whole_file=_read_whole(whole, model, renderer) if whole else None,
        part_files={part: renderer.read(file) for part, file in parts.items()},
    )
    if whole or parts:
        return step
    cause = next(_find_changes(step, layers), None)
    return replace(step, where=cause.where) if cause else None


def _read_whole(file: Traversable, model: ModelRef | None, renderer: Renderer) -> PromptFile:
    read = renderer.read(file, as_json=split_name(file.name)[1] == ".json")
    # The console's JSON is often saved as .txt.
    if read.piece and not read.is_json and re.match(r'\s*(```\w*\s*)?\{\s*["“]', read.piece.text):
        return read if model and model.takes_text else renderer.read(file, as_json=True)
    return read


def _find_changes(step: FolderStep, layers: Layers) -> Iterator[Setting]:
    """The settings that make a step other than it is by default."""
    if step.name == ORCHESTRATION and ("strategy",) in layers.settings:
        yield layers.settings["strategy",]
    yield from (*step.given.values(), *step.request_fields.values())
    if step.own_model:
        yield step.settings["model"]
    if step.custom_parser:
        yield step.settings["custom_parser"]
    if "enabled" in step.settings and (not step.enabled or step.name in OFF_BY_DEFAULT):
        yield step.settings["enabled"]
