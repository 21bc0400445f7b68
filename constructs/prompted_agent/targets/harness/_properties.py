"""A spec and its arguments as the properties of `CfnHarness`, in the CDK's spelling."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from prompted_agent._tokens import is_token
from prompted_agent.files import drop_empty
from prompted_agent.runtime.inference import IN_HARNESS
from prompted_agent.targets._spec import Properties
from prompted_agent.targets.harness._features import JwtAuthorizer
from prompted_agent.targets.harness._skills import build_skills
from prompted_agent.targets.harness._spec import HarnessSpec
from prompted_agent.targets.harness._values import (
    DEFAULT_IDLE_SECONDS,
    DEFAULT_STRATEGIES,
    LONGEST_SESSION_SECONDS,
    HarnessArguments,
    HookValues,
)

_MODEL_BLOCKS = {
    "openai": "openAiModelConfig",
    "gemini": "geminiModelConfig",
    "litellm": "liteLlmModelConfig",
}


def build_harness_properties(
    spec: HarnessSpec, arguments: HarnessArguments, uploaded: Mapping[str, str]
) -> Properties:
    """All but the role and the tools. `uploaded` has the S3 address of each skill of the folder.

    An update keeps whatever it omits, so every limit and list is always given. The image and the
    authorizer have no value that says none, so `diff` warns when one is taken away.
    """
    strategy, settings = arguments.truncation
    truncation = drop_empty(**{_to_camel_case(strategy): dict(settings)})
    return {
        "harness_name": arguments.name,
        "model": _build_model(spec, arguments),
        "system_prompt": [{"text": spec.system}],
        "memory": _build_memory(arguments),
        "max_iterations": arguments.max_iterations,
        "max_tokens": arguments.max_tokens,
        "timeout_seconds": arguments.timeout,
        "truncation": drop_empty(
            strategy=strategy, config=truncation if strategy in ("sliding_window", "summarization") else None
        ),
        "environment": {"agentCoreRuntimeEnvironment": _build_environment(arguments)},
        "skills": build_skills(spec.folder, arguments, uploaded),
        "hooks": list(map(_build_hook, arguments.hooks)),
        "environment_variables": {
            name: str(value) for name, value in arguments.environment_variables.items()
        },
    } | drop_empty(
        environment_artifact=arguments.container_uri
        and {"containerConfiguration": {"containerUri": arguments.container_uri}},
        authorizer_configuration=arguments.authorizer and _build_authorizer(arguments.authorizer),
    )


def _build_model(spec: HarnessSpec, arguments: HarnessArguments) -> Properties:
    provider, guardrail = arguments.provider, arguments.guardrail
    api_format = arguments.choose_api_format(spec.folder.model)
    extra = spec.request_fields
    if api_format == "converse_stream":
        # The loop blanks a blocked message only when the reply has the guardrail's trace.
        guard = guardrail and guardrail.configuration | {"trace": "enabled"}
        extra = drop_empty(guardrailConfig=guard, additionalModelRequestFields=extra)
    configuration = drop_empty(
        modelId=spec.prompts.model,
        apiFormat=api_format,
        **{
            theirs: spec.inference.get(ours)
            for ours, theirs in IN_HARNESS.items()
            if ours not in spec.lacking
        },
        additionalParams=extra,
    )
    if provider is None:
        return {"bedrockModelConfig": configuration}
    # A key that is missing, or is no provider's ARN, is reported at validation and never written.
    key = provider.api_key.provider if provider.api_key else None
    if key is None and provider.name != "litellm":
        key = "missing"
    block = _MODEL_BLOCKS.get(provider.name, "liteLlmModelConfig")
    return {block: configuration | drop_empty(apiKeyArn=key, apiBase=provider.api_base)}


def _build_memory(arguments: HarnessArguments) -> Properties:
    if own := arguments.own_memory:
        return {"agentCoreMemoryConfiguration": {"arn": own.arn, **own.settings}}
    if arguments.memory is None:
        return {"disabled": {}}  # left unset, the service would create one, and bill for it
    managed = drop_empty(
        strategies=list(dict.fromkeys(arguments.memory.strategies or DEFAULT_STRATEGIES)),
        eventExpiryDuration=arguments.memory.days,
        encryptionKeyArn=arguments.key_arn,
    )
    return {"managedMemoryConfiguration": managed}


def _build_environment(arguments: HarnessArguments) -> Properties:
    lifetime = arguments.lifetime_seconds or LONGEST_SESSION_SECONDS
    usual_idle = DEFAULT_IDLE_SECONDS if is_token(lifetime) else min(DEFAULT_IDLE_SECONDS, lifetime)
    idle = arguments.idle_seconds or usual_idle
    network: Properties = {"networkMode": "PUBLIC"}
    if arguments.subnets is not None:
        places = {"subnets": list(arguments.subnets), "securityGroups": list(arguments.security_groups)}
        network = {"networkMode": "VPC", "networkModeConfig": places}
    return {
        "lifecycleConfiguration": {"idleRuntimeSessionTimeout": idle, "maxLifetime": lifetime},
        "networkConfiguration": network,
        "filesystemConfigurations": [
            {mount.kind: drop_empty(mountPath=mount.given.mount_path, accessPointArn=mount.arn)}
            for mount in arguments.mounts
        ],
    }


def _build_hook(hook: HookValues) -> Properties:
    target = drop_empty(arn=hook.arn, timeoutSeconds=hook.seconds, failureMode=hook.given.failure_mode)
    return {_to_camel_case(hook.given.event): {"name": hook.name, "target": {hook.kind: target}}}


def _build_authorizer(authorizer: JwtAuthorizer) -> Properties:
    described = drop_empty(
        discoveryUrl=authorizer.discovery_url,
        customClaims=[_build_claim(*each) for each in (authorizer.claims or {}).items()],
        allowedClients=authorizer.clients,
        allowedAudience=authorizer.audiences,
        allowedScopes=authorizer.scopes,
    )
    return {"customJwtAuthorizer": described}


def _build_claim(name: str, wanted: str | Sequence[str]) -> Properties:
    is_one = isinstance(wanted, str)
    value = {"matchValueString": wanted} if is_one else {"matchValueStringList": list(wanted)}
    match = {"claimMatchOperator": "EQUALS" if is_one else "CONTAINS_ANY", "claimMatchValue": value}
    return {
        "inboundTokenClaimName": name,
        "inboundTokenClaimValueType": "STRING" if is_one else "STRING_ARRAY",
        "authorizingClaimMatchValue": match,
    }


def _to_camel_case(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), str(name))
