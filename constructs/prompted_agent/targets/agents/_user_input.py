"""An agent with one knowledge base and nothing else ignores its instruction, unless it may ask the user."""

from __future__ import annotations

from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import NOVA
from prompted_agent.prompts import Folder
from prompted_agent.targets._spec import Abilities

INSTRUCTION_IGNORED = Rule(
    "instruction-ignored",
    "error",
    "With one knowledge base, default prompts, no tools and no user input, the instruction is ignored, "
    "except on Nova. So `user_input` is switched on for such an agent, unless you have switched it off.",
    _evidence.CREATE_AGENT,
    is_liftable=True,
)
_SETTING = ("user_input",)


def may_ask_user(folder: Folder, has: Abilities) -> bool:
    if folder.has_user_input(has.user_input):
        return True
    is_off = has.user_input is False or _SETTING in folder.settings
    return _only_searches(folder, has) and not (is_off or any(lock.holds(_SETTING) for lock in folder.locks))


def check_user_input(folder: Folder, has: Abilities) -> Iterator[Finding]:
    if _only_searches(folder, has) and not may_ask_user(folder, has):
        where = folder.instruction.start if folder.instruction else folder.where
        where = folder.settings[_SETTING].where if _SETTING in folder.settings else where
        message = (
            "With user_input off, the service ignores the instruction of an agent that has one knowledge "
            "base and nothing else."
        )
        fix = 'Leave user_input out, or set strategy = "docstore" in agent.toml.'
        yield folder.report_loss(INSTRUCTION_IGNORED, where, message, fix, slot=("instruction",))


def _only_searches(folder: Folder, has: Abilities) -> bool:
    has_more = folder.steps or has.tools or has.code_interpreter or has.supervisor or has.custom_orchestration
    # Nova's traces show the search made first, and then a call that has the instruction.
    is_nova = folder.model is not None and folder.model.family is NOVA
    return has.knowledge_bases + len(folder.documents) == 1 and not (has_more or is_nova)
