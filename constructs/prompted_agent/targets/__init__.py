"""Each target builds a folder into a frozen spec, and owns its limits and rules. None uses the CDK."""

from prompted_agent.targets._arguments import (
    DEFAULT_MAX_ITERATIONS,
    DEFAULT_MAX_TOKENS,
    DEFAULT_MEMORY_DAYS,
    DEFAULT_TIMEOUT_SECONDS,
    Arguments,
    CollaboratorValues,
    GuardrailValues,
    KnowledgeBaseValues,
    MemoryValues,
)
from prompted_agent.targets._choice import (
    SERVICES,
    STATE_HARNESS,
    UNSTATED,
    build_spec,
    check_recorded_target,
    choose_target,
    read_stated_target,
)
from prompted_agent.targets._plain_prompt import DROPPED
from prompted_agent.targets._spec import (
    TARGETS,
    Abilities,
    Prompts,
    Properties,
    Spec,
    find_target,
    list_words,
)
from prompted_agent.targets._survey import check_folders
from prompted_agent.targets._team_rules import Check, run_team_rules

__all__ = [
    "DEFAULT_MAX_ITERATIONS", "DEFAULT_MAX_TOKENS", "DEFAULT_MEMORY_DAYS", "DEFAULT_TIMEOUT_SECONDS",
    "DROPPED", "SERVICES", "STATE_HARNESS", "TARGETS", "UNSTATED", "Abilities", "Arguments", "Check",
    "CollaboratorValues", "GuardrailValues", "KnowledgeBaseValues", "MemoryValues", "Prompts", "Properties",
    "Spec", "build_spec", "check_folders", "check_recorded_target", "choose_target", "find_target",
    "list_words", "read_stated_target", "run_team_rules",
]  # fmt: skip
