"""One validation for a stack, since each costs several round trips to Node."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import jsii
from aws_cdk import Stack
from constructs import IValidation, Node


@jsii.implements(IValidation)
class AgentValidation:
    """An agent's checks. The stack runs them, until they are attached to the agent's own node."""

    def __init__(self, stack: Stack, list_errors: Callable[[], list[str]], find_node: Callable[[], Node]):
        self._list_errors, self._find_node = list_errors, find_node
        self.is_attached = False
        _find_stack_validation(stack).agents.append(self)

    def attach(self) -> None:
        if not self.is_attached:
            self.is_attached = True
            self._find_node().add_validation(self)

    def validate(self) -> list[str]:
        return self._list_errors()


@jsii.implements(IValidation)
class _StackValidation:
    def __init__(self, stack: Stack) -> None:
        self.agents: list[AgentValidation] = []
        stack.node.add_validation(self)

    def validate(self) -> list[str]:
        # The CDK comes to the agents after their stack, and reports each error under the agent's path.
        for agent in self.agents:
            if not agent.is_attached and agent.validate():
                agent.attach()
        return []


_find_stack_validation = cache(_StackValidation)
