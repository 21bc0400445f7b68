"""Says what to do with a keyword that only the other construct has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from prompted_agent._call_site import call_site
from prompted_agent.cdk._errors import refuse
from prompted_agent.findings import Rule, has_errors

Constructor = TypeVar("Constructor", bound=Callable[..., None])


class Advice(NamedTuple):
    fix: str
    is_needed: bool = True  # going on without it would lose a tool, a safeguard or a behaviour


_SWITCH = "Use PromptedHarness, or remove it."
_IN_A_TOOL = "Use PromptedHarness, or do that in a function of LambdaTools."

# What to do on Bedrock Agents in place of each keyword of `PromptedHarness`.
HARNESS_KEYWORDS = {
    **dict.fromkeys(("shell", "file_operations", "browser", "built_ins", "file_systems"), Advice(_IN_A_TOOL)),
    **dict.fromkeys(
        ("vpc", "vpc_subnets", "security_groups"),
        Advice("An agent runs outside any VPC. Put its tools' functions in yours."),
    ),
    **dict.fromkeys(("container_uri", "provider", "api_format", "allowed_tools"), Advice(_SWITCH)),
    **dict.fromkeys(
        ("max_iterations", "max_lifetime", "truncation", "log_retention", "deny_assume_role"),
        Advice("Remove it: an agent has no such setting.", is_needed=False),
    ),
    "skills": Advice("Use PromptedHarness, or move the skills' text to a part."),
    "hooks": Advice("Use PromptedHarness, or screen with a guardrail and inside the tools."),
    "authorizer": Advice("An agent takes only IAM callers. Check the token in your back end."),
    "policy_engine": Advice("Use PromptedHarness, or decide inside the tools."),
    "environment_variables": Advice("Set them on the tools' functions.", is_needed=False),
    "max_tokens": Advice("Limit each response with inference=Inference(max_tokens=...).", is_needed=False),
    "timeout": Advice("Give AgentClient a timeout.", is_needed=False),
}
# What to do on a harness in place of each keyword of `PromptedAgent`.
AGENT_KEYWORDS = {
    "parser": Advice("A harness has no parser. Rework the answer in the caller, and remove parser=."),
    "custom_orchestration": Advice(
        "A harness runs its own loop. Steer it with the prompt and hooks=, or stay on PromptedAgent."
    ),
    "agent_collaboration": Advice(
        "Remove it: collaborators are tools here, and the model chooses among them.", is_needed=False
    ),
    "skip_resource_in_use_check_on_delete": Advice(
        "Remove it, and delete endpoints that were made elsewhere before the harness.", is_needed=False
    ),
    "test_alias_tags": Advice(
        "Remove it: a harness has no test alias. Tags.of(harness) tags the rest.", is_needed=False
    ),
}


def explain_keywords(rule: Rule, advice: Mapping[str, Advice]) -> Callable[[Constructor], Constructor]:
    """For a constructor. Its signature stays, so a type checker still refuses these keywords."""

    def decorate(constructor: Constructor) -> Constructor:
        @wraps(constructor)
        def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
            findings = []
            for name, (fix, is_needed) in advice.items():
                if keywords.pop(name, None) not in (None, False, [], {}, ()):
                    message = f"{name} belongs to the other service."
                    findings.append(rule.at(call_site(self), message, fix, certain=is_needed))
            if has_errors(findings):
                refuse(findings)
            constructor(self, *arguments, **keywords)
            self._state.report(*findings)

        return cast(Constructor, construct)

    return decorate
