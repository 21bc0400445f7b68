"""The custom resource that runs an agent's cases inside a deployment. Internal.

Whatever happens, it replies: without a reply the stack waits, and with a failed rollback it is stuck.
"""

from __future__ import annotations

import json
import os
import re
import threading
import time
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from prompted_agent.runtime._errors import AccessDeniedError, NotFoundError, ServiceError
from prompted_agent.runtime._gate_token import GateToken
from prompted_agent.runtime._rollback import is_rolling_back
from prompted_agent.runtime.backends import TIMEOUT, choose_backend, make_client, translated_errors
from prompted_agent.runtime.cases import (
    PlainCase,
    Subject,
    ToolNames,
    describe_verdict,
    judge_by_converse,
    read_cases,
    run_cases,
)
from prompted_agent.runtime.conversation import Caller
from prompted_agent.runtime.prompts import RenderedPrompts

_JOBS = 4
_PAUSES = (2, 5, 10, 20)  # a new role's rights take some seconds to spread
_RESERVE = 20  # seconds, for the reply
_GRACE = 2  # seconds of that reserve, for the worker to report that its time ran out
_MAX_REPLY = 4096


def serve_gate(cases: bytes, event: Mapping[str, Any], context: Any, variants: bytes = b"{}") -> None:
    seconds = context.get_remaining_time_in_millis() / 1000 - _RESERVE
    reasons: list[str | None] = []
    token = GateToken()

    def decide() -> None:
        try:
            reasons.append(_find_objection(cases, variants, event, time.monotonic() + seconds, token))
        except Exception as error:
            reasons.append(token.hide(f"No verdict was reached: {type(error).__name__}: {error}"))

    # In a thread, so that no call that hangs can keep the reply back.
    worker = threading.Thread(target=decide, daemon=True)
    worker.start()
    worker.join(max(seconds, 0) + _GRACE)
    _reply(event, reasons[0] if reasons else "No verdict was reached: the time ran out.")


def _find_objection(
    written: bytes, variants: bytes, event: Mapping[str, Any], deadline: float, token: GateToken
) -> str | None:
    """Why the deployment must not go on, or None."""
    settings = event.get("ResourceProperties", {})
    if (
        event["RequestType"] == "Delete"
        or settings.get("Skip") == "true"
        or is_rolling_back(event["StackId"])
    ):
        return None
    cases = read_cases(written)
    if not (running := [case for case in cases if not case.explain_skipping(is_deployed=True)]):
        return "There are no cases to run, so nothing would be tested."
    if agent_id := settings.get("AgentId"):
        _wait_until_prepared(agent_id, deadline)
    elif endpoint := re.search(r":harness/(.+)/harness-endpoint/(.+)", settings["Candidate"]):
        _wait_until_served(endpoint[1], endpoint[2], settings["Version"], deadline)
    subject = _open_candidate(settings, json.loads(variants), running, token)
    verdicts = run_cases(
        [(case, subject) for case in cases], _JOBS, seconds=deadline - time.monotonic(), pauses=_PAUSES
    )
    reports = [
        (verdict.status, token.hide(describe_verdict(case, verdict)))
        for case, verdict in zip(cases, verdicts, strict=True)
    ]
    print(*(report for _, report in reports), sep="\n", flush=True)
    bad = [report for status, report in reports if status in ("failed", "error")]
    if not bad:
        return None
    # The names first, since the reply may be cut.
    names = ", ".join(
        case.name for case, each in zip(cases, verdicts, strict=True) if each.status in ("failed", "error")
    )
    skipped = [f"Skipped: {len(cases) - len(running)}."] if len(running) < len(cases) else []
    first = f"{len(bad)} of {len(running)} cases did not pass, so live has not moved: {names}"
    return "\n".join([first, *skipped, *bad])


def _open_candidate(
    settings: Mapping[str, Any],
    variants: dict[str, dict[str, str]],
    cases: Sequence[PlainCase],
    token: GateToken,
) -> Subject:
    for key, texts in settings.get("Variants", {}).items():
        variants.setdefault(key, {}).update(texts)
    # Synthesis has found every other tool that a case names.
    named = {name for case in cases for name, _, _ in case.list_tools()}
    spellings = settings.get("ToolNames", {})
    own = map(ToolNames(spellings).own, named.difference(settings.get("UnknownTools", ())))
    backend, function = choose_backend(settings["Candidate"]), settings.get("TokenFunction")
    backend.connect(None, TIMEOUT, function and partial(token.get, function))
    return Subject(
        Caller(backend, RenderedPrompts("", variants)),
        judge=judge_by_converse(settings["JudgeModel"]) if "JudgeModel" in settings else None,
        tool_names={name: name for name in own} | spellings,
        servers=settings.get("Servers", ()),
        client_tools=named,  # synthesis has refused a result for any other
        needs_approval=settings.get("NeedApproval", ()),
    )


def _wait_until_prepared(agent_id: str, deadline: float) -> None:
    client, status = make_client("bedrock-agent", "get_agent", None, None, 10, attempts=3), "not known"
    while time.monotonic() < deadline and status != "FAILED":
        with suppress(AccessDeniedError), translated_errors(runs_tools=False):
            status = client.get_agent(agentId=agent_id)["agent"]["agentStatus"]
        if status == "PREPARED":
            return
        time.sleep(_PAUSES[0])
    raise ServiceError(f"The agent's draft is not prepared: its status is {status}.")


def _wait_until_served(harness_id: str, name: str, version: str, deadline: float) -> None:
    """`cdk deploy --express` goes on while the endpoint still serves the version before."""
    client = make_client("bedrock-agentcore-control", "get_harness_endpoint", None, None, 10, attempts=3)
    status = served = "not known"
    while time.monotonic() < deadline and not status.endswith("FAILED"):
        with suppress(AccessDeniedError, NotFoundError), translated_errors(runs_tools=False):
            endpoint = client.get_harness_endpoint(harnessId=harness_id, endpointName=name)["endpoint"]
            status, served = endpoint["status"], endpoint.get("liveVersion", "not known")
        if (status, served) == ("READY", version):
            return
        time.sleep(_PAUSES[0])
    raise ServiceError(
        f"The endpoint {name} does not serve version {version}: its status is {status}, and its version "
        f"is {served}."
    )


def _reply(event: Mapping[str, Any], reason: str | None) -> None:
    reply = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    # Another physical id would bring a Delete of the old one.
    reply |= {
        "PhysicalResourceId": event.get("PhysicalResourceId", "gate"),
        "Status": "FAILED" if reason else "SUCCESS",
    }
    # The CDK prints it, and it holds a model's text.
    text = "".join(
        char if char.isprintable() or char == "\n" else "?" for char in (reason or "")[:_MAX_REPLY]
    )
    ending = (
        f"\nThe whole report is in the log group {os.environ.get('AWS_LAMBDA_LOG_GROUP_NAME')}."
        if reason
        else ""
    )
    while len(body := json.dumps(reply | {"Reason": text + ending}).encode()) > _MAX_REPLY and text:
        text = text[: -1 - (len(body) - _MAX_REPLY) // 12]
    # The address is signed for an empty content type.
    request = urllib.request.Request(event["ResponseURL"], body, {"Content-Type": ""}, method="PUT")
    for pause in (1, 2, 0):
        try:
            urllib.request.urlopen(request, timeout=4).close()
            return
        except OSError as error:
            print(f"The reply was not delivered: {error}")
            time.sleep(pause)
