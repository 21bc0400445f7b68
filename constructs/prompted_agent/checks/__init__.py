"""The rules that hold for every target."""

from prompted_agent.checks._documents import check_documents
from prompted_agent.checks._files import check_files, check_hidden_characters, check_source
from prompted_agent.checks._ignoring import check_ignored, drop_ignored
from prompted_agent.checks._leftovers import check_comments, check_leftovers
from prompted_agent.checks._limits import (
    AGENTS_NAME,
    MAX_STACK_BYTES,
    NAME,
    RANGE,
    STACK_SIZE,
    check_inference,
    check_length,
    check_name,
    check_pattern,
    check_range,
)
from prompted_agent.checks._losses import (
    SAFETY_DROPPED,
    check_safety_part,
    check_schema_text,
    check_text,
    find_expansions,
)
from prompted_agent.checks._models import NOT_SERVED, check_model, check_sampling, require_model
from prompted_agent.checks._placeholders import MISPLACED, MOST_PER_FILE, check_stray_placeholders
from prompted_agent.checks._tools import (
    DUPLICATE_TOOL,
    ToolLimits,
    check_groups,
    check_hyphens,
    check_joined_name,
)
from prompted_agent.checks._wiring import (
    ARGUMENT,
    CALLER_TIMEOUT,
    COLLABORATION,
    CONNECTION,
    CYCLE,
    DENIAL,
    DEPLOY_TIME_VALUE,
    GUARDRAIL_PINNED,
    HARNESS_ONLY,
    PIN_ACCESS,
    PIN_BYPASSED,
    ROLE_TRUST,
)

__all__ = [
    "AGENTS_NAME", "ARGUMENT", "CALLER_TIMEOUT", "COLLABORATION", "CONNECTION", "CYCLE", "DENIAL",
    "DEPLOY_TIME_VALUE", "DUPLICATE_TOOL", "GUARDRAIL_PINNED", "HARNESS_ONLY", "MAX_STACK_BYTES", "MISPLACED",
    "MOST_PER_FILE", "NAME", "NOT_SERVED", "PIN_ACCESS", "PIN_BYPASSED", "RANGE", "ROLE_TRUST",
    "SAFETY_DROPPED", "STACK_SIZE", "ToolLimits", "check_comments", "check_documents", "check_files",
    "check_groups", "check_hidden_characters", "check_hyphens", "check_ignored", "check_inference",
    "check_joined_name", "check_leftovers", "check_length", "check_model", "check_name", "check_pattern",
    "check_range", "check_safety_part", "check_sampling", "check_schema_text", "check_source",
    "check_stray_placeholders", "check_text", "drop_ignored", "find_expansions", "require_model",
]  # fmt: skip
