"""Values that only CloudFormation will know, and that therefore cannot move `live`."""

from __future__ import annotations

from collections.abc import Iterator

from aws_cdk import Stack

from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._identities import Identities, trace_identities
from prompted_agent.checks import DEPLOY_TIME_VALUE
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location
from prompted_agent.targets.agents import AgentArguments, AgentSpec

# Their values never hold a quote or a backslash, so they are safe inside JSON.
_PSEUDO = ("AWS::AccountId", "AWS::Partition", "AWS::Region", "AWS::StackName", "AWS::URLSuffix")
_FIX = "Edit a prompt together with it, or acknowledge this warning."


def check_what_cannot_move_live(
    identities: Identities, spec: AgentSpec, arguments: AgentArguments, stack: Stack
) -> Iterator[Finding]:
    explained: set[str] = set()
    for name, (value, where) in spec.folder.variables.items():
        for marker in (marker for text in strings_in(value) for marker in TOKEN_MARKER.findall(text)):
            steps = [step for step in spec.enabled_steps if marker in step.template]
            if steps or marker in spec.instruction:
                unknown = trace_identities(marker, stack).unknown
                explained.update(unknown)
                in_json = any(step.is_json for step in steps)
                yield from _check_variable(
                    name, where, bool(unknown), in_json and _may_break_json(stack.resolve(marker))
                )
    # The guardrail's version stands in the alias's description itself.
    if arguments.guardrail and is_token(arguments.guardrail.version):
        explained.update(trace_identities(arguments.guardrail.version, stack).unknown)
    if unknown := [each for each in identities.unknown if each not in explained]:
        message = f"The agent depends on {' and '.join(unknown)}. A change there alone does not move live."
        yield DEPLOY_TIME_VALUE.at(arguments.where, message, _FIX)


def _check_variable(name: str, where: Location, is_unknown: bool, is_unescaped: bool) -> Iterator[Finding]:
    message = f"{name} is known only at deployment"
    message += ", so a change to it alone does not move live." if is_unknown else "."
    if is_unescaped:
        message += " It cannot be escaped for JSON, so it must hold no quote or backslash."
    if is_unknown or is_unescaped:
        yield DEPLOY_TIME_VALUE.at(
            where, message, _FIX if is_unknown else "Make sure of that, and acknowledge this warning."
        )


def _may_break_json(resolved: object) -> bool:
    if isinstance(resolved, str):
        return "{{resolve:" in resolved
    return not (isinstance(resolved, dict) and resolved.get("Ref") in _PSEUDO)
