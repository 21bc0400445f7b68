"""Reads the keywords that only a harness has into plain values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from aws_cdk import CfnResource, Fn, IResolveContext

from prompted_agent._accepted import CredentialProviderLike, OwnMemoryLike
from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._callee import find_callee, find_state, name_collaborator
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import Collaborator
from prompted_agent.cdk._internals import find_resource, read_l1_properties
from prompted_agent.cdk._later import write_text_later
from prompted_agent.cdk._references import as_arn, first_of, is_arn, read_duration, read_list
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.files import drop_empty
from prompted_agent.findings import Location
from prompted_agent.targets import CollaboratorValues
from prompted_agent.targets.harness import (
    DEFAULT_MESSAGES_COUNT,
    ExistingMemory,
    FileSystem,
    GatewayTools,
    GitSkill,
    HarnessArguments,
    Hook,
    HookValues,
    JwtAuthorizer,
    ModelProvider,
    MountValues,
    OwnMemoryValues,
    ServerValues,
    Truncation,
)
from prompted_agent.tools import ApiKey, McpServer, OAuth, short_name

Value = TypeVar("Value")

# For each kind: the attribute that has its ARN, its service as an ARN spells it, and its L1's reference.
_HOOK_TARGETS = {
    "lambda": ("function_arn", ":lambda:", "function_ref"),
    "sns": ("topic_arn", ":sns:", "topic_ref"),
    "eventBridge": ("event_bus_arn", ":events:", "event_bus_ref"),
}


def read_sandboxes(where: Location, **sandboxes: object) -> dict[str, str | None]:
    """Those that are on. True stands for AWS's own, which needs no ARN."""
    return {
        name: None if given is True else read_arn(name, given, where, f"{name}_arn", f"attr_{name}_arn")
        for name, given in sandboxes.items()
        if given
    }


def read_arn(name: str, given: object, where: Location, *attributes: str) -> str:
    arn = first_of(given, *attributes)
    if not isinstance(arn, str):
        refuse_argument(name, given, "its construct, or its ARN", where)
    return arn


def read_server(entry: McpServer | GatewayTools, facts: StackFacts) -> ServerValues:
    where = entry._where
    allow = tuple(read_list("allow", entry.allow, str, where))
    oauth = None if entry.oauth is None else _read_oauth(entry.oauth, facts, where)
    if isinstance(entry, GatewayTools):
        return replace(_read_gateway(entry, allow), oauth=oauth)
    if not (isinstance(entry.name, str) and isinstance(entry.url, str)):
        refuse_argument("The server's name or URL", None, "both as text", where)
    headers, keys = {}, []
    for name, value in read_table("headers", entry.headers, where).items():
        if not isinstance(value, str):
            key = value if isinstance(value, ApiKey) else ApiKey(value)
            keys.append(_read_api_key(key, facts, where))
            value = f"{key.prefix}${{{keys[-1].provider}}}"
        else:
            named = re.findall(r"\$\{(arn:(?:[^{}]|\{Token\[[^}]+\})+)\}", value)
            keys += (_read_api_key(ApiKey(arn), facts, where) for arn in named)
        headers[name] = value
    signing = drop_empty(Service=entry.iam_service, Region=entry.iam_region)
    if signing and not entry.iam_service:
        refuse_argument("iam_service", None, "it, since iam_region is given", where)
    # A harness itself has no OAuth for an MCP server, and a gateway has.
    kind = "target" if oauth else "remote_mcp"
    return ServerValues(entry.name, kind, entry.url, allow, where, headers, signing, tuple(keys), oauth=oauth)


def _read_gateway(entry: GatewayTools, allow: tuple[str, ...]) -> ServerValues:
    arn = read_arn("The gateway", entry.gateway, entry._where, "gateway_arn", "attr_gateway_arn")
    node = getattr(entry.gateway, "node", None)
    if not (entry.name or node) and is_token(arn.rpartition("/")[2]):
        refuse_argument("The gateway's name", None, "name=, since its ARN is a token", entry._where)
    name = entry.name or short_name(node.id if node else re.sub(r".*/|-\w{10}$", "", arn), 30)
    takes = getattr(find_resource(arn), "authorizer_type", None)
    return ServerValues(name, "agentcore_gateway", arn, allow, entry._where, authorizer_type=takes)


def read_table(name: str, given: Mapping[str, Value] | None, where: Location) -> dict[str, Value]:
    if not isinstance(given, Mapping | None):
        refuse_argument(name, given, "a dict", where)
    return dict(given or {})


