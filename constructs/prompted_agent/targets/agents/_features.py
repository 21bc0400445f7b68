"""Rules that need both the prompts and what is attached to the agent."""

from collections.abc import Iterator, Mapping

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import NOVA
from prompted_agent.prompts import KNOWLEDGE_BASE, MEMORY, ORCHESTRATION, ROUTING, Folder
from prompted_agent.targets._spec import BuiltStep
from prompted_agent.targets.agents._arguments import AgentArguments
from prompted_agent.targets.agents._placeholders import used_in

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
    "With one knowledge base, default prompts, no tools and no user input, the instruction is ignored. "
    "Nova is the exception.",
    _evidence.CREATE_AGENT,
)
STEP_UNUSED = Rule(
    "step-unused", "warning", "A step runs only when its feature is attached and in use.", _evidence.CONFIGURE
)


def check_features(
    folder: Folder, steps: Mapping[str, BuiltStep], attached: AgentArguments
) -> Iterator[Finding]:
    step = steps.get(ORCHESTRATION)
    if step and step.enabled and step.content is not None and not attached.orchestrator_arn:
        yield from _features(step, attached)
    yield from _parser(steps, attached)
    yield from _unused(folder, steps, attached)


def check_variants(step: BuiltStep) -> Iterator[Finding]:
    if not step.enabled:
        message = "With ORCHESTRATION disabled, the variants never reach the model."
        yield VARIANTS_NOT_CARRIED.at(step.where, message, "Enable the step, or remove variants/.")
    elif step.content is not None:
        for name in sorted({"prompt_session_attributes", "instruction"} - used_in(step)):
            message = f"The folder has variants, which cannot work while this template has no ${name}$."
            yield VARIANTS_NOT_CARRIED.at(step.where, message, f"Add ${name}$ to its system text.")


def _features(step: BuiltStep, attached: AgentArguments) -> Iterator[Finding]:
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


def _parser(steps: Mapping[str, BuiltStep], attached: AgentArguments) -> Iterator[Finding]:
    parsed = [step for step in steps.values() if step.custom_parser]
    if attached.parser_arn and not parsed:
        fix = "Set custom_parser = true for a step, or remove parser=."
        yield PARSER.at(attached.where, "The agent has a parser function, and no step uses it.", fix)
    if not attached.parser_arn:
        for step in parsed:
            message = f"{step.name} has custom_parser, and the agent has no parser function."
            yield PARSER.at(
                step.settings["custom_parser"].where, message, "Pass parser=, or remove the setting."
            )


def _unused(folder: Folder, steps: Mapping[str, BuiltStep], attached: AgentArguments) -> Iterator[Finding]:
    needs = {
        KNOWLEDGE_BASE: (attached.knowledge_bases, "the agent has no knowledge base"),
        MEMORY: (attached.memory, "the agent has no memory"),
        ROUTING: (attached.mode == "SUPERVISOR_ROUTER", 'agent_collaboration is not "SUPERVISOR_ROUTER"'),
        ORCHESTRATION: (not attached.orchestrator_arn, "a custom orchestration takes its place"),
    }
    for step in steps.values():
        present, reason = needs.get(step.name, (True, ""))
        if step.enabled and not present:
            yield STEP_UNUSED.at(
                step.where, f"{step.name} never runs: {reason}.", "Change that, or remove the step."
            )
    acts = attached.groups or attached.code_interpreter or attached.collaborators
    step_off = steps.get(ORCHESTRATION)
    if step_off and not step_off.enabled and (acts or attached.knowledge_bases):
        message = "With ORCHESTRATION disabled, no tool, knowledge base or collaborator is used."
        yield STEP_UNUSED.at(step_off.where, message, "Enable the step, or detach them.")
    has_more = acts or steps or attached.user_input or attached.orchestrator_arn
    # Nova's traces show the search made first, and then a call that has the instruction.
    is_nova = folder.model is not None and folder.model.family is NOVA
    if len(attached.knowledge_bases) == 1 and not (has_more or is_nova):
        message = (
            "The service ignores the instruction of an agent that has one knowledge base and nothing else."
        )
        fix = 'Set user_input = true, or strategy = "docstore", in agent.toml.'
        yield INSTRUCTION_IGNORED.at(
            folder.instruction.start if folder.instruction else folder.where, message, fix
        )
