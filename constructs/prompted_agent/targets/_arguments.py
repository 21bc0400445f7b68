"""What code gives a construct besides its prompts, as plain values. A text may hold CDK tokens."""

from collections.abc import Iterator
from dataclasses import dataclass

from prompted_agent import _evidence
from prompted_agent.checks import (
    ARGUMENT,
    GUARDRAIL_PINNED,
    check_length,
    check_name,
    check_pattern,
    check_text,
)
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import Folder
from prompted_agent.tools import ToolGroup

STRATEGY_NEEDS = Rule(
    "strategy-needs-search",
    "warning",
    "`docstore` and `self-ask` need something to search.",
    _evidence.LAYERS,
)
DEFAULT_MEMORY_DAYS = 30
# Of a harness, and of a local run on either target.
DEFAULT_MAX_ITERATIONS, DEFAULT_MAX_TOKENS, DEFAULT_TIMEOUT_SECONDS = 20, 32_000, 300


@dataclass(frozen=True)
class GuardrailValues:
    identifier: str
    arn: str
    version: str
    key_arn: str | None
    profile_arn: str | None  # of cross-region inference, in every region
    holds_edits_back: bool  # it is defined in this app, and the version does not follow it

    @property
    def configuration(self) -> dict[str, str]:
        return {"guardrailIdentifier": self.identifier, "guardrailVersion": self.version}


@dataclass(frozen=True)
class KnowledgeBaseValues:
    id: str
    arn: str
    description: str
    where: Location
    name: str | None = None
    construct_id: str | None = None
    type: str | None = None  # such as VECTOR or MANAGED, where that is known


@dataclass(frozen=True)
class CollaboratorValues:
    name: str
    arn: str
    instruction: str
    where: Location
    relays_history: bool = False
    # A harness has to know these two of a collaborator in this app.
    timeout_seconds: float | None = None
    has_client_tools: bool = False


@dataclass(frozen=True)
class MemoryValues:
    days: float
    max_sessions: int | None
    where: Location
    strategies: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Arguments:
    """What every target takes."""

    where: Location
    name: str | None = None  # until the construct has made one
    description: str | None = None
    idle_seconds: float | None = None
    guardrail: GuardrailValues | None = None
    knowledge_bases: tuple[KnowledgeBaseValues, ...] = ()
    memory: MemoryValues | None = None
    key_arn: str | None = None
    key_is_alias: bool = False
    user_input: bool | None = None  # None where code does not say
    code_interpreter: bool = False
    groups: tuple[ToolGroup, ...] = ()
    collaborators: tuple[CollaboratorValues, ...] = ()

    @property
    def has_shell(self) -> bool:
        return False

    def describe_tools(self) -> dict[str, str]:
        """What the model can call, by name, each with its description where that is known."""
        described = {tool.name: tool.description for group in self.groups for tool in group.tools}
        unread = {group.name: "" for group in self.groups if not group.tools}
        team = {member.name: member.instruction for member in self.collaborators}
        return described | unread | team | ({"code_interpreter": ""} if self.code_interpreter else {})

    def check_name(self, name: object) -> Iterator[Finding]:
        return check_name("agent_name", name, self.where)


def check_arguments(
    folder: Folder, strategy: str | None, arguments: Arguments, *, tools_can_retrieve: bool
) -> Iterator[Finding]:
    yield from arguments.check_name(arguments.name)
    yield from check_text("description", arguments.description, arguments.where)
    for lock in folder.locks:
        if arguments.user_input and not folder.has_user_input() and lock.holds(("user_input",)):
            yield lock.refuse(arguments.where, "This changes")
    if arguments.guardrail:
        yield from _check_guardrail(arguments.guardrail, arguments.where)
    for base in arguments.knowledge_bases:
        fix = "Give its 10 letters and digits, its ARN or its construct."
        yield from check_pattern("The knowledge base's id", base.id, "[0-9a-zA-Z]{10}", fix, base.where)
        yield from check_length("The knowledge base's description", base.description or "", 200, base.where)
        yield from check_text("The knowledge base's description", base.description, base.where)
    needs = {"docstore": "a knowledge base", "self-ask": "a search tool or a knowledge base"}
    has_tool = arguments.groups and (tools_can_retrieve or strategy == "self-ask")
    if strategy in needs and not (arguments.knowledge_bases or has_tool):
        message = f"The {strategy} strategy needs {needs[strategy]}, and the agent has none."
        yield STRATEGY_NEEDS.at(folder.settings["strategy",].where, message, "Attach one, or use react.")


def check_key(arguments: Arguments) -> Iterator[Finding]:
    if arguments.key_is_alias or ":alias/" in (arguments.key_arn or ""):
        fix = "Give the key itself: kms.Key.from_lookup finds it by its alias."
        yield ARGUMENT.at(
            arguments.where, "encryption_key is an alias, and the service takes only a key's ARN.", fix
        )


def _check_guardrail(guardrail: GuardrailValues, where: Location) -> Iterator[Finding]:
    pattern = r"(arn:[^:]+:bedrock:[a-z0-9-]+:\d{12}:guardrail/)?[a-z0-9]+"
    yield from check_pattern("guardrail", guardrail.identifier, pattern, "Give its id or its ARN.", where)
    fix = 'Give up to 8 digits, or "DRAFT".'
    yield from check_pattern("guardrail_version", guardrail.version, r"\d{1,8}|DRAFT", fix, where)
    if guardrail.holds_edits_back:
        message = "The guardrail is defined in this app, and edits to it do not reach the pinned version."
        fix = 'Cut a new version with each edit, or leave out guardrail_version to use "DRAFT".'
        yield GUARDRAIL_PINNED.at(where, message, fix)
