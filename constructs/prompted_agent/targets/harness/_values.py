"""What only a harness is given, as plain values. A text may hold CDK tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from prompted_agent.checks import check_pattern
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef
from prompted_agent.targets._arguments import DEFAULT_TIMEOUT_SECONDS, Arguments
from prompted_agent.targets.harness._features import FileSystem, GitSkill, Hook, JwtAuthorizer, ModelProvider
from prompted_agent.tools import ApiKey, OAuth

# What a harness gets where its code says nothing. An update keeps whatever it omits, so all are deployed.
DEFAULT_IDLE_SECONDS = 900
DEFAULT_MESSAGES_COUNT = 150
DEFAULT_STRATEGIES = ("SEMANTIC", "SUMMARIZATION")  # only SEMANTIC's facts are found from a later session
LONGEST_SESSION_SECONDS = 28_800  # the service's limit, and also the default


@dataclass(frozen=True)
class ServerValues:
    """An MCP server, or a gateway of the user's."""

    name: str
    type: str  # of the harness's tool, or "target" where it is reached through the harness's own gateway
    address: str  # a URL, or a gateway's ARN
    allow: tuple[str, ...]
    where: Location
    headers: Mapping[str, str] = field(default_factory=dict)
    iam: Mapping[str, str] = field(default_factory=dict)
    keys: tuple[ApiKey, ...] = ()
    authorizer_type: str | None = None  # of a gateway, where that is known
    oauth: OAuth | None = None


@dataclass(frozen=True)
class HookValues:
    """A hook, and what the construct has found out about it."""

    given: Hook
    name: str
    kind: str  # lambda, sns or eventBridge
    arn: str
    seconds: float | None
    key_arn: str | None  # of an encrypted topic


@dataclass(frozen=True)
class OwnMemoryValues:
    arn: str
    key_arn: str | None
    settings: Mapping[str, Any]
    where: Location


@dataclass(frozen=True)
class MountValues:
    """Likewise, a file system."""

    given: FileSystem
    kind: str  # sessionStorage, efsAccessPoint or s3FilesAccessPoint
    arn: str | None


@dataclass(frozen=True, kw_only=True)
class HarnessArguments(Arguments):
    max_iterations: int
    max_tokens: int
    timeout_seconds: float | None
    lifetime_seconds: float | None = None
    built_ins: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] = ()
    # "browser" and "code_interpreter" where they are on, each with its ARN if it is the user's own
    sandboxes: Mapping[str, str | None] = field(default_factory=dict)
    servers: tuple[ServerValues, ...] = ()
    git_skills: tuple[GitSkill, ...] = ()
    hooks: tuple[HookValues, ...] = ()
    own_memory: OwnMemoryValues | None = None
    subnets: Sequence[str] | None = None  # None outside a VPC
    security_groups: Sequence[str] = ()
    takes_any_zone: bool = False  # its subnets were chosen without regard to their zones
    environment_variables: Mapping[str, str] = field(default_factory=dict)
    mounts: tuple[MountValues, ...] = ()
    container_uri: str | None = None
    repository: str | None = None  # its name, where the image's address does not show it
    truncation: tuple[str, Mapping[str, Any]]  # the strategy and its settings
    provider: ModelProvider | None = None
    api_format: str | None = None
    authorizer: JwtAuthorizer | None = None
    denies_assume_role: bool
    has_gateway: bool = False

    @property
    def timeout(self) -> float:
        return self.timeout_seconds or DEFAULT_TIMEOUT_SECONDS

    @property
    def has_shell(self) -> bool:
        """Also by a pattern of the allow-list."""
        names = ("shell", "@builtin", "@builtin/shell")
        return "shell" in self.built_ins or any(
            fnmatchcase(name, each) for each in self.allowed_tools for name in names
        )

    def describe_tools(self) -> dict[str, str]:
        others = (*self.built_ins, *self.sandboxes, *(server.name for server in self.servers))
        return super().describe_tools() | dict.fromkeys(others, "")

    @property
    def api_keys(self) -> list[ApiKey]:
        keys = [self.provider and self.provider.api_key, *(skill.api_key for skill in self.git_skills)]
        return [key for key in (*keys, *(key for server in self.servers for key in server.keys)) if key]

    def check_name(self, name: object) -> Iterator[Finding]:
        fix = "Start with a letter, and use at most 40 letters, digits and _. A harness's name has no hyphen."
        return check_pattern("agent_name", name, "[a-zA-Z][a-zA-Z0-9_]{0,39}", fix, self.where, is_name=True)

    def choose_api_format(self, model: ModelRef | None) -> str | None:
        """None where the provider has only one, or its own default."""
        if self.api_format or self.provider:
            return self.api_format
        return "converse_stream" if model is None or model.has_converse else "responses"
