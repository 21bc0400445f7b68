"""The `pending` string of a conversation that waits. Users store it, so every earlier form must open."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.conversation._exchange import Call, Request


def write_pending(arn: str, request: Request, calls: Sequence[Call]) -> str:
    state = {"arn": arn, "request": asdict(request), "calls": [asdict(call) for call in calls]}
    return json.dumps(state, default=str)


def read_pending(pending: str, arn: str) -> tuple[Request, list[Call]]:
    try:
        state = json.loads(pending)
        owner, request = state["arn"], Request(**state["request"])
        # The first format has no ids, and only Bedrock Agents could wait in it.
        calls = [
            Call(**{"id": f"{call['address'].get('invocation')}:{number}", **call})
            for number, call in enumerate(state["calls"])
        ]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ConfigurationError("resume takes the `pending` of a ConfirmationRequired.") from error
    if owner != arn:
        raise ConfigurationError(f"These calls belong to {owner}. Resume them with a client for that ARN.")
    return request, calls
