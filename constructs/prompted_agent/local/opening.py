"""Opens the local service that a folder is for, and has it follow the folder's edits. Internal."""

from collections.abc import Sequence
from typing import Any

from prompted_agent.findings import Finding
from prompted_agent.local.plan import Plan, Setup, read_plan
from prompted_agent.local.service import LocalService


def open_service(setup: Setup, boto_session: Any = None, *, of_cases: Sequence[Finding] = ()) -> LocalService:
    """Raises `PromptError` for whatever `check` refuses, and so also for an error in the folder's cases."""
    return _start(read_plan(setup, of_cases), boto_session)


def follow_edits(service: LocalService) -> LocalService:
    """The same service, unless the folder is now for the other. After an error, nothing has changed."""
    plan = read_plan(service.plan.as_asked)
    if plan.spec.target == service.target:
        service.follow(plan)
        service.forget_sources()
        return service
    other = _start(plan, service.boto_session)
    service.close()
    return other


def _start(plan: Plan, boto_session: Any) -> LocalService:
    """Only the service in use is loaded."""
    if plan.spec.target == "harness":
        from prompted_agent.local.harness import HarnessService

        return HarnessService(plan, boto_session)
    from prompted_agent.local.agents import AgentsService, InlineService

    return (InlineService if plan.setup.inline else AgentsService)(plan, boto_session)
