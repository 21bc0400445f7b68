"""What to do on a harness in place of each keyword of `PromptedAgent`."""

from __future__ import annotations

from prompted_agent.cdk._foreign import Advice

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
