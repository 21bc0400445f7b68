"""Warns of `{{resolve:...}}`, since CloudFormation does not notice when the value behind one changes."""

from __future__ import annotations

from collections.abc import Iterator

from aws_cdk import Stack

from prompted_agent._tokens import TOKEN_MARKER
from prompted_agent.cdk._identities import Identities
from prompted_agent.cdk.agents._json_tokens import has_dynamic_reference
from prompted_agent.checks import DEPLOY_TIME_VALUE
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location
from prompted_agent.targets.agents import AgentSpec

_FIX = "Use a parameter, such as StringParameter.value_for_string_parameter, or acknowledge this warning."


def check_dynamic_references(
    identities: Identities, spec: AgentSpec, stack: Stack, where: Location
) -> Iterator[Finding]:
    if not identities.has_dynamic_reference:
        return
    findings = []
    for name, setting in spec.folder.variables.items():
        for marker in (marker for text in strings_in(setting.value) for marker in TOKEN_MARKER.findall(text)):
            steps = [step for step in spec.enabled_steps if marker in step.template]
            if (steps or marker in spec.instruction) and has_dynamic_reference(stack.resolve(marker)):
                message = f"{name} is a dynamic reference, so a change to its value alone does not move live."
                if any(step.is_json for step in steps):
                    message += " It cannot be escaped for JSON, so it must hold no quote or backslash."
                findings.append(DEPLOY_TIME_VALUE.at(setting.where, message, _FIX))
    message = "The agent depends on a dynamic reference. A change to its value alone does not move live."
    yield from findings or [DEPLOY_TIME_VALUE.at(where, message, _FIX)]
