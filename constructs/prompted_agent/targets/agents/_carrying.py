"""What reaches the model only through a placeholder, and so is lost by a template that lacks it."""

from __future__ import annotations

from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import LLAMA, UNTUNED
from prompted_agent.prompts import Folder
from prompted_agent.targets._spec import Abilities, BuiltStep
from prompted_agent.targets.agents._placeholders import used_in

NOT_CARRIED = Rule(
    "feature-not-carried",
    "error",
    "Memory, tools and collaborators reach the model through placeholders, so a template without one loses "
    "the feature. A warning where the feature only works less well, or the model's placeholder is not known.",
    _evidence.PLACEHOLDERS,
    is_liftable=True,
)
VARIANTS_NOT_CARRIED = Rule(
    "variants-not-carried",
    "error",
    "A variant or a `dynamic_prompt` travels in `$prompt_session_attributes$`, and `$instruction$` says to "
    "follow a variant.",
    _evidence.SESSION_STATE,
    is_liftable=True,
)


def check_added_text(step: BuiltStep, folder: Folder, abilities: Abilities) -> Iterator[Finding]:
    """Attributes that a caller sends by themselves may be meant for tools, so they are not judged."""
    if not (folder.variants or abilities.dynamic_prompt):
        return
    added = "the variants" if folder.variants else "the text of dynamic_prompt"
    needed = {"prompt_session_attributes", *(["instruction"] if folder.variants else [])}
    problems = []
    if not step.enabled:
        problems.append((f"With ORCHESTRATION disabled, the model never gets {added}.", "Enable the step."))
    elif step.content is not None:
        for name in sorted(needed - used_in(step)):
            message = f"This template has no ${name}$, so {added} cannot work."
            problems.append((message, f"Add ${name}$ to its system text."))
    for message, fix in problems:
        slot = ("variants",) if folder.variants else ()
        yield folder.report_loss(VARIANTS_NOT_CARRIED, step.where, message, fix, slot=slot)


def check_carried(step: BuiltStep, folder: Folder, has: Abilities) -> Iterator[Finding]:
    if not step.enabled or step.content is None or has.custom_orchestration:
        return
    family, searches = step.family, bool(has.knowledge_bases or folder.documents)
    is_text = bool(family and family.shape == "text")
    citations = ("knowledge_base_additional_guideline", "knowledge_base_guideline")
    roster = ("agent_collaborators", "multi_agent_collaboration")
    asking = ("ask_user_missing_information", "ask_user_missing_parameters", "ask_user_function")
    # AWS documents the placeholder for memory only for Claude 3 and later, and for Nova.
    is_documented = family not in (None, LLAMA, UNTUNED) and not is_text
    needs = (
        (
            (has.tools or searches) and family and family.tools_in_prompt,
            ("tools", "functions"),
            "call tools",
            True,
        ),
        (has.tools and not is_text, ("agent_scratchpad",), "see what its tools returned", True),
        (has.memory, ("memory_content", "long_term_memory"), "recall its memory", is_documented),
        (has.supervisor, roster, "delegate to its collaborators", is_documented),
        (
            searches and not is_text,
            (*citations, "respond_to_user_knowledge_base_additional_guideline"),
            "cite the knowledge base",
            False,
        ),
        (has.code_interpreter, ("code_interpreter_files",), "see the code interpreter's files", False),
        (folder.has_user_input(has.user_input), asking, "know that it may ask the user", False),
    )
    used = used_in(step)
    for present, carriers, ability, is_certain in needs:
        if present and used.isdisjoint(carriers):
            message = f"The template has no ${carriers[0]}$, so the model cannot {ability}."
            fix = f"Add ${carriers[0]}$, or build the step from parts."
            yield NOT_CARRIED.at(step.where, message, fix, certain=is_certain)
