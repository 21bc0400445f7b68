"""Sorts the files of one folder into what each stands for, and names those that stand for nothing."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent import _evidence
from prompted_agent._spelling import nearest, squash
from prompted_agent.files import explain_unreadable
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.prompts._steps import KNOWLEDGE_BASE, MEMORY, ROUTING, STEPS, step_named

MISNAMED = Rule(
    "file-misnamed",
    "error",
    "A file whose name is nearly a known one would be ignored.",
    _evidence.FOLDER,
    is_liftable=True,
)
DUPLICATE = Rule(
    "file-duplicate",
    "error",
    "Of two files for one purpose in a folder, one would be lost.",
    _evidence.FOLDER,
)
UNUSED_FILE = Rule(
    "file-unused", "warning", "A text file that nothing reads has no effect.", _evidence.FOLDER
)

PARTS = ("prefix", "format_instructions", "safety", "examples", "suffix")

# What a file stands for: INSTRUCTION, SETTINGS, (STEP,), (STEP, PART) or ("variants", KEY, VALUE).
Slot = tuple[str, ...]
INSTRUCTION: Slot = ("instruction",)
SETTINGS: Slot = ("agent",)

_PROSE = (".md", ".txt")
_TEMPLATE = (".json", ".txt")
_EXTENSIONS = {"instruction": _PROSE, "agent": (".toml",), **dict.fromkeys(STEPS, _TEMPLATE)}
_OTHER_NAMES = {
    "knowledgebase": KNOWLEDGE_BASE,
    "knowledgebaseresponse": KNOWLEDGE_BASE,
    "kbresponsegeneration": KNOWLEDGE_BASE,
    "memorysummary": MEMORY,
    "routing": ROUTING,
    "systemprompt": "instruction",
}
# Private files, READMEs, and what editors, merges and file managers leave behind.
_NOT_A_PROMPT = re.compile(
    r"^[._#~]|(~|\.(bak|orig|rej|sw[a-p]|tmp|save|old|pyc)|zone\.identifier)$"
    r"|^(thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)
_DATA_FILE = re.compile(r"\.(ya?ml|json)(\.txt|\.j2)?$", re.IGNORECASE)
# cases/, cases.yaml, cases-refunds.json, and cases.yaml.txt as Notepad saves it.
_CASES = re.compile(rf"cases?|cases?([\W_].*)?{_DATA_FILE.pattern}", re.IGNORECASE)
_MOST_LEVELS = 8  # below cases/
NOT_PROMPTS = ("node_modules", "cdk.out", "venv", "site-packages")
_MARKS_OF_A_FOLDER = {*map(squash, _EXTENSIONS), "variants"}
_HOLD_NO_CASES = (*NOT_PROMPTS, "documents", "recordings", "skills")


@dataclass
class Listing:
    folder: Traversable
    files: dict[Slot, Traversable] = field(default_factory=dict)
    cases: list[Traversable] = field(default_factory=list)
    other_yaml: list[Traversable] = field(default_factory=list)  # which may hold cases too
    strays: list[Traversable] = field(default_factory=list)  # unused, unless a template includes them
    other_folders: list[Traversable] = field(default_factory=list)  # which may hold parts that are lost
    findings: list[Finding] = field(default_factory=list)

    def list_other_yaml(self) -> list[Traversable]:
        return [*self.other_yaml, *find_yaml_below(self.other_folders)]


def is_jinja(name: str) -> bool:
    return name.lower().endswith(".j2")


def split_name(name: str) -> tuple[str, str]:
    """A file name's stem and lower-case extension, not counting `.j2`."""
    name = re.sub(r"(?i)\.j2$", "", name)
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension.lower()) if dot else (name, "")


def entries(folder: Traversable, readme: str = "readme") -> list[Traversable]:
    try:
        found = [entry for entry in folder.iterdir() if not _is_left_out(entry, readme)]
    except (OSError, ValueError) as error:
        raise explain_unreadable(folder, error) from None
    return sorted(found, key=lambda entry: entry.name)


