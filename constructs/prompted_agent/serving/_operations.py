"""What differs between the two operations: their addresses, their errors, and what is not reproduced."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar

import botocore.session

from prompted_agent.local.model import join_text
from prompted_agent.runtime import AccessDeniedError, AgentError, ConfigurationError, ThrottledError
from prompted_agent.serving._wire import Refusal

Json = Mapping[str, Any]


class Operation(ABC):
    service: ClassVar[str]
    other_services: ClassVar[tuple[str, ...]] = ()  # that a client of this operation may call
    name: ClassVar[str]
    arn: ClassVar[str]  # any other that is well formed does too
    session_member: ClassVar[str]
    failed_inside: ClassVar[str]  # the error for whatever fails in the agent
    busy: ClassVar[str]  # the error for a session that is answering already

    @cached_property
    def model(self) -> Any:
        return botocore.session.get_session().get_service_model(self.service).operation_model(self.name)

    @property
    def endpoint_variables(self) -> list[str]:
        services = (self.service, *self.other_services)
        return [f"AWS_ENDPOINT_URL_{each.upper().replace('-', '_')}" for each in services]

    def check(self, parameters: Json) -> None:
        """Raises for a request that botocore's model allows, and that cannot be answered here."""
        if unsupported := list(self._list_unsupported(parameters)):
            message = (
                f"prompted-agent serve does not reproduce {', '.join(unsupported)}. Use the deployed agent."
            )
            raise Refusal("ValidationException", message)

    def refuse(self, error: AgentError) -> Refusal:
        kinds = {
            ConfigurationError: "ValidationException",
            ThrottledError: "ThrottlingException",
            AccessDeniedError: "AccessDeniedException",
        }
        return Refusal(
            next((code for kind, code in kinds.items() if isinstance(error, kind)), self.failed_inside),
            str(error),
        )

    def find_status(self, refusal: Refusal) -> int:
        return int(self.model.service_model.shape_for(refusal.code).metadata["error"]["httpStatusCode"])

    def name_in_stream(self, refusal: Refusal) -> tuple[str, str]:
        """The event for an error that comes after the first one, and its message."""
        events = {shape.name: name for name, shape in self.model.get_event_stream_output().members.items()}
        if refusal.code in events:
            return events[refusal.code], str(refusal)
        return events[self.failed_inside], f"{refusal.code}: {refusal}"

    def list_headers(self, parameters: Json) -> dict[str, str]:
        values = {**parameters, "contentType": "application/json"}
        members = self.model.output_shape.members
        return {members[name].serialization["name"]: values[name] for name in members if name in values}

    @abstractmethod
    def _list_unsupported(self, parameters: Json) -> Iterator[str]: ...

    @abstractmethod
    def finish_events(self, events: Iterable[Json], parameters: Json) -> Iterator[Json]:
        """Those of the local service, with what only a caller from outside needs."""


