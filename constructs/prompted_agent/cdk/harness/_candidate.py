"""The harness's newest version, as its gate needs to know it."""

from __future__ import annotations

from collections.abc import Sequence

from aws_cdk import CfnResource

from prompted_agent.cdk.gate import Candidate, OtherTools
from prompted_agent.cdk.harness._state import HarnessState
from prompted_agent.targets.harness import build_harness_tools, list_gateway_targets


class HarnessCandidate(Candidate):
    state: HarnessState

    def list_other_tools(self, used: Sequence[CfnResource]) -> OtherTools:
        arguments = self.state.arguments
        targets = list_gateway_targets(arguments)
        names = [tool.name for target in targets for tool in target.tools]
        names += (*arguments.built_ins, *arguments.sandboxes, "retrieve_context")
        names += ["Retrieve"] if arguments.knowledge_bases else []
        names += ["skills"] if self.state.spec.folder.listed_skills or arguments.git_skills else []
        has_further_targets = sum(each.cfn_resource_type.endswith("::GatewayTarget") for each in used) > len(
            targets
        )
        unknown = arguments.servers or arguments.built_ins or arguments.allowed_tools or arguments.sandboxes
        count = len(build_harness_tools(arguments, "arn" if arguments.has_gateway else None))
        return OtherTools(names, bool(unknown) or has_further_targets, "tools", count)

    def list_servers(self) -> list[str]:
        return sorted(server.name for server in self.state.servers)

    def list_marked(self) -> list[str]:
        """A harness hands every client tool over alike, so only its caller can ask for approval."""
        return sorted(name for group in self.state.groups if not group.function_arn for name in group.confirm)

    def _list_renamed(self) -> dict[str, str]:
        """Those that were shortened, and each collaborator's `ask`."""
        arguments = self.state.arguments
        names = {group.name: group.tool_names for group in arguments.groups if group.api}
        names |= {member.name: [member.name] for member in arguments.collaborators}
        return {
            f"{target.name_for(self.state.model)}___{tool.name}": own
            for target in list_gateway_targets(arguments)
            for tool, own in zip(target.tools, names.get(target.label, ()), strict=False)
            if tool.name != own
        }