def _is_left_out(entry: Traversable, readme: str) -> bool:
    is_readme = re.match(readme, entry.name.lower()) and not entry.is_dir()
    return bool(is_readme or _NOT_A_PROMPT.search(entry.name))


def list_folder(folder: Traversable) -> Listing:
    listing = Listing(folder)
    for entry in entries(folder):
        # A plain file with the bare name may be a script.
        if _CASES.fullmatch(entry.name) and ("." in entry.name or not entry.is_file()):
            listing.cases += _find_data_files(entry) if entry.is_dir() else [entry]
        elif entry.is_dir() or (_is_broken_link(entry) and "." not in entry.name):
            _sort_folder(listing, entry)
        else:
            _sort_file(listing, entry)
            if _may_hold_cases(entry, folder):
                listing.other_yaml.append(entry)
    for step in STEPS:
        if (step,) in listing.files and any(slot[0] == step and slot[1:] for slot in listing.files):
            message = f"{step} has both a whole template and a folder of parts."
            _report(listing, DUPLICATE, listing.files[step,], message, "Keep one of the two.")
    return listing


def find_yaml_below(folders: Iterable[Traversable], depth: int = 0) -> Iterator[Traversable]:
    """The files in these folders that may hold cases. A prompt folder among them has its own."""
    for folder in folders if depth < _MOST_LEVELS else ():
        if folder.name.lower() in _HOLD_NO_CASES:
            continue
        try:
            found = entries(folder, readme=r"readme\.")
        except PromptError:  # it may be anything, so it need not be readable
            continue
        stems = {squash(split_name(each.name)[0]) for each in found}
        if stems.isdisjoint(_MARKS_OF_A_FOLDER) or not list_folder(folder).files:
            yield from (each for each in found if _may_hold_cases(each, folder) and each.is_file())
            yield from find_yaml_below((each for each in found if each.is_dir()), depth + 1)


def _may_hold_cases(file: Traversable, folder: Traversable) -> bool:
    is_among_cases = _CASES.fullmatch(folder.name) and _DATA_FILE.search(file.name)
    return bool(is_among_cases or re.search(r"(?i)\.ya?ml(\.j2)?$|case.*\.json$", file.name))


def list_case_files(folder: Traversable) -> list[Traversable]:
    """Those of a prompt folder, or else all that a directory has."""
    listing = list_folder(folder)
    return listing.cases if listing.files else _find_data_files(folder)


def _find_data_files(folder: Traversable, depth: int = 0) -> list[Traversable]:
    """A directory that cannot be listed stands for itself, so that reading it gives an error."""
    try:
        found = entries(folder, readme=r"readme\.")  # readme-writer.yaml holds cases
    except PromptError:
        return [folder]
    if depth > _MOST_LEVELS:
        return [folder]
    files = [each for each in found if not each.is_dir() and _DATA_FILE.search(each.name)]
    return files + [file for each in found if each.is_dir() for file in _find_data_files(each, depth + 1)]


def _is_broken_link(entry: Traversable) -> bool:
    return isinstance(entry, Path) and entry.is_symlink() and not entry.exists()


def _sort_file(listing: Listing, file: Traversable) -> None:
    stem, extension = split_name(file.name)
    name = next((name for name in _EXTENSIONS if squash(name) == squash(stem)), None)
    if name and extension in _EXTENSIONS[name] and not (name == "agent" and is_jinja(file.name)):
        _take(listing, (name,), file)
        return
    first_word = file.name.partition(".")[0]
    meant = nearest(first_word, _EXTENSIONS) or _OTHER_NAMES.get(squash(first_word))
    if meant == "agent" and not re.search(r"(?i)\.(to?ml|tmol|ya?ml|ini|cfg)", file.name):
        meant = None  # AGENTS.md, agent.py and a saved agent.json are not settings.
    if meant and extension not in (".py", ".png", ".svg", ".jpg"):
        wanted = meant + (extension if extension in _EXTENSIONS[meant] else _EXTENSIONS[meant][0])
        _misnamed(listing, file, wanted)
    elif extension in _PROSE and (part := nearest(stem, PARTS, within=0)):
        message = f"{file.name} is outside a step's folder, where it is not read as a part."
        _report(listing, MISNAMED, file, message, f"Move it to ORCHESTRATION/{part}{extension}.")
    elif extension in (*_PROSE, ".toml") or is_jinja(file.name) or _mentions_step(stem):
        listing.strays.append(file)


