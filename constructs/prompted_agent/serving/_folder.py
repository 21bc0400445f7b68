"""A folder that answers the requests of other processes, and is read again for each."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from prompted_agent.findings import Location, PromptError
from prompted_agent.local.model import FLIGHT
from prompted_agent.local.opening import follow_edits, open_service
from prompted_agent.local.plan import Setup
from prompted_agent.local.service import LocalService
from prompted_agent.local.tools import sort_tools
from prompted_agent.runtime import AgentError, ConfigurationError, tool_handler
from prompted_agent.runtime.backends import Flight
from prompted_agent.serving._operations import OPERATIONS, Json, Operation
from prompted_agent.serving._wire import Refusal
from prompted_agent.targets import SERVICES

_WHERE = Location("command line")


class ServedFolder:
    def __init__(self, setup: Setup, tools: Sequence[Any], client_tools: Sequence[Any]) -> None:
        """`tools` run here, as a Lambda function's would. `client_tools` are handed to the caller."""
        handlers = _find_handlers(tools)
        theirs = [function for each in client_tools for function in getattr(each, "functions", [each])]
        for tool in sort_tools(theirs, _WHERE).described:
            if tool.name in handlers:
                raise ConfigurationError(f"{tool.name} is among both --tools and --client-tools. Keep one.")
        offered = sort_tools([*tools, SimpleNamespace(functions=theirs)] if theirs else tools, _WHERE)
        self.service = open_service(replace(setup, tools=offered, handlers=handlers, is_served=True))
        self._lock, self._answering = threading.Lock(), dict[str, Flight]()

    def answer(self, operation: Operation, parameters: Json, flight: Flight) -> Generator[Json, None, None]:
        """The events of one request, until its `flight` is ended. Whatever fails is raised as a `Refusal`."""
        FLIGHT.set(flight)
        session = parameters[operation.session_member]
        try:
            with self._lock:
                service = self._reload_for(operation)
                if session in self._answering and not self._answering[session].is_ended:
                    raise Refusal(operation.busy, "This session is still answering its previous request.")
                self._answering[session] = flight
            try:
                with service.open_stream(dict(parameters)) as events:
                    yield from operation.finish_events(events, parameters)
            finally:
                with self._lock:
                    if self._answering.get(session) is flight:
                        del self._answering[session]
        except AgentError as error:
            raise operation.refuse(error) from None

    def read_prompt(self) -> str:
        """The system prompt of a harness."""
        with self._lock:
            return self._reload_for(OPERATIONS["harness"]).plan.spec.system

    def _reload_for(self, operation: Operation) -> LocalService:
        try:
            self.service = follow_edits(self.service)
        except PromptError as error:
            raise Refusal("ValidationException", f"The folder has an error.\n{error}") from None
        except AgentError as error:
            raise operation.refuse(error) from None
        if (wanted := OPERATIONS[target := self.service.target]) is not operation:
            message = f"This folder runs as {SERVICES[target]}. Call {wanted.name}, or pass --target."
            raise Refusal("ResourceNotFoundException", message)
        return self.service


def _find_handlers(tools: Sequence[Any]) -> dict[str, Callable[[Any, Any], Any]]:
    """The Lambda handler of each tool, by the tool's name."""
    handlers = {}
    for entry in tools:
        own = sort_tools([entry], _WHERE)
        if len(own.functions) < len(own.described):
            raise ConfigurationError("A ToolSpec has no code to run here. Give it with --client-tools.")
        for tool in own.described:
            is_handler = callable(entry) and hasattr(entry, "functions")
            handlers[tool.name] = entry if is_handler else tool_handler(*own.functions)
    return handlers
