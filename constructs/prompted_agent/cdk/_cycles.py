"""Names a dependency cycle between an agent and a function, before CloudFormation would refuse it."""

from __future__ import annotations

from collections.abc import Iterator

from aws_cdk import aws_iam as iam
from constructs import Construct

from prompted_agent.cdk._errors import refuse
from prompted_agent.checks import CYCLE
from prompted_agent.findings import Location


class Dependencies:
    """The functions that an agent calls, and the roles that call it. One in both is a cycle."""

    def __init__(self, construct: Construct) -> None:
        self._construct = construct
        self._called: dict[str, str] = {}  # what each function is, by its role's path
        self._callers: set[str] = set()
        self._collaborators: list[Dependencies] = []
        self._supervisors: list[Dependencies] = []

    def calls(self, function: object, purpose: str, where: Location) -> None:
        if isinstance(function, str):
            return
        from prompted_agent.cdk._layer import owned_function

        if (owned := owned_function(function)) and owned.role:
            self._called[owned.role.node.path] = f"its {purpose} {owned.node.path}"
            self._refuse_cycles(where)

    def delegates_to(self, collaborator: Dependencies) -> None:
        self._collaborators.append(collaborator)
        collaborator._supervisors.append(self)

    def called_by(self, grantee: iam.IGrantable, where: Location) -> None:
        if node := getattr(grantee.grant_principal, "node", None):
            self._callers.add(node.path)
            self._refuse_cycles(where)

    def _routes(self) -> Iterator[tuple[str, str]]:
        yield from self._called.items()
        for other in self._collaborators:
            for role, route in other._routes():
                yield role, f"its collaborator {other._construct.node.path} -> {route}"

    def _refuse_cycles(self, where: Location) -> None:
        for role, route in self._routes():
            if role in self._callers:
                path = self._construct.node.path
                message = f"This is a cycle: {path} -> {route} -> its role {role} -> {path}."
                refuse([CYCLE.at(where, message, "Call the agent from another function, with its own role.")])
        for supervisor in self._supervisors:
            supervisor._refuse_cycles(where)