class InvokeAgent(Operation):
    service, name = "bedrock-agent-runtime", "InvokeAgent"
    arn = "arn:aws:bedrock:us-east-1:000000000000:agent-alias/LOCALAGENT/LOCALALIAS"
    session_member, failed_inside, busy = "sessionId", "DependencyFailedException", "ConflictException"

    def check(self, parameters: Json) -> None:
        super().check(parameters)
        state = parameters.get("sessionState", {})
        if ("invocationId" in state) != ("returnControlInvocationResults" in state):
            raise Refusal(
                "ValidationException", "invocationId and returnControlInvocationResults go together."
            )
        if not (
            parameters.get("inputText", "").strip() or parameters.get("endSession") or "invocationId" in state
        ):
            raise Refusal("ValidationException", "inputText is required, unless results are returned.")

    def _list_unsupported(self, parameters: Json) -> Iterator[str]:
        state = parameters.get("sessionState", {})
        for name in ("files", "knowledgeBaseConfigurations"):
            if state.get(name):
                yield f"sessionState.{name}"
        history = state.get("conversationHistory", {}).get("messages", ())
        roles = [each["role"] for each in history if join_text(each["content"]).strip()]
        if len(roles) < len(history) or roles != ["user", "assistant"] * (len(roles) // 2):
            yield "a conversationHistory that is not the user's and the assistant's text by turns"
        if any(value is not False for value in parameters.get("promptCreationConfigurations", {}).values()):
            yield "promptCreationConfigurations"
        for result in state.get("returnControlInvocationResults", ()):
            bodies = result.get("functionResult", {}).get("responseBody", {})
            if "apiResult" in result or bodies.keys() - {"TEXT"} or bodies.get("TEXT", {}).get("images"):
                yield "a result that is not a function's TEXT"

    def finish_events(self, events: Iterable[Json], parameters: Json) -> Iterator[Json]:
        caller = {name: parameters[name] for name in ("agentId", "agentAliasId", "sessionId")}
        for event in events:
            if "trace" not in event:
                yield from (
                    [event] if event.keys() <= self.model.get_event_stream_output().members.keys() else []
                )
                continue
            if parameters.get("enableTrace"):
                yield {
                    "trace": {
                        **event["trace"],
                        **caller,
                        "agentVersion": "DRAFT",
                        "eventTime": datetime.now(UTC),
                    }
                }
            if failure := event["trace"]["trace"].get("failureTrace"):
                raise Refusal(self.failed_inside, failure["failureReason"])


class InvokeHarness(Operation):
    service, name = "bedrock-agentcore", "InvokeHarness"
    other_services = ("bedrock-agentcore-control",)
    arn = "arn:aws:bedrock-agentcore:us-east-1:000000000000:harness/local-0000000000"
    session_member, failed_inside, busy = "runtimeSessionId", "RuntimeClientError", "ValidationException"

    def check(self, parameters: Json) -> None:
        super().check(parameters)
        if not parameters["messages"] or not all(each["content"] for each in parameters["messages"]):
            raise Refusal("ValidationException", "messages is empty, or one of them has no content.")
        for name in ("maxIterations", "maxTokens", "timeoutSeconds"):
            if parameters.get(name, 1) < 1:
                raise Refusal("ValidationException", f"{name} must be at least 1.")
        names = [tool.get("name") for tool in parameters.get("tools", ())]
        for tool in parameters.get("tools", ()):
            schema = tool.get("config", {}).get("inlineFunction", {}).get("inputSchema")
            if not (tool.get("name") and names.count(tool["name"]) == 1 and isinstance(schema, dict)):
                raise Refusal(
                    "ValidationException", "Each function needs a name of its own, and an inputSchema."
                )

    def _list_unsupported(self, parameters: Json) -> Iterator[str]:
        if parameters.get("skills"):
            yield "skills that a call brings"
        yield from {
            f"a tool of type {tool['type']}"
            for tool in parameters.get("tools", ())
            if tool["type"] != "inline_function"
        }
        for provider, model in parameters.get("model", {}).items():
            if provider != "bedrockModelConfig":
                yield provider
            elif (
                model.get("additionalParams")
                or model.get("apiFormat", "converse_stream") != "converse_stream"
            ):
                yield "a model's additionalParams and apiFormat"
        for last in parameters["messages"][-1:]:
            kinds = {kind for block in last["content"] for kind in block}
            if last["role"] != "user" or (kinds - {"text"} and kinds != {"toolResult"}):
                yield "a last message that is neither the user's text nor results alone"

    def finish_events(self, events: Iterable[Json], parameters: Json) -> Iterator[Json]:
        for event in events:
            if "metadata" in event:  # the operation requires counts, which some servers do not give
                usage = {"inputTokens": 0, "outputTokens": 0, **event["metadata"].get("usage", {})}
                usage.setdefault("totalTokens", usage["inputTokens"] + usage["outputTokens"])
                event = {"metadata": {**event["metadata"], "usage": usage}}
            yield event


OPERATIONS = {"agent": InvokeAgent(), "harness": InvokeHarness()}
