"""A harness's tools, and the list that allows them and nothing else."""

from __future__ import annotations

from typing import Any

from aws_cdk.aws_bedrockagentcore import CfnGatewayTarget, CfnHarness, CfnHarnessEndpoint
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cdk import _references as references
from prompted_agent.cdk._callers import Dependencies
from prompted_agent.cdk._checked import CheckedPrompts
from prompted_agent.cdk._features import ClientTools, KnowledgeBase, LambdaTools
from prompted_agent.cdk._gateway import Gateway, input_schema
from prompted_agent.cdk._role import ServiceRole, allow
from prompted_agent.cdk._tool_groups import prepare_function, read_group
from prompted_agent.checks import DUPLICATE, KNOWLEDGE_BASE_KIND
from prompted_agent.findings import Location

# No source says what an empty allow-list means, and an absent one allows the shell.
_NO_TOOLS = "@no_tools"


class HarnessTools:
    def __init__(
        self, scope: Construct, live: CfnHarnessEndpoint, checked: CheckedPrompts, role: ServiceRole
    ) -> None:
        self._scope, self._live, self._checked, self._role = scope, live, checked, role
        self._gateway: Gateway | None = None
        self._tools: dict[str, CfnHarness.HarnessToolProperty] = {}
        self._allowed: set[str] = set()

    def add_built_in(self, *, shell: bool, file_operations: bool, code_interpreter: bool) -> None:
        self._allowed |= {name for name, on in (("shell", shell), ("file_operations", file_operations)) if on}
        if code_interpreter:
            where = self._checked.attached.where
            self._put(
                "code_interpreter", "agentcore_code_interpreter", {"agentCoreCodeInterpreter": {}}, where
            )

    def add(self, tools: LambdaTools | ClientTools, dependencies: Dependencies) -> None:
        checked = self._checked
        group = read_group(tools, checked.facts.reader)
        checked.attached.groups.append(group)
        checked.deployed[f"tools {group.name}"] = [function.description for function in group.functions]
        if isinstance(tools, LambdaTools):
            arn = prepare_function(tools, dependencies)
            self._wait_for(self._use_gateway().add_function(group, arn), group.name, group.where)
            return
        for function in group.functions:
            schema = {
                "description": function.description,
                "inputSchema": input_schema(function, with_enum=True),
            }
            self._put(function.name, "inline_function", {"inlineFunction": schema}, group.where)

    def write_to(self, harness: CfnHarness) -> None:
        harness.tools = [self._tools[name] for name in sorted(self._tools)]
        harness.allowed_tools = sorted(self._allowed) or [_NO_TOOLS]

    def _put(self, name: str, kind: str, configuration: dict[str, Any], where: Location) -> None:
        if name in self._tools and self._tools[name].type != kind:
            self._checked.findings.append(DUPLICATE.at(where, f"Two tools are named {name}.", "Rename one."))
        self._tools[name] = CfnHarness.HarnessToolProperty(type=kind, name=name, config=configuration)
        # Sources disagree on which spelling allows a tool that is not a server, so both are given.
        self._allowed |= {f"@{name}"} if kind == "agentcore_gateway" else {f"@{name}", name}

    def _use_gateway(self) -> Gateway:
        if self._gateway is None:
            self._gateway = Gateway(self._scope, "Gateway", self._checked.stack)
            arn = self._gateway.resource.attr_gateway_arn
            self._role.add(allow(["bedrock-agentcore:InvokeGateway"], [arn]))
            configuration = {"agentCoreGateway": {"gatewayArn": arn, "outboundAuth": {"awsIam": {}}}}
            self._put("gateway", "agentcore_gateway", configuration, self._checked.attached.where)
        return self._gateway

    def _wait_for(self, target: CfnGatewayTarget | None, name: str, where: Location) -> None:
        if target:
            self._live.node.add_dependency(target)
        else:
            self._checked.findings.append(
                DUPLICATE.at(where, f"Two tool groups are named {name}.", "Give one name=.")
            )

    def add_knowledge_base(self, base: KnowledgeBase, number: int) -> None:
        checked = self._checked
        id, arn = references.knowledge_base_names(base, checked.facts)
        checked.findings += references.check_knowledge_base(base, id)
        node = getattr(base.knowledge_base, "node", None)
        configuration = references.l1_property(base.knowledge_base, "knowledgeBaseConfiguration")
        kind = checked.stack.resolve(configuration or {}).get("type")
        if kind != "MANAGED":
            known = isinstance(kind, str)
            message = "A harness can search only a managed knowledge base, and this one "
            message += f"is of type {kind}." if known else "may be of another type."
            fix = "For any other type, give the harness a Lambda tool that calls Retrieve."
            checked.findings.append(KNOWLEDGE_BASE_KIND.at(base._where, message, fix, certain=known))
        name = f"kb-{node.id if node else number if is_token(id) else id}"
        self._wait_for(
            self._use_gateway().add_knowledge_base(name, base.description, id, arn), name, base._where
        )
