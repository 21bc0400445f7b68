"""What an agent shares with its aliases."""

from __future__ import annotations

from dataclasses import replace

from prompted_agent.cdk._state import ConstructState
from prompted_agent.checks import drop_ignored
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets.agents import AgentArguments, AgentSpec


class AgentState(ConstructState[AgentArguments]):
    spec: AgentSpec

    def render_prompts(self) -> RenderedPrompts:
        """A connected function cannot see the template, so it is told if a dynamic_prompt would be lost."""
        with_text = replace(self.spec, abilities=replace(self.spec.abilities, dynamic_prompt=True))
        is_lost = (
            drop_ignored(with_text.check_added_text(), self.spec.folder) and not self.given.orchestrator_arn
        )
        return RenderedPrompts("", self.spec.folder.variant_texts, takes_added_text=not is_lost)
