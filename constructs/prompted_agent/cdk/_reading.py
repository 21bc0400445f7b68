"""Reads the keywords that both constructs have into a folder and plain values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypedDict

from aws_cdk import CfnParameter, Duration, Token
from aws_cdk import aws_iam as iam
from constructs import Construct

from prompted_agent._accepted import GuardrailLike, ModelLike, VersionLike, aws_cdk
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
from prompted_agent.prompts import (
    Documents,
    Folder,
    Inference,
    PromptSources,
    ReadOptions,
    RegionSource,
    Step,
    read_folder,
)
from prompted_agent.targets import DEFAULT_MEMORY_DAYS, GuardrailValues, KnowledgeBaseValues, MemoryValues

_NAME_THE_REGION = (
    'Give the stack env=Environment(region="..."). A template for any region cannot name one profile.'
)


def read_prompts(
    prompts: PromptSources,
    facts: StackFacts,
    where: Location,
    *,
    model: ModelLike | None,
    base_model: ModelLike | None,
    inference: Inference | None,
    steps: Mapping[str, Step] | None,
    variables: Mapping[str, object] | None,
    knowledge_bases: Sequence[KnowledgeBase | Documents] | None,
    skills: Sequence[str] = (),
    is_on_bedrock: bool = True,
) -> Folder:
    """The keywords go over the folder as tables shaped like agent.toml, so that one reader judges both."""
    model_text, behind = (None, None) if model is None else read_model(model, where)
    if base_model is not None:
        behind = read_model(base_model, where)[0]
    if not isinstance(steps, Mapping | None):
        refuse_argument("steps", steps, 'a dict, such as {"POST_PROCESSING": Step(...)}', where)
    top = {
        "model": model_text,
        "base_model": behind,
        "variables": _printable(variables, where),
        "inference": _table("inference", inference, Inference, where),
    }
    by_step = {name: _table(f"steps[{name!r}]", step, Step, where) for name, step in (steps or {}).items()}
    region = RegionSource(lambda: facts.known_region, _NAME_THE_REGION) if is_on_bedrock else None
    documents = [each for each in _list_bases(knowledge_bases, where) if isinstance(each, Documents)]
    options = ReadOptions(
        [top, {"steps": by_step}],
        where,
        reader=facts.reader,
        skills=skills,
        documents=documents,
        region=region,
        is_deployed=True,
    )
    return read_folder(prompts, options)


class SharedArguments(TypedDict):
    """The fields of `Arguments` that both constructs read alike."""

    where: Location
    name: str | None
    description: str | None
    guardrail: GuardrailValues | None
    idle_seconds: float | None
    knowledge_bases: tuple[KnowledgeBaseValues, ...]
    key_arn: str | None
    key_is_alias: bool


def read_shared(
    facts: StackFacts,
    where: Location,
    *,
    agent_name: str | None,
    description: str | None,
    guardrail: GuardrailLike | None,
    guardrail_version: VersionLike | None,
    idle_session_ttl: Duration | None,
    knowledge_bases: Sequence[KnowledgeBase | Documents] | None,
    encryption_key: aws_cdk.aws_kms.IKey | None,
) -> SharedArguments:
    # The CDK's own error for another type would name neither the keyword nor the fix.
    for name, text in (("agent_name", agent_name), ("description", description)):
        if not isinstance(text, str | None):
            refuse_argument(name, text, "a string", where)
    if encryption_key and not hasattr(encryption_key, "key_arn"):
        refuse_argument("encryption_key", encryption_key, "an IKey, such as Key.from_key_arn(...)", where)
    # `Documents` are read with the folder.
    bases = (each for each in _list_bases(knowledge_bases, where) if isinstance(each, KnowledgeBase))
    return SharedArguments(
        where=where,
        name=agent_name,
        description=description,
        guardrail=read_guardrail(guardrail, guardrail_version, facts, where),
        idle_seconds=read_duration("idle_session_ttl", idle_session_ttl, "seconds", where),
        knowledge_bases=tuple(read_knowledge_base(each, facts) for each in bases),
        key_arn=encryption_key.key_arn if encryption_key else None,
        key_is_alias=hasattr(encryption_key, "alias_name"),
    )


def read_role(role: iam.IRole | None, where: Location) -> iam.IRole | None:
    if role and not hasattr(role, "role_arn"):
        refuse_argument("role", role, "an IRole, such as Role.from_role_arn(...)", where)
    return role or None


def _list_bases(
    bases: Sequence[KnowledgeBase | Documents] | None, where: Location
) -> list[KnowledgeBase | Documents]:
    return read_list("knowledge_bases", bases, (KnowledgeBase, Documents), where)


def read_memory(memory: Memory | None, where: Location) -> MemoryValues | None:
    if memory is None:
        return None
    if not isinstance(memory, Memory):
        refuse_argument("memory", memory, "Memory(...)", where)
    days = read_duration("retention", memory.retention, "days", memory._where)
    strategies = tuple(read_list("strategies", memory.strategies, str, where))
    return MemoryValues(
        DEFAULT_MEMORY_DAYS if days is None else days, memory.max_sessions, memory._where, strategies
    )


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
    if is_resolvable(value) or (is_token(value) and not isinstance(value, str)):
        return Token.as_string(value)
    return value