def _mentions_step(stem: str) -> bool:
    return any(squash(step) in squash(stem) for step in STEPS)


def _sort_folder(listing: Listing, folder: Traversable) -> None:
    try:
        if step := step_named(folder.name):
            for entry in entries(folder):
                _sort_part(listing, step, entry)
        elif folder.name.lower() == "variants":
            for key in entries(folder):
                _sort_variants(listing, key)
        elif meant := nearest(folder.name, (*STEPS, "variants")):
            _misnamed(listing, folder, meant)
        elif split_name(folder.name)[1] in (*_PROSE, ".json", ".toml"):
            _sort_file(listing, folder)
        else:
            listing.other_folders.append(folder)
    except PromptError as error:
        listing.findings.extend(error.findings)


def find_lost_parts(folder: Traversable) -> tuple[str | None, list[Traversable]]:
    """For a folder that is no step's: which it may mean, and what would be parts or variants in it."""
    meant = _OTHER_NAMES.get(squash(folder.name)) or nearest(folder.name, (*STEPS, "variants"))
    lost = []
    with suppress(PromptError):  # it may be anything, so it need not be readable
        for file in entries(folder):
            stem, extension = split_name(file.name)
            if meant or (extension in _PROSE and nearest(stem, PARTS, within=0)):
                lost.append(file)
    return meant, lost


def _sort_part(listing: Listing, step: str, file: Traversable) -> None:
    stem, extension = split_name(file.name)
    if (part := nearest(stem, PARTS, within=0)) and extension in _PROSE:
        _take(listing, (step, part), file)
    elif meant := nearest(file.name.partition(".")[0], PARTS):
        _misnamed(listing, file, f"{meant}.md")
    elif file.is_dir():
        listing.other_folders.append(file)
    else:
        listing.strays.append(file)


def _sort_variants(listing: Listing, key: Traversable) -> None:
    if key.is_file():
        message = f"{key.name} is directly inside variants/, so no request can select it."
        _report(listing, MISNAMED, key, message, "Move it to variants/KEY/VALUE.md.")
        return
    # A variant may be called readme-writer.md.
    for file in entries(key, readme=r"readme(\.|$|_[a-z]{2}\b)"):
        value, extension = split_name(file.name)
        if extension in _PROSE:
            # macOS stores names decomposed, and callers type them composed.
            names = (unicodedata.normalize("NFC", name) for name in (key.name, value))
            _take(listing, ("variants", *names), file)
        else:
            _misnamed(listing, file, f"{value}.md")


def _take(listing: Listing, slot: Slot, file: Traversable) -> None:
    if slot in listing.files:
        message = f"{file.name} and {listing.files[slot].name} are two files for one purpose."
        _report(listing, DUPLICATE, file, message, "Remove one, or start its name with an underscore.")
    else:
        listing.files[slot] = file


def _misnamed(listing: Listing, file: Traversable, wanted: str) -> None:
    fix = f"Did you mean {wanted}? Rename it, or start its name with an underscore to leave it out."
    _report(listing, MISNAMED, file, f"{file.name} is not a known name, so it would be ignored.", fix)


def _report(listing: Listing, rule: Rule, file: Traversable, message: str, fix: str) -> None:
    listing.findings.append(rule.at(Location(str(file)), message, fix))
