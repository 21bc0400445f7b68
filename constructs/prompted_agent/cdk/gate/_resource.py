"""The gate's function and its custom resource."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import cast

from aws_cdk import CfnResource, CustomResource, Duration, IResolveContext
from constructs import Construct

from prompted_agent._tokens import EXPANDED, is_token
from prompted_agent.cases.suite import read_suite
from prompted_agent.cdk._errors import refuse
from prompted_agent.cdk._features import Gate
from prompted_agent.cdk._function import OwnFunction
from prompted_agent.cdk._internals import RecordsOverrides
from prompted_agent.cdk._later import write_later
from prompted_agent.cdk._layer import read_runtime_files
from prompted_agent.cdk._references import is_arn, read_duration, read_function_arn, read_list, read_model
from prompted_agent.cdk._role import ServiceRole, allow, model_statements
from prompted_agent.cdk.gate._candidate import Candidate
from prompted_agent.cdk.gate._cases import GATE, check_cases
from prompted_agent.cdk.gate._reach import Reach
from prompted_agent.checks import check_model, check_range
from prompted_agent.cloudformation import GATE as GATE_TYPE
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, has_errors
from prompted_agent.models import look_up
from prompted_agent.runtime.cases import write_cases
from prompted_agent.runtime.prompts import Variants
from prompted_agent.targets import Spec

_SKIP = "prompted-agent:skip-gate"
_INDEX = b"""\
from pathlib import Path

from prompted_agent.runtime.gate import serve_gate


def handler(event, context):
    here = Path(__file__).parent
    serve_gate((here / "cases.json").read_bytes(), event, context, (here / "variants.json").read_bytes())
