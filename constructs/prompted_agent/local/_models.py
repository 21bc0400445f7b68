"""Strands' model for a plan, and our error for each way in which it fails."""

from __future__ import annotations

import os
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local._plan import LocalPlan
from prompted_agent.local.direct import OPENAI_NAMES, rename_settings
from prompted_agent.runtime import (
    AccessDeniedError,
    AgentConnectionError,
    AgentError,
    ConfigurationError,
    ServiceError,
    ThrottledError,
)
from prompted_agent.runtime.backends import translated_errors

MOST_AT_ONCE = 128


class Models:
    """Makes each client once: that costs more than a question does."""

    def __init__(self, plan: LocalPlan, session: Any) -> None:
        self._session, self._latest = session, plan
        self.server: Any = None
        if plan.base_url:
            import openai

            self.server = openai.AsyncOpenAI(
                base_url=plan.base_url.rstrip("/").removesuffix("/chat/completions"),
                api_key=os.environ.get("OPENAI_API_KEY", "").strip() or "none",
                max_retries=0,
                timeout=plan.timeout,
            )
        self._model = self._make(plan)

    def find(self, plan: LocalPlan) -> Any:
        if plan is not self._latest:
            self._model, self._latest = self._make(plan), plan
        return self._model

    def _make(self, plan: LocalPlan) -> Any:
        spec = plan.spec
        if self.server:
            from strands.models.openai import OpenAIModel

            return OpenAIModel(
                self.server, model_id=plan.model, params=rename_settings(spec.inference, OPENAI_NAMES)
            )
        import boto3
        from botocore.config import Config
        from strands.models import BedrockModel

        settings = {name: value for name, value in spec.inference.items() if name not in spec.lacking}
        config = Config(
            read_timeout=plan.timeout, max_pool_connections=MOST_AT_ONCE, retries={"mode": "standard"}
        )
        with translated_errors():
            region = (spec.folder.model and spec.folder.model.region) or os.environ.get("AWS_REGION")
            session = self._session or boto3.Session(region_name=region)
            if not session.region_name:  # Strands would choose one
                raise ConfigurationError("No AWS Region is set. Set AWS_REGION.")
            return BedrockModel(
                boto_session=session,
                boto_client_config=config,
                model_id=plan.model,
                **settings | drop_empty(additional_request_fields=spec.request_fields),
            )


def explain_failure(error: BaseException, plan: LocalPlan) -> AgentError:
    """Strands wraps what the model's client raises."""
    while (inner := getattr(error, "original_exception", None) or error.__cause__) and type(
        error
    ).__module__.startswith("strands"):
        error = inner
    try:
        with translated_errors(
            "You need bedrock:InvokeModelWithResponseStream on the model, in this Region."
        ):
            raise error
    except AgentError as ours:
        return ours
    except BaseException:
        said = " ".join(str(error).split())[:300]
    status = getattr(error, "status_code", None)
    if status in (401, 403):
        return AccessDeniedError(
            f"{plan.base_url} answered {status}: {said}. Put the server's key in OPENAI_API_KEY."
        )
    if status == 429:
        return ThrottledError(f"{plan.base_url} answered {status}: {said}. Ask fewer questions at once.")
    if status:
        advice = "Check the base URL, which often ends in /v1, and that the server has this model."
        return ServiceError(f"{plan.base_url} answered {status}: {said}. {advice}")
    if type(error).__module__.startswith(("openai", "httpx")):
        return AgentConnectionError(
            f"No whole answer from {plan.base_url} ({said}). Check that the server is up."
        )
    return ServiceError(f"The run failed with {type(error).__name__}: {said}")
