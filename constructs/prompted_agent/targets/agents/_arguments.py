"""What code gives an agent, and the service's limits on it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prompted_agent import _evidence
from prompted_agent.checks import (
    AGENTS_NAME,
    ARGUMENT,
    COLLABORATION,
    DUPLICATE_TOOL,
    HARNESS_ONLY,
    RANGE,
    ToolLimits,
    check_groups,
    check_joined_name,
    check_length,
    check_name,
    check_pattern,
    check_range,
    check_text,
)
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.targets._arguments import Arguments, check_key
from prompted_agent.targets.agents._openapi import check_openapi, check_operation_names

QUOTA = Rule(
    "quota",
    "warning",
    "By default an agent has 15 enabled action groups, 11 APIs, 5 parameters a function, 2 knowledge bases "
    "and 10 collaborators. AWS can raise these.",
    _evidence.QUOTAS,
)


@dataclass(frozen=True, kw_only=True)
class AgentArguments(Arguments):
    mode: str | None = None  # of collaboration, as the author gave it
    parser_arn: str | None = None
    orchestrator_arn: str | None = None
    skips_in_use_check: bool = False
    test_alias_tags: Mapping[str, str] | None = None

    @property
    def built_in_groups(self) -> dict[str, str]:
        """Each group's name and signature."""
        wanted = {"UserInput": self.user_input, "CodeInterpreter": self.code_interpreter}
        return {f"{name}Action": f"AMAZON.{name}" for name, is_on in wanted.items() if is_on}


def check_agent_arguments(arguments: AgentArguments) -> Iterator[Finding]:
    where = arguments.where
    yield from check_key(arguments)
    yield from check_length("description", arguments.description, 200, where)
    yield from check_range("idle_session_ttl in seconds", arguments.idle_seconds, 60, 5400, where)
    if memory := arguments.memory:
        if memory.strategies:
            yield HARNESS_ONLY.at(
                memory.where,
                "An agent's memory holds summaries alone, so strategies is left out.",
                "Remove it.",
                certain=False,
            )
        yield from check_range("The memory's retention in days", memory.days, 1, 365, memory.where)
        yield from check_range("max_sessions", memory.max_sessions, 1, 2**31 - 1, memory.where)
    for index, base in enumerate(arguments.knowledge_bases):
        if any(base.id == earlier.id for earlier in arguments.knowledge_bases[:index]):
            yield ARGUMENT.at(base.where, "This knowledge base is listed twice.", "Keep one.")
    yield from _check_team(arguments)
    yield from _check_tools(arguments)
    yield from _quotas(arguments)


def check_alias_arn(arn: str, where: Location) -> Iterator[Finding]:
    pattern = r"arn:[^:]+:bedrock:[a-z0-9-]+:\d{12}:agent-alias/[0-9a-zA-Z]{10}/[0-9a-zA-Z]{10}"
    return check_pattern(
        "The alias's ARN", arn, pattern, "Give one that ends in agent-alias/AGENT/ALIAS.", where
    )


def check_alias(name: str, version: str | None, earlier: int, where: Location) -> Iterator[Finding]:
    yield from check_name("The alias's name", name, where)
    if earlier == 10:
        yield RANGE.at(where, "An agent has at most 10 aliases.", "Remove one.")
    if version is not None:
        yield from check_pattern("version", version, "[1-9][0-9]{0,4}", "Give a version's number.", where)


def _check_team(arguments: AgentArguments) -> Iterator[Finding]:
    if arguments.mode and not arguments.collaborators:
        fix = "Pass collaborators=[Collaborator(...)], or remove agent_collaboration."
        yield COLLABORATION.at(arguments.where, f"This {arguments.mode} has no collaborators.", fix)
    for member in arguments.collaborators:
        yield from check_name("The collaborator's name", member.name, member.where)
        yield from check_alias_arn(member.arn, member.where)
        yield from check_length(f"The instruction for {member.name}", member.instruction, 4000, member.where)
        yield from check_text(f"The instruction for {member.name}", member.instruction, member.where)
    for name, count in Counter(member.name for member in arguments.collaborators).items():
        if count > 1:
            yield COLLABORATION.at(arguments.where, f"Two collaborators are named {name}.", "Give one name=.")


def _check_tools(arguments: AgentArguments) -> Iterator[Finding]:
    yield from check_groups(arguments.groups, ToolLimits(*AGENTS_NAME, 1200, 500, takes_any_parameter=False))
    for group in arguments.groups:
        if group.name in arguments.built_in_groups:
            yield DUPLICATE_TOOL.at(group.where, f"{group.name} is a built-in group.", "Rename it.")
        for tool in group.functions:
            yield from check_joined_name(f"{group.name}__{tool.name}", tool.name, tool.where)
        if group.api:
            yield from check_openapi(group.api)
            yield from check_operation_names(group.name, group.api)


def _quotas(attached: AgentArguments) -> Iterator[Finding]:
    groups = attached.groups
    for things, count, quota in (
        ("action groups", len(groups) + len(attached.built_in_groups), 15),
        ("functions and API operations", sum(len(group.tool_names) for group in groups), 11),
        ("knowledge bases", len(attached.knowledge_bases), 2),
        ("collaborators", len(attached.collaborators), 10),
    ):
        yield from _quota("The agent", things, count, quota, attached.where)
    for function in (function for group in groups for function in group.functions):
        yield from _quota(function.name, "parameters", len(function.properties), 5, function.where)


def _quota(owner: str, things: str, count: int, quota: int, where: Location) -> Iterator[Finding]:
    if count > quota:
        fix = "Use fewer, or have AWS raise the quota and acknowledge this warning."
        yield QUOTA.at(where, f"{owner} has {count} {things}, and the default quota is {quota}.", fix)
