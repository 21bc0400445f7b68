"""What a harness gains after its constructor's arguments are read."""

from __future__ import annotations

from dataclasses import replace

from prompted_agent.cdk._state import ConstructState
from prompted_agent.cdk.harness._gateway import Gateway
from prompted_agent.cdk.harness._l1 import HarnessResource, read_system_prompt
from prompted_agent.cdk.harness._network import Placement
from prompted_agent.cdk.harness._policies import Policies
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets.harness import HarnessArguments, ServerValues


class HarnessState(ConstructState[HarnessArguments]):
    resource: HarnessResource
    placement: Placement | None = None
    gateway: Gateway | None = None
    policies: Policies | None = None
    servers: tuple[ServerValues, ...] = ()

    @property
    def arguments(self) -> HarnessArguments:
        return replace(
            super().arguments,
            servers=self.servers,
            has_gateway=self.gateway is not None,
            subnets=self.placement.subnets if self.placement else None,
            security_groups=self.placement.security_groups if self.placement else (),
            takes_any_zone=self.placement is not None and not self.placement.names_zones,
        )

    def render_prompts(self) -> RenderedPrompts:
        """With the prompt as it was edited. Where that cannot be told, the caller asks the service for it."""
        return RenderedPrompts(read_system_prompt(self.resource) or "", self.spec.folder.variant_texts)
