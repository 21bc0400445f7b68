"""Finds at synthesis the cases that a gate could not run as they are written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prompted_agent._spelling import nearest, suggestion
from prompted_agent.cdk.gate._candidate import Candidate
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.runtime.cases import PlainCase, ToolNames

GATE = Rule(
    "gate",
    "error",
    "A gate needs cases that name the agent's own tools, an agent that it can call, and a model for its "
    "judge. A warning where it is skipped, or cannot wait for something.",
    "gate.md",
)
UNSCRIPTABLE = Rule(
    "gate-script",
    "error",
    "A gate can script the result of a client tool alone. Any other tool would really run. Liftable where "
    "synthesis cannot see the tool.",
    "gate.md",
)


def check_cases(cases: Sequence[PlainCase], candidate: Candidate, names: ToolNames) -> Iterator[Finding]:
    of_client = {
        name for group in candidate.state.groups if not group.function_arn for name in group.tool_names
    }
    own = list(dict.fromkeys(names.known.values()))
    for case in cases:
        if not candidate.takes_attributes and (case.session_attributes or case.prompt_session_attributes):
            fix = "Remove them from this case, or use a variant."
            yield GATE.at(Location(case.file, case.line), "A harness has no session attributes.", fix)
        for name, key, line in case.list_tools():
            where, is_known = Location(case.file, line), names.knows(name)
            if not is_known and (names.is_complete or nearest(names.own(name), own)):
                fix = suggestion(names.own(name), own) if own else "Give the agent that tool."
                message = f"{key} has {name}, and the agent is given no such tool."
                yield GATE.at(where, message, fix, certain=names.is_complete)
            if key == "results" and names.own(name) not in of_client and (is_known or not names.is_complete):
                message = f"{name} is not among the agent's ClientTools, so the gate would run the real one."
                fix = "Give the case only: local, or remove that result."
                yield UNSCRIPTABLE.at(where, message, fix, liftable=not is_known)
        yield from _check_client_calls(case, of_client, names)


def _check_client_calls(case: PlainCase, of_client: set[str], names: ToolNames) -> Iterator[Finding]:
    for turn in case.turns:
        scripted = set(map(names.own, (*case.results, *turn.own_results)))
        expected = {names.own(name): line for _, calls, line in turn.find("calls") for name, _ in calls}
        for name, line in expected.items():
            if name in of_client - scripted:
                message = f"{name} is a client tool, and the gate does not have its function."
                fix = f"Give the case results: {{{name}: ...}}, or only: local."
                yield GATE.at(Location(case.file, line), message, fix)