"""
_DEFAULT_SECONDS, _MOST_SECONDS = 600, 840
_MARGIN = 30  # seconds that the function has beyond the cases' own


class GateResource(Construct):
    _reach: Reach | None

    def __init__(self, scope: Construct, gate: Gate, candidate: Candidate) -> None:
        super().__init__(scope, "Gate")
        self._candidate, state = candidate, candidate.state
        self._where, self._facts, self._state, spec = gate._where, state.facts, state, state.spec
        further = read_list("cases", gate.cases, (str, os.PathLike, Traversable), gate._where)
        self._suite = read_suite(spec.folder, self._facts.reader, further, gate._where)
        self._cases = [case for case in self._suite.cases if not case.explain_skipping(is_deployed=True)]
        self._agent, self._reach = cast(RecordsOverrides, scope.node.default_child), None
        seconds = read_duration("timeout", gate.timeout, "seconds", gate._where) or _DEFAULT_SECONDS
        self._findings = list(
            check_range("The gate's timeout in seconds", seconds, 1, _MOST_SECONDS, gate._where)
        )
        # Paths are made relative, so that the asset is the same on every machine.
        cases = write_cases(replace(case, file=_shorten(case.file)) for case in self._suite.cases).encode()
        fixed, deploy_time = _split_variants(spec.folder.variant_texts)
        own = {"index.py": _INDEX, "cases.json": cases, "variants.json": json.dumps(fixed).encode()}
        files = read_runtime_files(candidate.services)
        limit = (_MOST_SECONDS if is_token(seconds) else min(seconds, _MOST_SECONDS)) + _MARGIN
        self._function = OwnFunction(self, "Runner", files | own, limit, keeps_log=True)
        # A repeat after a crash would run the cases again.
        self._function.function.configure_async_invoke(retry_attempts=0)
        for right in (
            allow(["cloudformation:DescribeStacks"], [self._facts.stack.stack_id]),
            *candidate.rights,
        ):
            self._function.grant(right)
        self._token_arn = self._allow_token_function(gate)
        # The cases run again whenever one of these changes.
        properties = drop_empty(
            Candidate=candidate.arn,
            Version=candidate.version,
            AgentId=candidate.agent_id,
            Cases=hashlib.sha256(cases + own["variants.json"]).hexdigest()[:32],
            Tools=write_later(self._digest_used),
            Variants=deploy_time,
            ToolNames=_follow(candidate.list_spellings),
            UnknownTools=_follow(self._list_unknown_tools),
            Servers=_follow(candidate.list_servers),
            NeedApproval=_follow(candidate.list_marked),
            TokenFunction=self._token_arn,
            JudgeModel=self._choose_judge(gate, spec),
            Skip=self._read_skip(),
        )
        self.resource = CustomResource(
            self,
            "Cases",
            resource_type=GATE_TYPE,
            service_token=self._function.function.function_arn,
            service_timeout=Duration.seconds(limit + _MARGIN),
            properties=properties,
        )
        self.resource.node.add_dependency(self._function.function.node.find_child("EventInvokeConfig"))

    def list_case_texts(self) -> dict[str, str]:
        return self._suite.list_texts()

    def check(self) -> Iterator[Finding]:
        yield from self._findings
        yield from self._suite.findings
        if not self._suite.cases and not has_errors(self._suite.findings):
            message = "The folder has no cases, so the gate would pass everything."
            fix = (
                "Write cases.yaml in the highest layer. To use a lower layer's, lock it there, or name it in "
                "Gate(cases=[...])."
            )
            yield GATE.at(self._where, message, fix)
        elif self._suite.cases and not self._cases:
            message = "only or skip leaves out every case, so the gate would pass everything."
            yield GATE.at(self._where, message, "Write a case for the deployed agent, or remove the gate.")
        takes_jwts = self._candidate.takes_jwts
        if takes_jwts and not self._token_arn:
            fix = "Give Gate(bearer_token=...) a Lambda function that returns one."
            yield GATE.at(self._where, "The harness takes only JWTs, and the gate has no token.", fix)
        elif self._token_arn and not takes_jwts:
            message = "The gate has a bearer_token, and only a harness with a JwtAuthorizer takes one."
            yield GATE.at(self._where, message, "Leave it out: the gate calls with its own role.")
        names = self._candidate.read_tool_names(self._agent, self._survey().used)
        yield from check_cases(self._cases, self._candidate, names)
        for resource in self._survey().too_late:
            message = (
                f"The cases run before {resource.node.path} is deployed, since that waits for the agent's "
                "own deployment or is in a later stack."
            )
            fix = "Define it in this stack, with no reference to live. Or expect its edits to go untested."
            yield GATE.at(self._where, message, fix, certain=False)

    def _allow_token_function(self, gate: Gate) -> str | None:
        if gate.bearer_token is None:
            return None
        # A token itself would be written into the template, and into the message about it.
        if isinstance(gate.bearer_token, str) and not (
            is_arn(gate.bearer_token) or is_token(gate.bearer_token)
        ):
            fix = "Give a Lambda function that returns the token, or that function's ARN."
            refuse([GATE.at(self._where, "bearer_token is text, and no token may be in a template.", fix)])
        arn = read_function_arn("bearer_token", gate.bearer_token, self._where)
        self._state.dependencies.calls(gate.bearer_token, "gate's token function", self._where)
        self._function.grant(allow(["lambda:InvokeFunction"], [arn]))
        return arn

    def _survey(self, *, afresh: bool = False) -> Reach:
        if afresh or self._reach is None:
            self._reach = Reach(self._agent, cast(CfnResource, self.resource.node.default_child))
        return self._reach

    def _digest_used(self, context: IResolveContext) -> str:
        # This first pass is the one moment after every aspect, and before any template is written.
        if context.preparing:
            self._survey(afresh=True).make_gate_wait()
            return ""
        return self._survey().digest()

    def _list_unknown_tools(self) -> list[str]:
        names = self._candidate.read_tool_names(self._agent, ())
        named = {name for case in self._cases for name, _, _ in case.list_tools()}
        return sorted(name for name in named if not names.knows(name))

    def _read_skip(self) -> str | None:
        if str(self.node.try_get_context(_SKIP)).lower() not in ("true", "1", "yes"):
            return None
        message = f"{_SKIP} is set, so this goes live untested."
        self._findings.append(GATE.at(self._where, message, "Deploy again without it.", certain=False))
        return "true"

    def _choose_judge(self, gate: Gate, spec: Spec) -> str | None:
        if not any(case.is_judged for case in self._cases):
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


def _follow(write: Callable[[], object]) -> object:
    """A property that follows later calls such as add_tools. It is left out where it is empty."""
    return write_later(lambda _: write() or None)


def _split_variants(variants: Variants) -> tuple[Variants, Variants]:
    """Those that travel in the asset, and those with a deploy-time value, which an asset cannot hold."""
    fixed: dict[str, dict[str, str]] = {}
    deploy_time: dict[str, dict[str, str]] = {}
    for key, texts in variants.items():
        for value, text in texts.items():
            kept = deploy_time if is_token(text) or EXPANDED.search(text) else fixed
            kept.setdefault(key, {})[value] = text
    return fixed, deploy_time


def _shorten(file: str) -> str:
    path = Path(file)
    if not path.is_absolute():
        return path.as_posix()
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else path.name
