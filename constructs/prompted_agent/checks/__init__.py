"""Turns a plan and facts about the agent into findings: one module per family of rules. Internal."""

from prompted_agent.checks._attachments import Attachments
from prompted_agent.checks._harness import DROPPED, KNOWLEDGE_BASE_KIND
from prompted_agent.checks._limits import (
    MAX_STACK_BYTES,
    NAME,
    RANGE,
    STACK_SIZE,
    check_length,
    check_name,
    check_pattern,
    check_range,
)
from prompted_agent.checks._losses import check_text, expansions
from prompted_agent.checks._models import require_model
from prompted_agent.checks._run import run_checks
from prompted_agent.checks._tools import DUPLICATE
from prompted_agent.checks._wiring import (
    ARGUMENT,
    COLLABORATION,
    CONNECTION,
    CYCLE,
    DEPLOY_TIME_VALUE,
    GUARDRAIL_PINNED,
)

__all__ = [
    "ARGUMENT", "COLLABORATION", "CONNECTION", "CYCLE", "DEPLOY_TIME_VALUE", "DROPPED", "DUPLICATE",
    "GUARDRAIL_PINNED", "KNOWLEDGE_BASE_KIND", "MAX_STACK_BYTES", "NAME", "RANGE", "STACK_SIZE",
    "Attachments", "check_length", "check_name", "check_pattern", "check_range", "check_text", "expansions",
    "require_model", "run_checks",
]  # fmt: skip
