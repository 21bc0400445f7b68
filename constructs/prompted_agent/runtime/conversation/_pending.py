"""A conversation that waits, and its `pending` string. Users store that, so every earlier form must open."""

from __future__ import annotations

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.conversation._exchange import Call, Request, Result
from prompted_agent.runtime.tools import Outcome


@dataclass(frozen=True)
class Pending:
    """Calls that wait for a decision, or the results of calls that have run."""

    calls: Sequence[Call] = ()
    results: Sequence[Result] = ()
    id: str = ""  # tells one wait from another for the same calls


def write_pending(arn: str, request: Request, calls: Sequence[Call], results: Sequence[Result] = ()) -> str:
    stored = {name: value for name, value in vars(request).items() if name not in Request.TRANSIENT}
    state: dict[str, Any] = {
        "arn": arn,
        "request": stored | {"context": _keep_if_plain(request.context)},
        "output": request.output and request.output.name,
        "calls": [asdict(call) for call in calls],
        "id": uuid.uuid4().hex,
    }
    state["results"] = [(asdict(call), outcome, approved) for call, outcome, approved in results]
    return json.dumps(state, default=str)


def _keep_if_plain(context: Any) -> Any:
    """A copy that differed would mislead a tool more than none."""
    with suppress(TypeError, ValueError, RecursionError):
        if type(context) is dict and json.loads(json.dumps(context, allow_nan=False)) == context:
            return context
    return None


def read_pending(text: str, arn: str, has_output: bool) -> tuple[Request, Pending]:
    try:
        state = json.loads(text)
        owner, request = state["arn"], Request(**state["request"])
        # The first format has no ids, and only Bedrock Agents could wait in it.
        calls = [
            Call(**{"id": f"{call['address'].get('invocation')}:{number}", **call})
            for number, call in enumerate(state["calls"])
        ]
        results = [
            Result(Call(**call), outcome and Outcome(*outcome), approved)
            for call, outcome, approved in state.get("results", ())
        ]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ConfigurationError(
            "resume takes the `pending` of a ConfirmationRequired, or of another error."
        ) from error
    if owner != arn:
        raise ConfigurationError(f"These calls belong to {owner}. Resume them with a client for that ARN.")
    if state.get("output") and not has_output:
        raise ConfigurationError(f"The question asked for output={state['output']}. Pass that again.")
    return request, Pending(calls, results, state.get("id") or request.session)
