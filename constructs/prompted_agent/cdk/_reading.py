"""Reads the keywords that both constructs have into a folder and plain arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from aws_cdk import CfnParameter, Token
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import KnowledgeBase, Memory
from prompted_agent.cdk._internals import is_resolvable
from prompted_agent.cdk._references import (
    read_duration,
    read_guardrail,
    read_knowledge_base,
    read_list,
    read_model,
)
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.findings import Location
from prompted_agent.prompts import Folder, Inference, ReadOptions, RegionSource, Step, read_folder
from prompted_agent.targets import Arguments, MemoryValues

_NAME_THE_REGION = (
    'Give the stack env=Environment(region="..."). A template for any region cannot name one profile.'
)


def read_keywords(
    given: Mapping[str, Any], facts: StackFacts, where: Location, skills: Sequence[str] = ()
) -> tuple[Folder, Arguments]:
    """`given` holds a constructor's keywords."""
    _check_kinds(given, where)
    region = None if given.get("provider") else RegionSource(lambda: facts.known_region, _NAME_THE_REGION)
    options = ReadOptions(
        _read_overrides(given, where), where, reader=facts.reader, skills=skills, region=region
    )
    folder = read_folder(given["prompts"], options)
    bases = read_list("knowledge_bases", given["knowledge_bases"], KnowledgeBase, where)
    return folder, Arguments(
        where=where,
        name=given["agent_name"],
        description=given["description"],
        guardrail=read_guardrail(given["guardrail"], given["guardrail_version"], facts, where),
        idle_seconds=read_duration("idle_session_ttl", given["idle_session_ttl"], "seconds", where),
        knowledge_bases=tuple(read_knowledge_base(base, facts) for base in bases),
        memory=None if given["memory"] is None else _read_memory(given["memory"], where),
        key_arn=given["encryption_key"] and given["encryption_key"].key_arn,
        key_is_alias=hasattr(given["encryption_key"], "alias_name"),
        user_input=given["user_input"],
        code_interpreter=given["code_interpreter"],
    )


def _check_kinds(given: Mapping[str, Any], where: Location) -> None:
    """These go to the CDK as they are, whose own error would name neither the keyword nor the fix."""
    for name in ("agent_name", "description"):
        if not isinstance(given[name], str | None):
            refuse_argument(name, given[name], "a string", where)
    for name, attribute, wanted in (
        ("role", "role_arn", "an IRole, such as Role.from_role_arn(...)"),
        ("encryption_key", "key_arn", "an IKey, such as Key.from_key_arn(...)"),
    ):
        if given[name] and not hasattr(given[name], attribute):
            refuse_argument(name, given[name], wanted, where)


def _read_memory(memory: object, where: Location) -> MemoryValues:
    if not isinstance(memory, Memory):
        refuse_argument("memory", memory, "Memory(...)", where)
    days = read_duration("retention", memory.retention, "days", memory._where)
    return MemoryValues(
        days,
        memory.max_sessions,
        memory._where,
        tuple(read_list("strategies", memory.strategies, str, where)),
    )


def _read_overrides(given: Mapping[str, Any], where: Location) -> list[dict[str, Any]]:
    """The keywords as tables shaped like agent.toml, so that one reader judges both."""
    model, behind = (None, None) if given["model"] is None else read_model(given["model"], where)
    if given["base_model"] is not None:
        behind = read_model(given["base_model"], where)[0]
    if not isinstance(steps := given["steps"], Mapping | None):
        refuse_argument("steps", steps, 'a dict, such as {"POST_PROCESSING": Step(...)}', where)
    top = {"model": model, "base_model": behind, "variables": _printable(given["variables"], where)}
    top["inference"] = _table("inference", given["inference"], Inference, where)
    return [
        top,
        {"steps": {n: _table(f"steps[{n!r}]", step, Step, where) for n, step in (steps or {}).items()}},
    ]


def _table(name: str, value: object, kind: type[Inference | Step], where: Location) -> dict[str, Any] | None:
    if value is None:
        return None
    if not isinstance(value, kind):
        refuse_argument(name, value, f"{kind.__name__}(...)", where)
    table = {field.name: getattr(value, field.name) for field in fields(kind)}
    if isinstance(value, Step):
        table["inference"] = _table(f"{name}.inference", value.inference, Inference, where)
        table["model"] = None if value.model is None else read_model(value.model, where)[0]
    return table


def _printable(value: object, where: Location) -> object:
    """A number token, or an object such as a parameter's `value`, as a string token."""
    if isinstance(value, Mapping):
        return {key: _printable(item, where) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item, where) for item in value]
    if isinstance(value, Construct) and not isinstance(value, CfnParameter):
        refuse_argument("A variable", value, "one of its attributes, such as bucket.bucket_name", where)
    return (
        Token.as_string(value)
        if is_resolvable(value) or (is_token(value) and not isinstance(value, str))
        else value
    )
