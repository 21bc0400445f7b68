"""Reads the keywords that only a harness has into plain values."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aws_cdk import CfnResource, Fn

from prompted_agent._accepted import CredentialProviderLike, OwnMemoryLike
from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._callee import find_callee, find_state, name_collaborator
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import Collaborator, Memory
from prompted_agent.cdk._harness_features import (
    ExistingMemory,
    FileSystem,
    GatewayTools,
    GitSkill,
    Hook,
    JwtAuthorizer,
    ModelProvider,
    Truncation,
)
from prompted_agent.cdk._internals import find_reference, read_l1_properties
from prompted_agent.cdk._reading import read_keywords
from prompted_agent.cdk._references import first_of, is_arn, read_duration, read_list
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.files import drop_empty
from prompted_agent.findings import Location
from prompted_agent.prompts import Folder
from prompted_agent.targets.harness import (
    ApiKeyValues,
    AuthorizerValues,
    GitSkillValues,
    HarnessArguments,
    HelperValues,
    HookValues,
    MountValues,
    OwnMemoryValues,
    ProviderValues,
    ServerValues,
)
from prompted_agent.tools import ApiKey, McpServer, short_name

_HOOK_TARGETS = {
    "lambda": ("function_arn", ":lambda:", "function_ref"),
    "sns": ("topic_arn", ":sns:", "topic_ref"),
    "eventBridge": ("event_bus_arn", ":events:", "event_bus_ref"),
}


def read_harness_keywords(
    given: Mapping[str, Any], facts: StackFacts, where: Location
) -> tuple[Folder, HarnessArguments]:
    """All but the VPC, whose security group the construct has yet to make."""
    skills = read_list("skills", given["skills"], (str, os.PathLike, GitSkill), where)
    own_memory = (
        None if isinstance(given["memory"], Memory | None) else _read_own_memory(given["memory"], where)
    )
    folder, common = read_keywords(
        {**given, "memory": None if own_memory else given["memory"]},
        facts,
        where,
        [os.fspath(skill) for skill in skills if not isinstance(skill, GitSkill)],
    )
    switched_on = [name for name in ("shell", "file_operations") if given[name]]
    image = given["container_uri"]
    return folder, HarnessArguments(
        **vars(common),
        max_iterations=given["max_iterations"],
        max_tokens=given["max_tokens"],
        timeout_seconds=read_duration("timeout", given["timeout"], "seconds", where),
        lifetime_seconds=read_duration("max_lifetime", given["max_lifetime"], "seconds", where),
        built_ins=(*switched_on, *read_list("built_ins", given["built_ins"], str, where)),
        allowed_tools=tuple(read_list("allowed_tools", given["allowed_tools"], str, where)),
        sandboxes={
            name: None
            if given[name] is True
            else read_arn(name, given[name], where, f"{name}_arn", f"attr_{name}_arn")
            for name in ("browser", "code_interpreter")
            if given[name]
        },
        git_skills=tuple(_read_git_skill(skill, facts) for skill in skills if isinstance(skill, GitSkill)),
        hooks=tuple(map(_read_hook, read_list("hooks", given["hooks"], Hook, where))),
        helpers=tuple(
            map(_read_helper, read_list("collaborators", given["collaborators"], Collaborator, where))
        ),
        own_memory=own_memory,
        environment_variables=_read_table("environment_variables", given["environment_variables"], where),
        mounts=tuple(map(_read_mount, read_list("file_systems", given["file_systems"], FileSystem, where))),
        container_uri=None if image is None else read_arn("container_uri", image, where, "image_uri"),
        repository=getattr(getattr(image, "repository", None), "repository_name", None),
        truncation=_read_truncation(
            given["truncation"] or Truncation("sliding_window", messages_count=150), where
        ),
        provider=given["provider"] and _read_provider(given["provider"], facts, where),
        api_format=given["api_format"],
        authorizer=given["authorizer"] and _read_authorizer(given["authorizer"], where),
        denies_assume_role=given["deny_assume_role"],
    )


def read_arn(name: str, given: object, where: Location, *attributes: str) -> str:
    arn = first_of(given, *attributes)
    if not isinstance(arn, str):
        refuse_argument(name, given, "its construct, or its ARN", where)
    return arn


def read_server(entry: McpServer | GatewayTools, facts: StackFacts) -> ServerValues:
    where = entry._where
    allow = tuple(read_list("allow", entry.allow, str, where))
    if isinstance(entry, GatewayTools):
        return _read_gateway(entry, allow)
    if not (isinstance(entry.name, str) and isinstance(entry.url, str)):
        refuse_argument("The server's name or URL", None, "both as text", where)
    headers, keys = {}, []
    for name, value in _read_table("headers", entry.headers, where).items():
        if not isinstance(value, str):
            key = value if isinstance(value, ApiKey) else ApiKey(value)
            keys.append(_read_api_key(key, facts, where))
            value = f"{key.prefix}${{{keys[-1].provider_arn}}}"
        else:
            named = re.findall(r"\$\{(arn:(?:[^{}]|\{Token\[[^}]+\})+)\}", value)
            keys += (_read_api_key(ApiKey(arn), facts, where) for arn in named)
        headers[name] = value
    signing = drop_empty(Service=entry.iam_service, Region=entry.iam_region)
    if signing and not entry.iam_service:
        refuse_argument("iam_service", None, "it, since iam_region is given", where)
    return ServerValues(entry.name, "remote_mcp", entry.url, allow, where, headers, signing, tuple(keys))


def _read_gateway(entry: GatewayTools, allow: tuple[str, ...]) -> ServerValues:
    arn = read_arn("The gateway", entry.gateway, entry._where, "gateway_arn", "attr_gateway_arn")
    node = getattr(entry.gateway, "node", None)
    if not (entry.name or node) and is_token(arn.rpartition("/")[2]):
        refuse_argument("The gateway's name", None, "name=, since its ARN is a token", entry._where)
    name = entry.name or short_name(node.id if node else re.sub(r".*/|-\w{10}$", "", arn), 30)
    resource, _ = find_reference(arn) or (None, "")
    takes_iam = getattr(resource, "authorizer_type", None) != "CUSTOM_JWT"
    return ServerValues(name, "agentcore_gateway", arn, allow, entry._where, takes_iam=takes_iam)


def _read_table(name: str, given: object, where: Location) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        refuse_argument(name, given, "a dict", where)
    return dict(given or {})


def _read_api_key(given: ApiKey | CredentialProviderLike, facts: StackFacts, where: Location) -> ApiKeyValues:
    key = given if isinstance(given, ApiKey) else ApiKey(given)
    arn = read_arn("api_key", key.provider, where, "credential_provider_arn", "attr_credential_provider_arn")
    resource, _ = find_reference(arn) or (None, "")
    properties = read_l1_properties(resource) if isinstance(resource, CfnResource) else {}
    external = properties.get("apiKeySecretConfig")
    secret = key.secret or (
        external.get("secretId") if isinstance(external, dict) else getattr(external, "secret_id", None)
    )
    if secret is None:
        name = properties.get("name") or arn.rpartition("/")[2]
        if name == arn and is_token(arn):
            name = Fn.select(3, Fn.split("/", arn))
        secret = f"bedrock-agentcore-identity!default/apikey/{name}"
    secret = read_arn("secret", secret, where, "secret_arn", "ref")
    is_name = not (is_arn(secret) or TOKEN_MARKER.fullmatch(secret))
    return ApiKeyValues(arn, facts.arn(f"secret:{secret}-*", "secretsmanager") if is_name else secret, where)


def _read_git_skill(skill: GitSkill, facts: StackFacts) -> GitSkillValues:
    key = None if skill.api_key is None else _read_api_key(skill.api_key, facts, skill._where)
    return GitSkillValues(skill.url, skill.path, key, skill.username, skill._where)


def _read_hook(hook: Hook) -> HookValues:
    where, node = hook._where, getattr(hook.target, "node", None)
    kind, arn = _read_hook_target(hook.target, where)
    name = hook.name or short_name(f"{hook.event} {node.id if node else kind}", 64)
    seconds = read_duration("timeout", hook.timeout, "seconds", where)
    return HookValues(hook.event, name, kind, arn, seconds, hook.failure_mode, where)


def _read_hook_target(target: object, where: Location) -> tuple[str, str]:
    """Its kind, and its ARN."""
    for kind, (attribute, service, reference) in _HOOK_TARGETS.items():
        if isinstance(target, str):
            resource, _ = find_reference(target) or (None, "")
            if service in target or hasattr(resource, reference):
                return kind, target
        elif arn := first_of(target, attribute) or first_of(getattr(target, reference, None), attribute):
            return kind, arn
    wanted = "a Lambda function, an SNS topic, an event bus, or an ARN that shows which"
    return refuse_argument("The hook's target", target, wanted, where)


def _read_helper(entry: Collaborator) -> HelperValues:
    attributes = "alias_arn", "endpoint_arn", "attr_agent_alias_arn", "attr_arn"
    arn = read_arn("The collaborator", find_callee(entry), entry._where, *attributes)
    values = HelperValues(
        name_collaborator(entry, arn), arn, entry.instruction, entry._where, entry.relay_conversation_history
    )
    if not (state := find_state(entry)):
        return values
    timeout = state.given.timeout if isinstance(state.given, HarnessArguments) else None
    waits = any(group.confirm or not group.function_arn for group in state.groups)
    return replace(values, timeout_seconds=timeout, has_client_tools=waits)


def _read_own_memory(given: ExistingMemory | OwnMemoryLike, where: Location) -> OwnMemoryValues:
    entry = given if isinstance(given, ExistingMemory) else ExistingMemory(given)
    arn = first_of(entry.memory, "memory_arn", "attr_memory_arn")
    if not isinstance(arn, str):
        refuse_argument("memory", entry.memory, "Memory(...), an AgentCore memory, or its ARN", where)
    resource, _ = find_reference(arn) or (None, "")
    key = getattr(entry.memory, "kms_key", None)
    key_arn = key.key_arn if key else getattr(resource, "encryption_key_arn", None)
    retrieval = {name: dict(each) for name, each in (entry.retrieval_config or {}).items()}
    return OwnMemoryValues(
        arn, key_arn, drop_empty(messagesCount=entry.messages_count, retrievalConfig=retrieval), where
    )


def _read_mount(entry: FileSystem) -> MountValues:
    if entry.access_point is None:
        return MountValues(entry.mount_path, "sessionStorage", None, entry._where)
    arn = read_arn(
        "access_point",
        entry.access_point,
        entry._where,
        "access_point_arn",
        "attr_access_point_arn",
        "attr_arn",
    )
    resource, _ = find_reference(arn) or (None, "")
    is_s3 = ":s3files:" in arn or getattr(resource, "cfn_resource_type", "").startswith("AWS::S3Files")
    return MountValues(
        entry.mount_path, "s3FilesAccessPoint" if is_s3 else "efsAccessPoint", arn, entry._where
    )


def _read_truncation(given: object, where: Location) -> tuple[str, dict[str, Any]]:
    if not isinstance(given, Truncation):
        refuse_argument("truncation", given, 'Truncation("summarization") or the like', where)
    return given.strategy, drop_empty(
        messagesCount=given.messages_count,
        summaryRatio=given.summary_ratio,
        preserveRecentMessages=given.preserve_recent_messages,
        summarizationSystemPrompt=given.summarization_system_prompt,
    )


def _read_provider(given: object, facts: StackFacts, where: Location) -> ProviderValues:
    if not isinstance(given, ModelProvider):
        refuse_argument("provider", given, 'ModelProvider("openai", api_key=...) or the like', where)
    key = None if given.api_key is None else _read_api_key(given.api_key, facts, given._where)
    return ProviderValues(given.name, key, given.api_base, given._where)


def _read_authorizer(given: object, where: Location) -> AuthorizerValues:
    if not isinstance(given, JwtAuthorizer):
        refuse_argument("authorizer", given, "JwtAuthorizer(...)", where)
    lists = {
        "allowedClients": given.clients,
        "allowedAudience": given.audiences,
        "allowedScopes": given.scopes,
    }
    allowed = {name: read_list(name, values, str, given._where) for name, values in lists.items()}
    return AuthorizerValues(
        given.discovery_url, allowed, _read_table("claims", given.claims, where), given._where
    )
