"""Rules that need both the prompts and what is attached to the agent."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from prompted_agent import _evidence
from prompted_agent.checks._placeholders import used_in
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import KNOWLEDGE_BASE, MEMORY, ORCHESTRATION, ROUTING, Plan, StepPlan
from prompted_agent.tools import ToolGroup

NOT_CARRIED = Rule(
    "feature-not-carried",
    "warning",
    "A feature reaches the model through a placeholder, so a template without it loses the feature.",
    _evidence.PLACEHOLDERS,
)
VARIANTS_NOT_CARRIED = Rule(
    "variants-not-carried",
    "error",
    "A variant travels in `$prompt_session_attributes$`, and `$instruction$` says to follow it.",
    _evidence.SESSION_STATE,
)
PARSER = Rule(
    "parser-mismatch",
    "error",
    "A custom parser needs both its function and a step that uses it.",
    _evidence.PARSER,
)
INSTRUCTION_IGNORED = Rule(
    "instruction-ignored",
    "warning",
    "With one knowledge base, default prompts, no tools and no user input, the instruction is ignored.",
    _evidence.CREATE_AGENT,
)
STEP_UNUSED = Rule(
    "step-unused", "warning", "A step runs only when its feature is attached and in use.", _evidence.CONFIGURE
)
STRATEGY_NEEDS = Rule(
    "strategy-needs-search",
    "warning",
    "`docstore` and `self-ask` need something to search.",
    _evidence.LAYERS,
)
QUOTA = Rule(
    "quota",
    "warning",
    "By default an agent has 15 enabled action groups, 11 APIs, 5 parameters a function, 2 knowledge bases "
    "and 10 collaborators. AWS can raise these.",
    _evidence.QUOTAS,
)


@dataclass
class Attachments:
    """What code attached to the agent. The command line has none of this."""

    where: Location
    groups: list[ToolGroup] = field(default_factory=list)
    knowledge_bases: int = 0
    collaborators: int = 0
    guardrail: bool = False
    memory: bool = False
    code_interpreter: bool = False
    user_input: bool = False
    parser: bool = False
    router: bool = False
    custom_orchestration: bool = False


def check(plan: Plan, attached: Attachments | None) -> Iterator[Finding]:
    step = plan.steps.get(ORCHESTRATION)
    if plan.target == "agent" and plan.variants and step:
        yield from _variants(step)
    if attached is None:
        return
    searchable = attached.knowledge_bases or (plan.strategy == "self-ask" and attached.groups)
    # A harness reaches most knowledge bases through a tool.
    if plan.strategy in ("docstore", "self-ask") and not (
        searchable or (plan.target != "agent" and attached.groups)
    ):
        needed = "a knowledge base" if plan.strategy == "docstore" else "a search tool or a knowledge base"
        message = f"The {plan.strategy} strategy needs {needed}, and the agent has none."
        yield STRATEGY_NEEDS.at(plan.settings["strategy",].where, message, "Attach one, or use react.")
    if plan.target == "agent":
        if step and step.enabled and step.content is not None and not attached.custom_orchestration:
            yield from _features(step, attached)
        yield from _parser(plan, attached)
        yield from _unused(plan, attached)
        yield from _quotas(attached)


def _variants(step: StepPlan) -> Iterator[Finding]:
    if not step.enabled:
        message = "With ORCHESTRATION disabled, the variants never reach the model."
        yield VARIANTS_NOT_CARRIED.at(step.where, message, "Enable the step, or remove variants/.")
    elif step.content is not None:
        for name in sorted({"prompt_session_attributes", "instruction"} - used_in(step)):
            message = f"The folder has variants, which cannot work while this template has no ${name}$."
            yield VARIANTS_NOT_CARRIED.at(step.where, message, f"Add ${name}$ to its system text.")


def _features(step: StepPlan, attached: Attachments) -> Iterator[Finding]:
    family = step.family
    is_text = bool(family and family.shape == "text")
    callable_ = bool(attached.groups or attached.knowledge_bases)
    citations = ("knowledge_base_additional_guideline", "knowledge_base_guideline")
    roster = ("agent_collaborators", "multi_agent_collaboration")
    asking = ("ask_user_missing_information", "ask_user_missing_parameters", "ask_user_function")
    needs = (
        (callable_ and family and family.tools_in_prompt, ("tools", "functions"), "call tools"),
        (attached.groups and not is_text, ("agent_scratchpad",), "see what its tools returned"),
        (
            attached.knowledge_bases and not is_text,
            (*citations, "respond_to_user_knowledge_base_additional_guideline"),
            "cite the knowledge base",
        ),
        (attached.memory, ("memory_content", "long_term_memory"), "recall its memory"),
        (attached.code_interpreter, ("code_interpreter_files",), "see the code interpreter's files"),
        (attached.collaborators, roster, "delegate to its collaborators"),
        (attached.user_input, asking, "know that it may ask the user"),
    )
    used = used_in(step)
    for present, carriers, ability in needs:
        if present and used.isdisjoint(carriers):
            message = f"The template has no ${carriers[0]}$, so the model cannot {ability}."
            yield NOT_CARRIED.at(step.where, message, f"Add ${carriers[0]}$, or build the step from parts.")


def _parser(plan: Plan, attached: Attachments) -> Iterator[Finding]:
    parsed = [step for step in plan.steps.values() if step.custom_parser]
    if attached.parser and not parsed:
        fix = "Set custom_parser = true for a step, or remove parser=."
        yield PARSER.at(attached.where, "The agent has a parser function, and no step uses it.", fix)
    for step in () if attached.parser else parsed:
        message = f"{step.name} has custom_parser, and the agent has no parser function."
        yield PARSER.at(step.settings["custom_parser"].where, message, "Pass parser=, or remove the setting.")


def _unused(plan: Plan, attached: Attachments) -> Iterator[Finding]:
    needs = {
        KNOWLEDGE_BASE: (attached.knowledge_bases, "the agent has no knowledge base"),
        MEMORY: (attached.memory, "the agent has no memory"),
        ROUTING: (attached.router, 'agent_collaboration is not "SUPERVISOR_ROUTER"'),
        ORCHESTRATION: (not attached.custom_orchestration, "a custom orchestration takes its place"),
    }
    for step in plan.enabled_steps:
        present, reason = needs.get(step.name, (True, ""))
        if not present:
            yield STEP_UNUSED.at(
                step.where, f"{step.name} never runs: {reason}.", "Change that, or remove the step."
            )
    acts = attached.groups or attached.code_interpreter or attached.collaborators
    step_off = plan.steps.get(ORCHESTRATION)
    if step_off and not step_off.enabled and (acts or attached.knowledge_bases):
        message = "With ORCHESTRATION disabled, no tool, knowledge base or collaborator is used."
        yield STEP_UNUSED.at(step_off.where, message, "Enable the step, or detach them.")
    if attached.knowledge_bases == 1 and not (
        acts or plan.steps or attached.user_input or attached.custom_orchestration
    ):
        message = (
            "The service ignores the instruction of an agent that has one knowledge base and nothing else."
        )
        fix = 'Pass user_input=True, or set strategy = "docstore" in agent.toml.'
        yield INSTRUCTION_IGNORED.at(plan.instruction.start if plan.instruction else plan.where, message, fix)


def _quotas(attached: Attachments) -> Iterator[Finding]:
    groups = attached.groups
    for things, count, quota in (
        ("action groups", len(groups) + attached.user_input + attached.code_interpreter, 15),
        ("functions and API operations", sum(len(group.tool_names) for group in groups), 11),
        ("knowledge bases", attached.knowledge_bases, 2),
        ("collaborators", attached.collaborators, 10),
    ):
        yield from _quota("The agent", things, count, quota, attached.where)
    for function in (function for group in groups for function in group.functions):
        yield from _quota(function.name, "parameters", len(function.parameters), 5, function.where)


def _quota(owner: str, things: str, count: int, quota: int, where: Location) -> Iterator[Finding]:
    if count > quota:
        fix = "Use fewer, or have AWS raise the quota and acknowledge this warning."
        yield QUOTA.at(where, f"{owner} has {count} {things}, and the default quota is {quota}.", fix)
