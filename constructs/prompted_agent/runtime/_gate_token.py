"""The token with which the gate calls a harness that takes only JWTs."""

from __future__ import annotations

import json
import re
import threading
import time
from contextlib import suppress

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.backends import make_client, translated_errors

_KEPT_SECONDS = 120  # Cognito's shortest token lasts five minutes


class GateToken:
    """Asks the user's function for one. Nothing that it replies is ever shown."""

    def __init__(self) -> None:
        self._lock, self._until = threading.Lock(), 0.0
        self._tokens: list[str] = []

    def get(self, function_arn: str) -> str:
        with self._lock:
            if time.monotonic() >= self._until:
                self._tokens.append(_fetch(function_arn))
                self._until = time.monotonic() + _KEPT_SECONDS
            return self._tokens[-1]

    def hide(self, text: str) -> str:
        """A service's error, or a tool, may repeat the token. A report may have cut it short."""
        for token in self._tokens:
            text = re.sub(rf"{re.escape(token)}|{re.escape(token[:12])}[\w.~+/=-]*", "(the token)", text)
        return text


def _fetch(function_arn: str) -> str:
    with translated_errors("The gate needs lambda:InvokeFunction on the token's function.", runs_tools=False):
        reply = make_client("lambda", "invoke", None, None, 60, attempts=3).invoke(
            FunctionName=function_arn, Payload=b"{}"
        )
        payload = reply["Payload"].read()
    if "FunctionError" in reply:
        raise ConfigurationError("The function of Gate(bearer_token=) failed. Its own log says why.")
    with suppress(ValueError):
        match json.loads(payload):
            case str(token) | {"access_token": str(token)} if token.removeprefix("Bearer ").strip():
                return token.strip().removeprefix("Bearer ")
    raise ConfigurationError(
        "The function of Gate(bearer_token=) gave no token. Return its text, or a dict with access_token."
    )
