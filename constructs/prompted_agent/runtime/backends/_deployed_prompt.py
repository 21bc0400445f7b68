"""Reads the system prompt of the version that a harness's endpoint serves."""

from __future__ import annotations

import threading
from time import monotonic
from typing import Any

from prompted_agent.runtime._errors import AgentError, ConfigurationError
from prompted_agent.runtime.backends._aws import make_client
from prompted_agent.runtime.backends._failures import translated_errors

_KEPT_SECONDS = 60
_RIGHTS = (
    "The caller needs bedrock-agentcore:GetHarness and GetHarnessEndpoint, which grant_invoke and connect "
    "give."
)
_WHY = (
    "A variant or dynamic_prompt is added to the deployed prompt, so the question was not sent without it. "
    "If prompts= is exactly what is deployed, say so with prompts_are_deployed=True."
)


class DeployedPrompt:
    def __init__(self, harness_arn: str, endpoint: str | None, region: str | None, session: Any) -> None:
        self._id, self._endpoint = harness_arn.rpartition("/")[2], endpoint
        self._region, self._session = region, session
        self._lock = threading.Lock()  # many questions at once make one request
        self._client: Any = None
        self._text, self._good_until = "", 0.0

    def read(self) -> str:
        with self._lock:
            if not self._text or monotonic() >= self._good_until:
                try:
                    self._text = self._ask_service()
                except AgentError as error:
                    error.args = (f"The harness's prompt cannot be read. {error} {_WHY}",)
                    raise
                self._good_until = monotonic() + _KEPT_SECONDS
            return self._text

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _ask_service(self) -> str:
        self._client = self._client or make_client(
            "bedrock-agentcore-control", "get_harness_endpoint", self._region, self._session, 10, attempts=3
        )
        named = {"harnessId": self._id}
        with translated_errors(_RIGHTS, runs_tools=False):
            if self._endpoint not in (None, "DEFAULT"):  # which serves the newest version
                endpoint = self._client.get_harness_endpoint(**named, endpointName=self._endpoint)["endpoint"]
                if "liveVersion" not in endpoint:
                    raise ConfigurationError(f"The endpoint {self._endpoint} serves no version yet.")
                named["harnessVersion"] = endpoint["liveVersion"]
            blocks = self._client.get_harness(**named).get("harness", {}).get("systemPrompt")
        if not blocks or not all(block.get("text") for block in blocks):
            raise ConfigurationError("The service does not give it as text.")
        return "\n\n".join(block["text"] for block in blocks)
