"""Reads the skills of a folder, and holds each SKILL.md to its specification."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent._tokens import is_token
from prompted_agent.files import Reader, TextFile, find_yaml_slips, locate_value, parse_yaml
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.prompts._listing import entries, split_name
from prompted_agent.prompts._uploads import check_lfs_pointer, check_link, check_secret_name

MAX_SKILL_BYTES = 200_000_000

INVALID_SKILL = Rule(
    "skill-invalid",
    "error",
    "A skill that breaks its specification deploys, and then fails every call. "
    "A warning for what it only advises.",
    "https://agentskills.io/specification",
)

_LIMITS = {"name": 64, "description": 1024, "compatibility": 500, "license": None, "allowed-tools": None}
_LEFT_OUT = re.compile(r"^\.|^__pycache__$|(~|\.pyc|\.swp)$|^(thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_INSTALLED = ("node_modules", "site-packages")


@dataclass(frozen=True)
class Skill:
    name: str  # of its folder
    where: Location
    text: TextFile | None  # of SKILL.md
    files: Mapping[str, Traversable]  # the others, by their path in the skill
    findings: tuple[Finding, ...]


def is_remote_skill(source: str) -> bool:
    return re.match(r"(s3|https?|file)://|aws:", source) is not None or is_token(source)


def read_skills(
    folders: Sequence[Traversable], listed: Mapping[str, Location], reader: Reader
) -> dict[str, Skill]:
    """Those that are listed, and all others in skills/, by their path. The highest layer wins."""
    found = [f"skills/{each.name}" for folder in folders for each in _list_skill_folders(folder / "skills")]
    return {
        path: _read_skill(path, folders, listed.get(path, Location()), reader)
        for path in sorted({*found, *listed})
    }


def normalize_skill_path(source: str) -> str:
    return posixpath.normpath(source.replace("\\", "/")).removesuffix("/SKILL.md")


def _list_skill_folders(parent: Traversable) -> list[Traversable]:
    return (
        [each for each in entries(parent) if each.is_dir() and _find_skill_file(each)]
        if parent.is_dir()
        else []
    )


def _find_skill_file(folder: Traversable) -> Traversable | None:
    return next(
        (file for file in entries(folder) if split_name(file.name)[0].lower() in ("skill", "skills")), None
    )


def _read_skill(path: str, layers: Sequence[Traversable], named_at: Location, reader: Reader) -> Skill:
    name = path.rpartition("/")[2]
    candidates = (
        [Path(path)]
        if Path(path).is_absolute()
        else [layer.joinpath(*path.split("/")) for layer in reversed(layers)]
    )
    try:
        folder = next((each for each in candidates if each.is_dir()), None)
        if folder is None:
            there = [
                f"skills/{each.name}" for layer in layers for each in _list_skill_folders(layer / "skills")
            ]
            fix = suggestion(path, there) if there else "Give a path from the top of the prompt folder."
            raise PromptError([INVALID_SKILL.at(named_at, f"No layer has the skill {path}.", fix)])
        file = _find_skill_file(folder)
        if file is None or file.name != "SKILL.md":
            fix = "Rename it, in just those letters." if file else "Add it, with a name and a description."
            raise PromptError(
                [INVALID_SKILL.at(Location(str(file or folder)), "A skill's file is SKILL.md.", fix)]
            )
        text = reader.read(file)
        findings = list(_check_front_matter(text, name))
        # Skills may share a file of the prompt folder by a link.
        files = dict(_walk(folder, "", [folder, *layers], findings))
        findings += [*_check_names(text, files), *_check_size(text, files)]
        return Skill(name, Location(text.file, 1), text, files, tuple(findings))
    except PromptError as error:
        return Skill(name, named_at, None, {}, error.findings)


def _walk(
    folder: Traversable, prefix: str, homes: Sequence[Traversable], findings: list[Finding]
) -> Iterator[tuple[str, Traversable]]:
    """The files beside SKILL.md. A link is followed only into one of `homes`."""
    for entry in sorted(folder.iterdir(), key=lambda each: each.name):
        if _LEFT_OUT.search(entry.name) or prefix + entry.name == "SKILL.md":
            continue
        if outside := check_link(entry, homes):
            findings += outside
        elif entry.is_file():
            yield prefix + entry.name, entry
        elif entry.is_dir() and prefix.count("/") < 16:
            yield from _walk(entry, f"{prefix}{entry.name}/", homes, findings)
        else:
            message = "This is no regular file, or a link that leads nowhere or into a loop."
            raise PromptError([INVALID_SKILL.at(Location(str(entry)), message, "Remove it.")])


def _check_front_matter(text: TextFile, folder_name: str) -> Iterator[Finding]:
    block = re.match(r"---[ \t]*(\n(?:.*\n)*?)---[ \t]*(?:\n|$)", text.text)
    if block is None:
        fix = "Start it with a line of ---, then name: and description:, then another line of ---."
        yield INVALID_SKILL.at(Location(text.file, 1), "SKILL.md does not start with front matter.", fix)
        return
    source = TextFile(text.file, block[1])
    table = parse_yaml(source)
    table = table if isinstance(table, dict) else {}

    def report(key: str, message: str, fix: str, certain: bool = True) -> Finding:
        return INVALID_SKILL.at(locate_value(source, (key,)), message, fix, certain=certain)

    for slip in find_yaml_slips(source):
        yield INVALID_SKILL.at(slip.where, slip.message, slip.fix, certain=False)
    for key in (key for key in ("name", "description") if table.get(key) in (None, "")):
        yield report(key, f"The skill has no {key}.", f"Add {key}: to the front matter.")
    for key, value in table.items():
        if key == "metadata":
            if not isinstance(value, dict) or not all(isinstance(each, str) for each in value.values()):
                yield report(
                    key,
                    "metadata is not a table of texts.",
                    "Put each value in quotes.",
                    isinstance(value, list | str),
                )
        elif key not in _LIMITS:
            yield report(
                key, f"{key} is not a field of a skill.", suggestion(key, [*_LIMITS, "metadata"]), False
            )
        elif not isinstance(value, str | None):
            yield report(key, f"{key} is not text.", "Put it in quotes.", key in ("name", "description"))
        elif value and len(value) > (most := _LIMITS[key] or len(value)):
            yield report(key, f"{key} has {len(value):,} characters.", f"Keep it to {most:,}.")
    if isinstance(name := table.get("name"), str) and name:
        if not re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name):
            yield report(
                "name",
                f"The name is {name!r:.80}.",
                "Use lower-case letters and digits, with single hyphens between them.",
            )
        elif name != folder_name:
            yield report(
                "name", f"The name is {name}, and the folder is {folder_name}.", "Make them the same."
            )


def _check_names(text: TextFile, files: Mapping[str, Traversable]) -> Iterator[Finding]:
    installed = set()
    for path, file in files.items():
        if packages := next((part for part in path.split("/") if part in _INSTALLED), None):
            installed.add(packages)
        else:
            yield from (*check_secret_name(file), *check_lfs_pointer(file))
    for packages in sorted(installed):
        message = f"The skill has {packages}/, and all of it is uploaded."
        fix = "Remove it, unless the skill's scripts need it on the harness."
        yield INVALID_SKILL.at(Location(text.file, 1), message, fix, certain=False)


def _check_size(text: TextFile, files: Mapping[str, Traversable]) -> Iterator[Finding]:
    where = Location(text.file, 1)
    if sum(file.stat().st_size for file in files.values() if isinstance(file, Path)) > MAX_SKILL_BYTES:
        message = (
            f"The skill's files pass {MAX_SKILL_BYTES:,} bytes, which is all that is uploaded from a folder."
        )
        yield INVALID_SKILL.at(where, message, "Put it in S3 yourself, and list its s3:// address.")
    if text.text.count("\n") >= 500:
        message = "SKILL.md has more than the advised 500 lines."
        yield INVALID_SKILL.at(where, message, "Move details to files in references/.", certain=False)