def _read_api_key(given: ApiKey | CredentialProviderLike, facts: StackFacts, where: Location) -> ApiKey:
    key = given if isinstance(given, ApiKey) else ApiKey(given)
    arn = read_arn("api_key", key.provider, where, "credential_provider_arn", "attr_credential_provider_arn")
    resource = find_resource(arn)
    if resource and resource.cfn_resource_type.endswith("::OAuth2CredentialProvider"):
        refuse_argument("api_key", key.provider, "an ApiKeyCredentialProvider: this one is for OAuth", where)
    properties = read_l1_properties(resource) if resource else {}
    secret = key.secret or _read_fields(properties.get("apiKeySecretConfig")).get("secretid")
    return key._with(provider=arn, secret=_name_secret(secret, arn, "apikey", facts, where), _where=where)


def _read_oauth(given: OAuth, facts: StackFacts, where: Location) -> OAuth:
    if not isinstance(given, OAuth):
        refuse_argument("oauth", given, "OAuth(provider, scopes=[...])", where)
    where = given._where
    arn = read_arn(
        "The provider", given.provider, where, "credential_provider_arn", "attr_credential_provider_arn"
    )
    if (resource := find_resource(arn)) and resource.cfn_resource_type.endswith("::ApiKeyCredentialProvider"):
        refuse_argument("The provider", given.provider, "an OAuth2CredentialProvider", where)
    # On a provider of this app, that attribute is a table and no ARN.
    secret = given.secret or (
        _find_client_secret(resource) if resource else getattr(given.provider, "client_secret_arn", None)
    )
    return given._with(
        provider=arn,
        secret=_name_secret(secret, arn, "oauth2", facts, where),
        scopes=read_list("scopes", given.scopes, str, where),
        custom_parameters=read_table("custom_parameters", given.custom_parameters, where),
    )


def _find_client_secret(provider: CfnResource) -> object:
    """The external secret in the settings of whichever vendor the provider has."""
    vendors = _read_fields(read_l1_properties(provider).get("oauth2ProviderConfigInput"))
    configs = (_read_fields(settings).get("clientsecretconfig") for settings in vendors.values())
    return next((_read_fields(config).get("secretid") for config in configs if config), None)


def _read_fields(value: object) -> dict[str, Any]:
    """jsii gives a table as a dict or as a struct, so the names are in lower case, without underscores."""
    if not isinstance(value, dict):
        names = (name for name, each in vars(type(value)).items() if isinstance(each, property))
        value = {name: getattr(value, name) for name in names}
    return {name.replace("_", "").lower(): item for name, item in value.items()}


def _name_secret(secret: object, provider_arn: str, kind: str, facts: StackFacts, where: Location) -> str:
    """Its ARN. Where none is given, that of the secret which the service keeps for the provider."""
    if secret is None:
        resource = find_resource(provider_arn)
        name = (resource and read_l1_properties(resource).get("name")) or provider_arn.rpartition("/")[2]
        if name == provider_arn and is_token(provider_arn):
            name = Fn.select(3, Fn.split("/", provider_arn))
        secret = f"bedrock-agentcore-identity!default/{kind}/{name}"
    arn = read_arn("secret", secret, where, "secret_arn", "ref")
    is_name = not (is_arn(arn) or TOKEN_MARKER.fullmatch(arn))
    return facts.arn(f"secret:{arn}-*", "secretsmanager") if is_name else arn


def read_git_skill(skill: GitSkill, facts: StackFacts) -> GitSkill:
    key = None if skill.api_key is None else _read_api_key(skill.api_key, facts, skill._where)
    return skill._with(api_key=key)


def read_hook(hook: Hook, facts: StackFacts) -> HookValues:
    where, node = hook._where, getattr(hook.target, "node", None)
    kind, arn = _read_hook_target(hook.target, where)
    name = hook.name or short_name(f"{hook.event} {node.id if node else kind}", 64)
    seconds = read_duration("timeout", hook.timeout, "seconds", where)
    key_arn = _read_topic_key(hook.target, arn, facts) if kind == "sns" else None
    return HookValues(hook, name, kind, arn, seconds, key_arn)


def _read_topic_key(topic: object, arn: str, facts: StackFacts) -> str | None:
    """None where the key is unknown. A right cannot name a key by its alias."""
    key = getattr(topic, "master_key", None)
    named = key.key_arn if key else getattr(find_resource(arn), "kms_master_key_id", None)
    if not named or "alias/" in named or hasattr(key, "alias_name"):
        return None
    return as_arn(named, facts.arn("key/", "kms"))


def _read_hook_target(target: object, where: Location) -> tuple[str, str]:
    """Its kind, and its ARN."""
    for kind, (attribute, service, reference) in _HOOK_TARGETS.items():
        if isinstance(target, str):
            resource = find_resource(target)
            if service in target or hasattr(resource, reference):
                return kind, target
        elif arn := first_of(target, attribute) or first_of(getattr(target, reference, None), attribute):
            return kind, arn
    wanted = "a Lambda function, an SNS topic, an event bus, or an ARN that shows which"
    return refuse_argument("The hook's target", target, wanted, where)


