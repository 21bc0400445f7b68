"""What keeps a gate from working."""

from __future__ import annotations

from collections.abc import Iterator

from prompted_agent.cases.suite import Suite
from prompted_agent.findings import Finding, Location, Rule, has_errors
from prompted_agent.targets import Arguments

GATE = Rule(
    "gate",
    "error",
    "A gate needs cases, an agent that it can call, and a model for its judge. "
    "A warning where it is skipped, or tests less than a case says.",
    "gate.md",
)
SKIP = "prompted-agent:skip-gate"


def check_gate(suite: Suite, arguments: Arguments, where: Location) -> Iterator[Finding]:
    yield from suite.findings
    if not suite.cases and not has_errors(suite.findings):
        yield GATE.at(
            where,
            "The folder has no cases, so the gate would pass everything.",
            "Write cases.yaml in the highest layer.",
        )
    if getattr(arguments, "authorizer", None):
        fix = "Gate a second harness with the same folder and IAM callers, and make this one depend on it."
        yield GATE.at(where, "The harness takes only JWTs, and the gate has no token.", fix)
    remote = {name for group in arguments.groups if group.function_arn for name in group.tool_names}
    for case in suite.cases:
        for name in sorted(remote.intersection(case.results)):
            message = f"The gate cannot script the result of {name}, so it calls the real function."
            yield GATE.at(
                Location(case.file, case.line),
                message,
                "Make sure that the case holds for that too.",
                certain=False,
            )
