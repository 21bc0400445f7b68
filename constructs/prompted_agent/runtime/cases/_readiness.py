"""Finds out, before anything is sent, whether a case could fail and can be run as it is written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prompted_agent.runtime.cases._case import Expectation, PlainCase
from prompted_agent.runtime.cases._subject import Subject
from prompted_agent.runtime.cases._tool_names import ToolNames
from prompted_agent.runtime.prompts import context_values

_Objection = tuple[int, str]  # a line, and why there can be no verdict


def list_objections(case: PlainCase, subject: Subject, names: ToolNames) -> Iterator[_Objection]:
    if obstacles := subject.service.list_obstacles():
        yield case.line, f"{' '.join(obstacles)} That decides the answer, so test the deployed agent."
    yield from _check_names(case, subject, names)
    yield from _check_scripts(case, subject, names)
    if subject.caller.backend.is_remote:
        for message in list_unsent_variants(case, subject):
            yield case.line, f"{message} Give it the folder as prompts=."
    for _, documents, line in (each for turn in case.turns for each in turn.find("sources")):
        yield from (
            (line, reason) for reason in map(subject.service.explain_unsearchable, documents) if reason
        )


def list_unsent_variants(case: PlainCase, subject: Subject) -> Iterator[str]:
    wanted, sent = subject.variants, subject.caller.prompts.variants
    for key, value in context_values(wanted, case.context).items():
        if value in wanted[key] and value not in sent.get(key, ()):
            yield f"The context selects the variant {key}={value}, which this client does not have."


def _check_names(case: PlainCase, subject: Subject, names: ToolNames) -> Iterator[_Objection]:
    """A tool that is not there is never called, whatever the prompt says."""
    offered = ", ".join(dict.fromkeys(names.known.values()))
    for name, key, line in (each for each in case.list_tools() if not names.knows(each[0])):
        if names.is_complete:
            fix = f"It has: {offered}." if offered else "Name its module in tools."
            yield line, f"{key} has {name}, and the model is offered no such tool. {fix}"
        elif key == "never_calls" and (reason := subject.explain_unknown(case, name)):
            yield line, f"never_calls has {name}, {reason}"
    if names.is_complete and not offered and all(_holds_with_no_tools(turn.expects) for turn in case.turns):
        yield case.line, "The model is offered no tool, so calls: [] cannot fail. Name a module in tools."


def _holds_with_no_tools(expects: Sequence[Expectation]) -> bool:
    return all(
        any(map(_holds_with_no_tools, wanted)) if kind == "any_of" else kind == "calls"
        for kind, wanted, _ in expects
    )


def _check_scripts(case: PlainCase, subject: Subject, names: ToolNames) -> Iterator[_Objection]:
    """Only a tool that the caller runs can be scripted. Any other would really run."""
    if not (subject.is_deployed or subject.service.is_local):
        return  # a ScriptedAgent runs nothing
    own = subject.caller.toolbox.tools if subject.client_tools is None else subject.client_tools
    scriptable = {names.own(name) for name in (*own, *subject.service.list_client_tools())}
    for name, key, line in case.list_tools():
        if key != "results" or names.own(name) in scriptable:
            continue
        if subject.service.is_local:
            yield line, f"results has {name}, which the service runs by itself. Remove it from results."
        else:
            told = (
                "give the client its function in tools="
                if subject.client
                else "name it as --tools MODULE:NAME"
            )
            yield (
                line,
                f"results has {name}, which is not known to be a client tool, so the real one might run. "
                f"The case was not sent. If it is one, {told}. If not, give the case only: local.",
            )
