"""Rules that need both the prompts and what is attached to the agent."""

from collections.abc import Iterator, Mapping

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import KNOWLEDGE_BASE, MEMORY, ORCHESTRATION, ROUTING
from prompted_agent.targets._spec import BuiltStep
from prompted_agent.targets.agents._arguments import AgentArguments

PARSER = Rule(
    "parser-mismatch",
    "error",
    "A custom parser needs both its function and a step that uses it.",
    _evidence.PARSER,
)
STEP_UNUSED = Rule(
    "step-unused", "warning", "A step runs only when its feature is attached and in use.", _evidence.CONFIGURE
)


def check_features(steps: Mapping[str, BuiltStep], attached: AgentArguments) -> Iterator[Finding]:
    yield from _parser(steps, attached)
    yield from _unused(steps, attached)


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


def _unused(steps: Mapping[str, BuiltStep], attached: AgentArguments) -> Iterator[Finding]:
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
