"""Makes an agent's role, L1 resource, policy and `live` alias."""

from collections.abc import Sequence
from dataclasses import dataclass

from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgentAlias, CfnAgentProps
from constructs import Construct

from prompted_agent.cdk._in_node import AgentParts
from prompted_agent.cdk._internals import are_roles_customized
from prompted_agent.cdk._role import ServiceRole, Statement, make_principal, make_statements
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.cdk.agents._digest import find_digests
from prompted_agent.targets import Properties

_TRUSTED = "bedrock", "agent/*"


@dataclass(frozen=True)
class AgentOrder:
    scope: Construct
    parent: Construct  # of the scope
    facts: StackFacts
    properties: Properties
    statements: Sequence[Statement]
    around_digest: list[str]  # in the description of an alias that follows edits


def create_resources(order: AgentOrder, role: iam.IRole | None) -> tuple[ServiceRole, AgentParts]:
    """Both ways give the same template. The usual one takes a single round trip to Node."""
    is_usual = role is None and not are_roles_customized(order.parent)
    service_role, parts = _create_at_once(order) if is_usual else _create_in_steps(order, role)
    find_digests(order.facts.stack).add(parts.number)
    return service_role, parts


def _create_at_once(order: AgentOrder) -> tuple[ServiceRole, AgentParts]:
    facts, name = order.facts, order.properties["agent_name"]
    role, policy, parts = find_digests(facts.stack).create_agent(
        order.scope,
        _make_props(order, "" if name is None else name),
        name is not None,
        make_principal(facts, *_TRUSTED),
        make_statements(facts, order.statements),
        order.around_digest,
    )
    service_role = ServiceRole(order.scope, facts, *_TRUSTED, role, order.parent, is_ours=True)
    service_role.adopt(policy, order.statements)
    return service_role, parts


def _create_in_steps(order: AgentOrder, role: iam.IRole | None) -> tuple[ServiceRole, AgentParts]:
    scope, name = order.scope, order.properties["agent_name"]
    name = unique_name(scope, 64, "-") if name is None else name
    service_role = ServiceRole(scope, order.facts, *_TRUSTED, role, order.parent)
    watcher = find_digests(order.facts.stack)
    agent = watcher.create_resource(scope, _make_props(order, name), service_role.role)
    service_role.start(order.statements)
    number, agent_id, digest = watcher.watch(agent, service_role.policy)
    description = digest.join(order.around_digest)
    live = CfnAgentAlias(
        scope, "Alias-live", agent_alias_name="live", agent_id=agent_id, description=description
    )
    return service_role, AgentParts(name, agent, live, number, agent_id, description)


def _make_props(order: AgentOrder, name: str) -> CfnAgentProps:
    properties: Properties = order.properties | {"agent_name": name}
    return CfnAgentProps(**properties)
