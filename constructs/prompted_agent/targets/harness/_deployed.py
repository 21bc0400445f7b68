"""Judges a harness's properties as they will be deployed, after any edit through the L1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from prompted_agent.files import walk_values
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.targets.harness._tools import list_patterns

L1_EDIT = Rule(
    "l1-edit",
    "error",
    "A property that is a choice takes one member. Liftable for an edit of the prompt that a connected "
    "function would undo, and a warning for a tool that an edit leaves unusable.",
    "harness.md",
)

# The properties that hold one member of several. A test holds them to botocore's model.
_JWT = "AuthorizerConfiguration.CustomJWTAuthorizer"
UNIONS = f"""AuthorizerConfiguration {_JWT}.CertificateConfigurations {_JWT}.PrivateEndpoint
    {_JWT}.PrivateEndpoint.SelfManagedLatticeResource {_JWT}.PrivateEndpointOverrides.PrivateEndpoint
    {_JWT}.PrivateEndpointOverrides.PrivateEndpoint.SelfManagedLatticeResource
    {_JWT}.CustomClaims.AuthorizingClaimMatchValue.ClaimMatchValue
    Environment Environment.AgentCoreRuntimeEnvironment.FilesystemConfigurations EnvironmentArtifact Hooks
    Hooks.AfterInvocation.Target Hooks.AfterToolCall.Target Hooks.BeforeInvocation.Target
    Hooks.BeforeToolCall.Target Memory Model Skills SystemPrompt Tools.Config
    Tools.Config.AgentCoreGateway.OutboundAuth Tools.Config.RemoteMcp.OutboundAuth Truncation.Config"""


def check_deployed(properties: Mapping[str, Any], lost: Iterable[str], where: Location) -> Iterator[Finding]:
    """`properties` has its keys in lower case. `lost` names tools of the construct that may be gone."""
    unions = {path.lower(): path for path in UNIONS.split()}
    for path, value in walk_values(properties, ()):
        name = unions.get(".".join(part for part in path if isinstance(part, str)))
        if name and isinstance(value, dict) and len(value) > 1:
            fix = "Keep one. add_property_deletion_override removes the member that the construct sets."
            yield L1_EDIT.at(where, f"{name} has {' and '.join(value)}, and takes only one of them.", fix)
    tools, allowed = properties.get("tools"), properties.get("allowedtools")
    named = (
        {tool.get("name"): tool for tool in tools if isinstance(tool, dict)}
        if isinstance(tools, list)
        else {}
    )
    for name in (name for name in lost if name not in named):
        message = f"An edit through cfn_harness takes the place of the tool {name}."
        yield L1_EDIT.at(where, message, "Append to cfn_harness.tools, which keeps both.", certain=False)
    if not (isinstance(allowed, list) and all(isinstance(pattern, str) for pattern in allowed)):
        return
    if tools and not isinstance(tools, list) and allowed == ["@no_tools"]:
        yield L1_EDIT.at(
            where,
            "Tools is known only at deployment, so none is allowed.",
            "Set cfn_harness.allowed_tools.",
            certain=False,
        )
    servers = [pattern.partition("/")[0] for pattern in allowed]
    for name, tool in named.items():
        spellings = list_patterns(name, tool.get("type", "")) if isinstance(name, str) else ["*"]
        if not any(fnmatchcase(spelling, server) for spelling in spellings for server in servers):
            message = f"AllowedTools hides the tool {name or 'that has no name'} from the model."
            yield L1_EDIT.at(
                where, message, "Name it, and add @NAME to cfn_harness.allowed_tools.", certain=False
            )
