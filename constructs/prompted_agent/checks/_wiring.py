"""Rules that the constructs apply to their arguments. They stand here so that listing them needs no CDK."""

from prompted_agent import _evidence
from prompted_agent.findings import Rule

COLLABORATION = Rule(
    "collaboration", "error", "A supervisor needs collaborators, with distinct names.", _evidence.AGENT_SCHEMA
)
CYCLE = Rule(
    "dependency-cycle",
    "error",
    "An agent refers to its tools and its parser, so these cannot also refer to the agent.",
    _evidence.CLOUDFORMATION,
)
DEPLOY_TIME_VALUE = Rule(
    "deploy-time-value",
    "warning",
    "A new value behind a dynamic reference, `{{resolve:...}}`, cannot move `live`, and cannot be escaped "
    "for JSON.",
    _evidence.DEPLOY,
)
GUARDRAIL_PINNED = Rule(
    "guardrail-pinned",
    "warning",
    "A numbered version never changes, so edits to a guardrail in the same app do not reach the agent.",
    _evidence.CONSTRUCTS,
)
PIN_BYPASSED = Rule(
    "pin-bypassed",
    "error",
    "The caller adds the variants, so one that calls a pinned version would add those of the newest.",
    _evidence.CONSTRUCTS,
    is_liftable=True,
)
PIN_ACCESS = Rule(
    "pin-access",
    "error",
    "All versions share one role, so a pinned one stops working once the newest has another model or tools.",
    _evidence.CONSTRUCTS,
    is_liftable=True,
)
HARNESS_ONLY = Rule(
    "harness-only",
    "error",
    "Bedrock Agents has no counterpart of this. Liftable for the skills of agent.toml, and a warning where "
    "the agent works the same without it.",
    "harness.md",
)
DENIAL = Rule(
    "grant-denied",
    "warning",
    "A harness's role is denied `sts:AssumeRole`, and a denial beats any grant.",
    "harness.md",
)
ROLE_TRUST = Rule(
    "role-trust", "warning", "The service can use only a role that trusts it.", _evidence.CONSTRUCTS
)
CONNECTION = Rule(
    "connection",
    "error",
    "`connect` needs a name that is free, and 4 KB of environment. A warning where it cannot add its layer.",
    _evidence.CONSTRUCTS,
)
CALLER_TIMEOUT = Rule(
    "caller-timeout",
    "warning",
    "A function that calls an agent waits for the model and its tools. Lambda's default is 3 seconds.",
    _evidence.CONSTRUCTS,
)
ARGUMENT = Rule(
    "argument-invalid",
    "error",
    "An argument must be one of the kinds that it documents.",
    _evidence.CONSTRUCTS,
)
