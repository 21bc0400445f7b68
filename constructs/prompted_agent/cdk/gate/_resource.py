"""The gate's function and its custom resource."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jsii
from aws_cdk import CustomResource, Duration, IAnyProducer, IResolveContext, Lazy
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cases.suite import read_suite
from prompted_agent.cdk._features import Gate
from prompted_agent.cdk._function import OwnFunction
from prompted_agent.cdk._internals import read_l1_properties
from prompted_agent.cdk._layer import read_runtime_files
from prompted_agent.cdk._references import read_duration, read_model
from prompted_agent.cdk._role import ServiceRole, Statement, allow, model_statements
from prompted_agent.cdk._state import ConstructState
from prompted_agent.cdk.gate._fingerprint import digest_values, write_later
from prompted_agent.checks import check_model, check_range
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Location, Rule, has_errors
from prompted_agent.models import look_up
from prompted_agent.runtime.cases import write_cases
from prompted_agent.targets import Spec

GATE = Rule(
    "gate",
    "error",
    "A gate needs cases, an agent that it can call, and a model for its judge. "
    "A warning where it is skipped, or tests less than a case says.",
    "gate.md",
)
_SKIP = "prompted-agent:skip-gate"
_INDEX = b"""\
from pathlib import Path

from prompted_agent.runtime.gate import serve_gate


def handler(event, context):
    serve_gate(Path(__file__).with_name("cases.json").read_bytes(), event, context)
"""
_DEFAULT_SECONDS, _MOST_SECONDS = 600, 840
_MARGIN = 30  # seconds that the function has beyond the cases' own


class Candidate(NamedTuple):
    """The edit that waits to go live."""

    arn: str
    version: str  # changes with the agent
    rights: Sequence[Statement]  # that calling it takes
    agent_id: str | None = None  # where a draft has to be prepared first


class GateResource(Construct):
    def __init__(
        self, scope: Construct, gate: Gate, candidate: Candidate, state: ConstructState[Any]
    ) -> None:
        super().__init__(scope, "Gate")
        self._where, self._facts, self._state, spec = gate._where, state.facts, state, state.spec
        self._suite = read_suite(spec.folder, self._facts.reader)
        seconds = read_duration("timeout", gate.timeout, "seconds", gate._where) or _DEFAULT_SECONDS
        self._findings = list(
            check_range("The gate's timeout in seconds", seconds, 1, _MOST_SECONDS, gate._where)
        )
        # Paths are made relative, so that the asset is the same on every machine.
        cases = write_cases(replace(case, file=_shorten(case.file)) for case in self._suite.cases).encode()
        files = read_runtime_files([] if candidate.agent_id else ["bedrock-agentcore"])
        limit = (_MOST_SECONDS if is_token(seconds) else min(seconds, _MOST_SECONDS)) + _MARGIN
        self._function = OwnFunction(
            self, "Runner", files | {"index.py": _INDEX, "cases.json": cases}, limit, keeps_log=True
        )
        # A repeat after a crash would run the cases again.
        self._function.function.configure_async_invoke(retry_attempts=0)
        for right in (
            allow(["cloudformation:DescribeStacks"], [self._facts.stack.stack_id]),
            *candidate.rights,
        ):
            self._function.grant(right)
        # The cases run again whenever one of these changes.
        properties = drop_empty(
            Candidate=candidate.arn,
            Version=candidate.version,
            AgentId=candidate.agent_id,
            Cases=hashlib.sha256(cases).hexdigest()[:32],
            Tools=write_later(self._digest_tools),
            Variants=spec.folder.variant_texts,
            System=write_later(self._read_system_prompt) if spec.folder.variants else None,
            ToolNames=Lazy.uncached_any(_ToolNames(state)),
            JudgeModel=self._choose_judge(gate, spec),
            Skip=self._read_skip(),
        )
        self.resource = CustomResource(
            self,
            "Cases",
            resource_type="Custom::PromptedAgentGate",
            service_token=self._function.function.function_arn,
            service_timeout=Duration.seconds(limit + _MARGIN),
            properties=properties,
        )
        self.resource.node.add_dependency(self._function.function.node.find_child("EventInvokeConfig"))

    def check(self) -> Iterator[Finding]:
        yield from self._findings
        yield from self._suite.findings
        if not self._suite.cases and not has_errors(self._suite.findings):
            message = "The folder has no cases, so the gate would pass everything."
            yield GATE.at(self._where, message, "Write cases.yaml in the highest layer.")
        if getattr(self._state.given, "authorizer", None):
            fix = (
                "Gate a second harness with the same folder and IAM callers, and make this one depend on it."
            )
            yield GATE.at(self._where, "The harness takes only JWTs, and the gate has no token.", fix)
        remote = {name for group in self._state.groups if group.function_arn for name in group.tool_names}
        for case in self._suite.cases:
            for name in sorted(remote.intersection(case.results)):
                message = f"The gate cannot script the result of {name}, so it calls the real function."
                fix = "Make sure that the case holds for that too."
                yield GATE.at(Location(case.file, case.line), message, fix, certain=False)

    def _digest_tools(self) -> str:
        return digest_values(
            (read_l1_properties(each), each.stack) for each in self._state.list_tool_resources()
        )

    def _read_system_prompt(self) -> str:
        return self._state.render_prompts().system

    def _read_skip(self) -> str | None:
        if str(self.node.try_get_context(_SKIP)).lower() not in ("true", "1", "yes"):
            return None
        message = f"{_SKIP} is set, so this goes live untested."
        self._findings.append(GATE.at(self._where, message, "Deploy again without it.", certain=False))
        return "true"

    def _choose_judge(self, gate: Gate, spec: Spec) -> str | None:
        if not any(case.is_judged for case in self._suite.cases):
            return None
        model = spec.folder.model
        if gate.judge_model is not None:
            model = look_up(*read_model(gate.judge_model, self._where))
        if model is None or model.kind == "provided" or not model.has_converse:
            message = "A case has a judge, and Bedrock's Converse does not serve this model."
            self._findings.append(GATE.at(self._where, message, "Pass Gate(judge_model=...)."))
            return None
        if gate.judge_model is not None:
            self._findings += check_model(model, self._where, self._facts.known_region)
        ServiceRole(self, self._facts, "lambda", "*", self._function.role).create_main_policy(
            model_statements(model, self._facts, describe=False), self._function.function
        )
        return model.text


@jsii.implements(IAnyProducer)
class _ToolNames:
    """A case names a tool as its author does, whatever the service calls it."""

    def __init__(self, state: ConstructState[Any]) -> None:
        self._state = state

    def produce(self, context: IResolveContext) -> dict[str, str] | None:
        operations = (each for group in self._state.groups if group.api for each in group.api.operations)
        return {f"{each.verb.upper()} {each.path}": each.name for each in operations} or None


def _shorten(file: str) -> str:
    path = Path(file)
    if not path.is_absolute():
        return path.as_posix()
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else path.name
