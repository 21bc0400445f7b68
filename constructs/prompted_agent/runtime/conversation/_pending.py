"""A conversation that waits, and its `pending` string. Users store that, so every earlier form must open."""

from __future__ import annotations

import json
import reprlib
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, get_origin, get_type_hints

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.conversation._exchange import Backend, Call, Request, Result, write_history
from prompted_agent.runtime.conversation._transcript import Transcript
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


def read_pending(text: str, backend: Backend, has_output: bool) -> tuple[Request, Pending]:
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
        if owner == backend.arn:
            _check_whole(backend, request, calls, results)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ConfigurationError(
            "resume takes the `pending` of a ConfirmationRequired, or of another error, unchanged. "
            f"This one cannot be read ({type(error).__name__}: {error!s:.200})."
        ) from error
    if owner != backend.arn:
        raise ConfigurationError(f"These calls belong to {owner}. Resume them with a client for that ARN.")
    if state.get("output") and not has_output:
        raise ConfigurationError(f"The question asked for output={state['output']}. Pass that again.")
    return request, Pending(calls, results, state.get("id") or request.session)


def _check_whole(
    backend: Backend, request: Request, calls: Sequence[Call], results: Sequence[Result]
) -> None:
    """Fail now, and not after a tool has run."""
    answers = [*results, *(Result(call, None, False) for call in calls)]
    if not answers:
        raise ValueError("it holds no call")
    if request.files or request.output or request.trace_context:
        raise ValueError("it holds a field that is never stored")
    for value in (request, *answers, *(each.call for each in answers), *(each.outcome for each in answers)):
        _check_types(value)
    write_history(request.history)
    for call in calls:
        json.dumps(call.written_arguments)
    backend.start_exchange(request, Transcript(), "").build_request(answers)


def _check_types(value: object) -> None:
    """Of the fields that hold text, a flag, a time or a mapping."""
    for name, hint in get_type_hints(type(value)).items():
        kind = dict if get_origin(hint) in (dict, Mapping) else hint
        if kind in (str, str | None, bool, float, dict) and not isinstance(getattr(value, name), kind):
            raise TypeError(f"{name} is {reprlib.repr(getattr(value, name))}")