def read_collaborator(entry: Collaborator) -> CollaboratorValues:
    attributes = "alias_arn", "endpoint_arn", "attr_agent_alias_arn", "attr_arn"
    arn = read_arn("The collaborator", find_callee(entry), entry._where, *attributes)
    values = CollaboratorValues(
        name_collaborator(entry, arn), arn, entry.instruction, entry._where, entry.relay_conversation_history
    )
    if not (state := find_state(entry)):
        return values
    timeout = state.given.timeout if isinstance(state.given, HarnessArguments) else None
    waits = any(group.confirm or not group.function_arn for group in state.groups)
    return replace(values, timeout_seconds=timeout, has_client_tools=waits)


def read_own_memory(given: ExistingMemory | OwnMemoryLike, where: Location) -> OwnMemoryValues:
    entry = given if isinstance(given, ExistingMemory) else ExistingMemory(given)
    arn = first_of(entry.memory, "memory_arn", "attr_memory_arn")
    if not isinstance(arn, str):
        refuse_argument("memory", entry.memory, "Memory(...), an AgentCore memory, or its ARN", where)
    resource = find_resource(arn)
    key = getattr(entry.memory, "kms_key", None)
    key_arn = key.key_arn if key else getattr(resource, "encryption_key_arn", None)
    retrieval = {name: dict(each) for name, each in (entry.retrieval_config or {}).items()}
    return OwnMemoryValues(
        arn, key_arn, drop_empty(messagesCount=entry.messages_count, retrievalConfig=retrieval), where
    )


def read_mount(entry: FileSystem) -> MountValues:
    if entry.access_point is None:
        return MountValues(entry, "sessionStorage", None)
    arn = read_arn(
        "access_point",
        entry.access_point,
        entry._where,
        "access_point_arn",
        "attr_access_point_arn",
        "attr_arn",
    )
    resource = find_resource(arn)
    is_s3 = ":s3files:" in arn or getattr(resource, "cfn_resource_type", "").startswith("AWS::S3Files")
    return MountValues(entry, "s3FilesAccessPoint" if is_s3 else "efsAccessPoint", arn)


def read_truncation(given: Truncation | None, where: Location) -> tuple[str, dict[str, Any]]:
    given = given or Truncation("sliding_window", messages_count=DEFAULT_MESSAGES_COUNT)
    if not isinstance(given, Truncation):
        refuse_argument("truncation", given, 'Truncation("summarization") or the like', where)
    return given.strategy, drop_empty(
        messagesCount=given.messages_count,
        summaryRatio=given.summary_ratio,
        preserveRecentMessages=given.preserve_recent_messages,
        summarizationSystemPrompt=given.summarization_system_prompt,
    )


def read_provider(given: ModelProvider, facts: StackFacts, where: Location) -> ModelProvider:
    if not isinstance(given, ModelProvider):
        refuse_argument("provider", given, 'ModelProvider("openai", api_key=...) or the like', where)
    key = None if given.api_key is None else _read_api_key(given.api_key, facts, given._where)
    return given._with(api_key=key)


def read_authorizer(given: JwtAuthorizer, where: Location) -> JwtAuthorizer:
    if not isinstance(given, JwtAuthorizer):
        refuse_argument("authorizer", given, "JwtAuthorizer(...)", where)
    claims = read_table("claims", given.claims, where)
    for name, wanted in claims.items():
        values = wanted if isinstance(wanted, list | tuple) else [wanted]
        if not values or not all(isinstance(value, str) for value in values):
            refuse_argument(f"The claim {name}", wanted, "text, or a list of texts", given._where)
    return given._with(
        discovery_url=_read_discovery_url(given),
        clients=_read_client_ids("clients", given.clients, given._where),
        audiences=_read_client_ids("audiences", given.audiences, given._where),
        scopes=read_list("scopes", given.scopes, str, given._where),
        claims=claims,
    )


def _read_discovery_url(given: JwtAuthorizer) -> str:
    """A pool's is written at synthesis, since its issuer may be set after the harness is made."""
    pool = given._pool
    if pool is None or not is_token(pool.id):
        return given.discovery_url
    resource = find_resource(pool.id)
    is_defined_here = resource is not None and resource.cfn_resource_type == "AWS::Cognito::UserPool"

    def write(context: IResolveContext) -> str:
        # CloudFormation would split a dynamic reference before it looks the value up.
        if is_defined_here or "{{resolve:" in str(context.resolve(pool.id)):
            return pool.spell_discovery_url(resource)
        return replace(pool, region=Fn.select(0, Fn.split("_", pool.id))).spell_discovery_url(None)

    return write_text_later(write)


def _read_client_ids(name: str, given: Sequence[object], where: Location) -> list[str]:
    ids = []
    for client in read_list(name, given, object, where):
        id = first_of(client, "user_pool_client_id", "attr_client_id")
        if not isinstance(id, str):
            refuse_argument(f"An item of {name}", client, "text, or a user pool's client", where)
        ids.append(id)
    return ids
