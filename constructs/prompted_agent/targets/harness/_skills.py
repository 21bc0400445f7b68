"""A harness's skills: where each comes from, and what it needs."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from prompted_agent import _evidence
from prompted_agent._tokens import is_token, known_text
from prompted_agent.checks import check_comments, check_source
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import INVALID_SKILL, Folder, Piece, Skill
from prompted_agent.targets._spec import Properties
from prompted_agent.targets.harness._values import HarnessArguments

SKILL_UNUSABLE = Rule(
    "skill-unusable",
    "error",
    "A skill is deployed only when it is listed. A warning where the files that it names lack `read`, or its "
    "scripts `shell`.",
    _evidence.HARNESS_SKILLS,
    is_liftable=True,
)


def list_own_skills(folder: Folder) -> dict[str, Skill]:
    """Those of the folder that are deployed."""
    return {path: skill for path, skill in folder.skills.items() if path in folder.listed_skills}


def build_skills(
    folder: Folder, arguments: HarnessArguments, uploaded: Mapping[str, str]
) -> list[Properties]:
    entries = [_build_source(uploaded.get(source, source)) for source in folder.listed_skills]
    for skill in arguments.git_skills:
        auth = skill.api_key and drop_empty(credentialArn=skill.api_key.provider, username=skill.username)
        entries.append({"git": drop_empty(url=skill.url, path=skill.path, auth=auth)})
    return entries


def _build_source(source: str) -> Properties:
    if source.startswith("aws:"):
        glob = source.removeprefix("aws:")
        return {"awsSkills": {} if glob in ("", "*") else {"paths": [glob]}}
    if source.startswith("file://"):
        return {"path": source.removeprefix("file://")}
    if source.startswith(("https://", "http://")):
        return {"git": {"url": source}}
    return {"s3": {"uri": source if source.endswith("/") or not source.startswith("s3://") else f"{source}/"}}


def check_skills(folder: Folder, arguments: HarnessArguments | None) -> Iterator[Finding]:
    own = list_own_skills(folder)
    for source, where in folder.listed_skills.items():
        if source not in own:
            yield from _check_address(source, where)
    if arguments:
        for remote in arguments.git_skills:
            yield from _check_address(remote.url, remote._where, only_git=True)
    for name, count in Counter(skill.name for skill in own.values()).items():
        if count > 1:
            yield INVALID_SKILL.at(folder.where, f"Two skills are named {name}.", "Rename one.")
    for path, skill in folder.skills.items():
        if path in own:
            if skill.text:
                yield from check_source(skill.text)
                yield from check_comments(Piece(skill.text.text, (skill.text,)))
            if arguments:
                yield from _check_tools(skill, arguments)
        elif arguments:
            fix = f'Add "{path}" to skills in agent.toml, or start its name with an underscore.'
            yield SKILL_UNUSABLE.at(
                skill.where, f"Nothing lists the skill {skill.name}, so it is not deployed.", fix
            )
        else:
            # Code may list it.
            yield from (replace(finding, severity="warning") for finding in skill.findings)


def _check_address(source: str, where: Location, *, only_git: bool = False) -> Iterator[Finding]:
    git = r"https://[^\s@/]+/\S+"
    others = r"s3://[a-z0-9.-]+/(?!.*(SKILL\.md|\.zip)$).*|aws:(?!/)(?!.*\.\.)[^?\[\]]*|file:///.+"
    if source.startswith("s3://") and (widening := re.search(r"[*?]|\$\{", known_text(source))):
        message = f"S3 takes the {widening[0]} in this address literally, and the role's policy would not."
        yield INVALID_SKILL.at(where, message, "List each skill's folder by its own address.")
    elif not only_git and re.match("file://[^/]", source) and not is_token(source):
        message = f"{source:.200} is a relative path, which starts at the session's working directory."
        yield INVALID_SKILL.at(where, message, "Give the whole path, as file:///PATH.", certain=False)
    elif not is_token(source) and not re.fullmatch(git if only_git else f"{git}|{others}", source):
        fix = (
            "Give a skill's folder as s3://BUCKET/PREFIX/, https://REPOSITORY with no password, "
            "aws:GLOB or file:///PATH."
        )
        yield INVALID_SKILL.at(
            where, f"{re.sub('//.*@', '//…@', source):.200} is not the address of a skill.", fix
        )


def _check_tools(skill: Skill, arguments: HarnessArguments) -> Iterator[Finding]:
    patterns = [
        each.removeprefix("@builtin").lstrip("/") or "*"
        for each in (*arguments.built_ins, *arguments.allowed_tools)
    ]
    patterns += ["read"] if "file_operations" in patterns else []
    available = {tool for tool in ("read", "shell") if any(fnmatchcase(tool, each) for each in patterns)}
    if "shell" in available:  # it can read files too
        return
    needed: dict[str, str] = {}  # the first file that needs each tool
    for path in _list_used_files(skill):
        needed.setdefault("shell" if path.startswith("scripts/") else "read", path)
    for tool in sorted(needed.keys() - available):
        message = (
            f"The skill {skill.name} has {needed[tool]}, which the model cannot use while {tool} is off."
        )
        fix = f'Pass built_ins=["{tool}"], or move what matters into SKILL.md.'
        yield SKILL_UNUSABLE.at(skill.where, message, fix, certain=False)


def _list_used_files(skill: Skill) -> Iterator[str]:
    """Those in the specification's folders, and those that the instructions name, or whose folder they do."""
    # Not the front matter, which often names the licence's file.
    instructions = skill.text.text.split("\n---", 1)[-1] if skill.text else ""
    for path in skill.files:
        folder, name = posixpath.split(path)
        is_named = ("." in name and name in instructions) or (folder and f"{folder}/" in instructions)
        if is_named or path.startswith(("references/", "assets/", "scripts/")):
            yield path
