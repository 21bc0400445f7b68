"""The service's limits on what code gives a harness."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent._tokens import is_token
from prompted_agent.checks import NOT_SERVED, check_length, check_pattern, check_range, check_text
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.models import ModelRef
from prompted_agent.targets._arguments import check_key
from prompted_agent.targets._plain_prompt import DROPPED
from prompted_agent.targets.harness._features import JwtAuthorizer
from prompted_agent.targets.harness._secrets import check_address, check_secrets
from prompted_agent.targets.harness._values import LONGEST_SESSION_SECONDS, HarnessArguments

UNSUPPORTED = Rule(
    "harness-unsupported",
    "error",
    "A harness cannot do this, and going on without it would remove a tool or a safeguard.",
    _evidence.HARNESS_TOOLS,
)
SETTING = Rule(
    "harness-setting",
    "error",
    "A harness's settings have the service's limits, and must fit together. "
    "A warning where it deploys but is unlikely to work.",
    "The CloudFormation schema of `AWS::BedrockAgentCore::Harness`",
)
OPEN_AUTHORIZER = Rule(
    "jwt-unrestricted",
    "error",
    "Without a restriction, every token of the issuer passes.",
    _evidence.HARNESS_SECURITY,
)
ZONES = Rule(
    "harness-zones",
    "warning",
    "AgentCore works in only some zones of a region, and a subnet in another fails the deployment.",
    "https://docs.aws.amazon.com/bedrock-agentcore/latest/devguide/agentcore-vpc.html",
)

_LONGEST_STREAM_SECONDS = 3600
_STRATEGIES = ("SEMANTIC", "SUMMARIZATION", "USER_PREFERENCE", "EPISODIC")
_EVENTS = ("before_invocation", "before_tool_call", "after_tool_call", "after_invocation")
_FORMATS = {
    None: ("converse_stream", "responses", "chat_completions"),
    "openai": ("responses", "chat_completions"),
    "gemini": (),
    "litellm": (),
}
_TRUNCATION = {
    "sliding_window": ("messagesCount",),
    "summarization": ("summaryRatio", "preserveRecentMessages", "summarizationSystemPrompt"),
    "none": (),
}
_AGENTCORE_ARN = r"arn:[\w-]+:bedrock-agentcore:[a-z0-9-]+:(\d{12}|aws):"


def check_harness_arguments(arguments: HarnessArguments, model: ModelRef | None) -> Iterator[Finding]:
    where = arguments.where
    yield from check_length("description", arguments.description, 256, where)
    lifetime = arguments.lifetime_seconds
    yield from check_range("max_lifetime in seconds", lifetime, 60, LONGEST_SESSION_SECONDS, where)
    longest = lifetime if lifetime and not is_token(lifetime) else LONGEST_SESSION_SECONDS
    yield from check_range("idle_session_ttl in seconds", arguments.idle_seconds, 60, int(longest), where)
    yield from check_range("timeout in seconds", arguments.timeout_seconds, 1, LONGEST_SESSION_SECONDS, where)
    if _LONGEST_STREAM_SECONDS < arguments.timeout <= LONGEST_SESSION_SECONDS:
        message = f"timeout is {arguments.timeout:,g} seconds, and a call's stream is cut after 60 minutes."
        fix = "Give at most an hour, and split longer work into several calls of one session."
        yield SETTING.at(where, message, fix, certain=False)
    yield from check_range("max_iterations", arguments.max_iterations, 1, 2**31 - 1, where)
    yield from check_range("max_tokens", arguments.max_tokens, 1, 2**31 - 1, where)
    for check in (_check_memory, _check_hooks, _check_machine, _check_truncation, _check_authorizer):
        yield from check(arguments)
    yield from _check_provider(arguments, model)
    for key in arguments.api_keys:
        # What was given may be the key itself, so it is not shown.
        if not is_token(str(key.provider)) and not re.fullmatch(
            f"{_AGENTCORE_ARN}token-vault/.+/apikeycredentialprovider/.+", str(key.provider)
        ):
            fix = "Give an ApiKeyCredentialProvider or its ARN: neither the key, nor a secret's ARN."
            yield SETTING.at(key._where, "This ApiKey names no credential provider.", fix)


def check_endpoint(name: str, version: str | None, earlier: int, where: Location) -> Iterator[Finding]:
    fix = "Start with a letter, and use at most 48 letters, digits and _. DEFAULT is the service's own."
    yield from check_pattern(
        "The endpoint's name", name, "(?!DEFAULT$)[a-zA-Z][a-zA-Z0-9_]{0,47}", fix, where
    )
    if version is not None:
        yield from check_pattern("version", version, "[1-9][0-9]{0,4}", "Give a version's number.", where)
    if earlier == 9:
        message = "With DEFAULT, the harness has more than the default quota of 10 endpoints."
        yield SETTING.at(where, message, "Remove one, or have AWS raise the quota.", certain=False)


def check_agentcore_arn(what: str, arn: str, resource: str, where: Location) -> Iterator[Finding]:
    return check_pattern(
        what, arn, f"{_AGENTCORE_ARN}{resource}(-custom)?/.+", "Give its construct, or its ARN.", where
    )


def check_choice(what: str, value: object, allowed: Sequence[str], where: Location) -> Iterator[Finding]:
    if value not in allowed and not is_token(value):
        fix = suggestion(str(value), allowed) if allowed else "Leave it out."
        yield SETTING.at(where, f"{what} is {value!r:.80}.", fix)


def _check_memory(arguments: HarnessArguments) -> Iterator[Finding]:
    if own := arguments.own_memory:
        yield from check_agentcore_arn("memory", own.arn, "memory", own.where)
    if memory := arguments.memory:
        yield from check_key(arguments)
        yield from check_range("The memory's retention in days", memory.days, 3, 365, memory.where)
        for strategy in memory.strategies:
            yield from check_choice("A strategy", strategy, _STRATEGIES, memory.where)
        if set(memory.strategies) == {"SUMMARIZATION"}:
            message = "Summaries are filed by session, so a new session recalls nothing."
            yield SETTING.at(memory.where, message, "Add SEMANTIC.", certain=False)
        if memory.max_sessions is not None:
            message = "A harness chooses for itself what to recall, so max_sessions is left out."
            yield DROPPED.at(memory.where, message, "Remove it.", certain=False)
    elif arguments.key_arn and (arguments.key_is_alias or not arguments.has_gateway):
        message = "A harness uses a key only for its managed memory and its gateway, and cannot use this one."
        yield DROPPED.at(
            arguments.where, message, "Remove encryption_key, or pass memory=Memory().", certain=False
        )


def _check_hooks(arguments: HarnessArguments) -> Iterator[Finding]:
    if len(arguments.hooks) > 20:
        yield SETTING.at(arguments.where, f"There are {len(arguments.hooks)} hooks.", "Keep at most 20.")
    for index, hook in enumerate(arguments.hooks):
        yield from check_choice("The hook's event", hook.given.event, _EVENTS, hook.given._where)
        yield from check_pattern(
            "The hook's name",
            hook.name,
            r"[a-zA-Z0-9_-]{1,64}",
            "Use 1 to 64 letters, digits, - and _.",
            hook.given._where,
        )
        yield from check_range("The hook's timeout in seconds", hook.seconds, 1, 900, hook.given._where)
        yield from check_choice(
            "failure_mode", hook.given.failure_mode or "deny", ("allow", "deny"), hook.given._where
        )
        if any(hook.name == earlier.name for earlier in arguments.hooks[:index]):
            yield SETTING.at(hook.given._where, f"Two hooks are named {hook.name}.", "Give one name=.")
        if hook.kind != "lambda" and (hook.seconds or hook.given.failure_mode):
            message = "The harness does not wait for a topic or a bus, so this hook cannot time out or deny."
            yield SETTING.at(
                hook.given._where, message, "Give a Lambda function, or remove timeout and failure_mode."
            )


def _check_machine(arguments: HarnessArguments) -> Iterator[Finding]:
    where, variables = arguments.where, arguments.environment_variables
    for what, ids in (("subnets", arguments.subnets), ("security groups", arguments.security_groups)):
        if arguments.subnets is not None and not 1 <= len(ids or ()) <= 16:
            yield SETTING.at(where, f"The harness has {len(ids or ())} {what}.", "Give it 1 to 16.")
    if arguments.takes_any_zone:
        message = (
            "The harness gets subnets in any zone of the VPC, and AgentCore works in only some: in "
            "us-east-1, use1-az1, use1-az2 and use1-az4. Its network interfaces can also hold the security "
            "group for 8 hours after it is deleted."
        )
        fix = (
            "Find your account's names for those zones with `aws ec2 describe-availability-zones`, "
            "and pass vpc_subnets=SubnetSelection(availability_zones=[...])."
        )
        yield ZONES.at(where, message, fix)
    if len(variables) > 50:
        yield SETTING.at(where, f"There are {len(variables)} environment variables.", "Keep at most 50.")
    for name, value in variables.items():
        yield from check_length(f"The environment variable {name}", value or None, 5000, where)
    yield from check_text("An environment variable", dict(variables), where)
    yield from check_secrets(
        "environment variable", variables, "Pass a secret's ARN, and grant the harness the read.", where
    )
    if arguments.container_uri:
        pattern = r"(\d{12}\.dkr\.ecr\.[a-z0-9-]+\.amazonaws\.com(\.cn)?|public\.ecr\.aws)/\S+"
        yield from check_pattern(
            "container_uri", arguments.container_uri, pattern, "Give an image in ECR.", where
        )
    for index, mount in enumerate(arguments.mounts):
        yield from check_pattern(
            "mount_path",
            mount.given.mount_path,
            r"/mnt/[a-zA-Z0-9._-]+/?",
            "Give one level under /mnt.",
            mount.given._where,
        )
        earlier = arguments.mounts[:index]
        if any(mount.given.mount_path.rstrip("/") == each.given.mount_path.rstrip("/") for each in earlier):
            yield SETTING.at(
                mount.given._where, f"{mount.given.mount_path} is mounted twice.", "Give each its own path."
            )
        if sum(each.kind == mount.kind for each in earlier) == (2 if mount.arn else 1):
            yield SETTING.at(
                mount.given._where,
                "This is one too many of its kind.",
                "Keep one session storage, and two each of EFS and S3 Files.",
            )
        if mount.arn and arguments.subnets is None:
            yield SETTING.at(
                mount.given._where, "An access point can be mounted only in a VPC.", "Pass vpc=."
            )


def _check_truncation(arguments: HarnessArguments) -> Iterator[Finding]:
    (strategy, settings), where = arguments.truncation, arguments.where
    yield from check_choice("The truncation's strategy", strategy, list(_TRUNCATION), where)
    for name in settings.keys() - _TRUNCATION.get(strategy, settings):
        yield SETTING.at(where, f"The strategy {strategy} has no setting {name}.", "Remove it.")
    yield from check_range("messages_count", settings.get("messagesCount"), 1, 2**31 - 1, where)
    if not 0 < (ratio := settings.get("summaryRatio", 1)) <= 1 and not is_token(ratio):
        yield SETTING.at(where, f"summary_ratio is {ratio}.", "Give a share above 0, and at most 1.")
    yield from check_text("summarization_system_prompt", settings.get("summarizationSystemPrompt"), where)


def _check_authorizer(arguments: HarnessArguments) -> Iterator[Finding]:
    if authorizer := arguments.authorizer:
        fix = "Give the address that ends in /.well-known/openid-configuration."
        pattern = r".+/\.well-known/openid-configuration"
        yield from check_pattern("discovery_url", authorizer.discovery_url, pattern, fix, authorizer._where)
        yield from _check_claims(authorizer)
        if not (authorizer.clients or authorizer.audiences or authorizer.scopes or authorizer.claims):
            fix = "Pass clients=, audiences=, scopes= or claims=."
            yield OPEN_AUTHORIZER.at(
                authorizer._where, "Any token of this issuer could call the harness.", fix
            )


def _check_claims(authorizer: JwtAuthorizer) -> Iterator[Finding]:
    where = authorizer._where
    for scope in authorizer.scopes:
        fix = "Give each scope by itself, in ASCII, with no space, quote or backslash."
        yield from check_pattern("A scope", scope, r"[!#-\[\]-~]{1,255}", fix, where)
    for name, wanted in (authorizer.claims or {}).items():
        fix = "Use 1 to 255 letters, digits and _ . / :"
        yield from check_pattern("A claim's name", name, "[A-Za-z0-9_./:-]{1,255}", fix, where)
        for value in [wanted] if isinstance(wanted, str) else wanted:
            fix = "Match a value of 1 to 255 letters, digits and _ . -"
            yield from check_pattern(f"The claim {name}", value, "[A-Za-z0-9_.-]{1,255}", fix, where)


def _check_provider(arguments: HarnessArguments, model: ModelRef | None) -> Iterator[Finding]:
    provider, where = arguments.provider, arguments.where
    if arguments.api_format:
        yield from check_choice(
            "api_format", arguments.api_format, _FORMATS.get(provider.name if provider else None, ()), where
        )
    api_format = arguments.choose_api_format(model)
    if api_format == "converse_stream" and model and not model.has_converse:
        yield NOT_SERVED.at(where, f"Converse does not serve {model.id}.", "Leave api_format out.")
    if api_format in ("responses", "chat_completions") and model and model.is_profile:
        message = f"The format {api_format} goes to an endpoint that takes no inference profile."
        yield NOT_SERVED.at(where, message, "Leave api_format out, or give the bare id.", certain=False)
    if arguments.guardrail and api_format != "converse_stream":
        message = (
            "A guardrail is applied only by Bedrock's Converse, which this model or format does not use."
        )
        yield UNSUPPORTED.at(where, message, "Choose a model, or an inference profile, that Converse serves.")
    if provider is None:
        return
    yield from check_choice("The provider", provider.name, ("openai", "gemini", "litellm"), provider._where)
    if provider.name in ("openai", "gemini") and not provider.api_key:
        yield SETTING.at(provider._where, f"{provider.name} needs a key.", "Pass api_key=ApiKey(provider).")
    if isinstance(provider.api_base, str):
        fix = "Give it as api_key=."
        yield from check_address(
            provider.api_base, fix, provider._where, gets_a_key=provider.api_key is not None
        )
    if provider.name == "gemini" and provider.api_base:
        yield SETTING.at(provider._where, "gemini has no api_base.", 'Remove it, or use "litellm".')
    if provider.name == "litellm" and model and "/" not in model.text and not is_token(model.text):
        yield SETTING.at(
            provider._where, f"The model is {model.text}.", "For litellm, write it as provider/model."
        )
