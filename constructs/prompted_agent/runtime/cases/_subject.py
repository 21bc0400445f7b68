"""What cases run against."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import cast

from prompted_agent.runtime.cases._case import PlainCase
from prompted_agent.runtime.cases._judge import Judge
from prompted_agent.runtime.clients import AgentClient
from prompted_agent.runtime.conversation import Caller
from prompted_agent.runtime.prompts import Variants


class Service:
    """What the runner can ask of the service that answers. A deployed one tells nothing."""

    is_local = False

    def list_client_tools(self) -> Collection[str]:
        """Those that it is known to hand to its caller, so that a case can script their results."""
        return ()

    def list_not_run(self) -> list[str]:
        """A sentence for each thing that the folder deploys, and that this service leaves out."""
        return []

    def list_obstacles(self) -> list[str]:
        """Those of them that decide the answer, so that no case can get a verdict."""
        return []

    def list_tool_names(self) -> Mapping[str, str] | None:
        """The own name of each tool that the model is offered, by each spelling. None if not known."""
        return None

    def explain_unsearchable(self, document: str) -> str | None:
        """Why no search can retrieve that document, where it is known that none can."""
        return None

    def explain_unsearched(self, *, has_searched: bool) -> str | None:
        """Which documents the deployed agent could have answered from, and this run could not."""
        return None

    def find_caller(self, case: PlainCase, caller: Caller) -> Caller:
        """The one that the case is put to. Its backend is a `Service` too, if it is not `caller`."""
        return caller

    def watch_attempt(self, case: PlainCase, number: int) -> AbstractContextManager[object]:
        """Entered around each attempt at a case. It is left with an exception where that has no verdict."""
        return nullcontext()

    def make_judge(self, model: str | None) -> Judge | None:
        """A judge on this service's own way to models, if it has one."""
        return None


@dataclass(frozen=True)
class Subject:
    caller: Caller
    service: Service = field(default_factory=Service)
    judge: Judge | None = None
    tool_names: Mapping[str, str] = field(default_factory=dict)  # each tool's own name, by each spelling
    servers: Collection[str] = ()  # the names of a harness's MCP servers
    needs_approval: Collection[str] = ()  # client tools of a harness, which only their functions mark
    client_tools: Collection[str] | None = None  # of a deployed agent. None stands for all of the caller's
    # Says why a name in that case is no tool's, where the agent's tools are known only in part.
    explain_unknown: Callable[[PlainCase, str], str | None] = lambda case, name: None
    variants: Variants = field(default_factory=dict)  # of the folder that the cases are for
    client: AgentClient | None = None  # a user's, which may be a subclass or have a dynamic_prompt
    not_run: Collection[str] = ()  # beside what the service says that it leaves out
    keeps_traces: bool = False  # in its verdicts

    @property
    def is_deployed(self) -> bool:
        return self.caller.backend.is_remote and not self.service.is_local

    def for_case(self, case: PlainCase) -> Subject:
        caller = self.service.find_caller(case, self.caller)
        return (
            self
            if caller is self.caller
            else replace(self, caller=caller, service=cast(Service, caller.backend))
        )

    @classmethod
    def of(cls, client: AgentClient) -> Subject:
        """This is the one place that looks inside a client."""
        backend = client._caller.backend
        return cls(client._caller, backend if isinstance(backend, Service) else Service(), client=client)
