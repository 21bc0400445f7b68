"""What to do on Bedrock Agents in place of each keyword of `PromptedHarness`."""

from __future__ import annotations

from prompted_agent.cdk._foreign import Advice

_SWITCH = "Use PromptedHarness, or remove it."
_IN_A_TOOL = "Use PromptedHarness, or do that in a function of LambdaTools."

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
    "environment_variables": Advice("Set them on the tools' functions.", is_needed=False),
    "max_tokens": Advice("Limit each response with inference=Inference(max_tokens=...).", is_needed=False),
    "timeout": Advice("Give AgentClient a timeout.", is_needed=False),
}
