"""The values that attach something to an agent or a harness."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from importlib.resources.abc import Traversable
from typing import Any, Literal

from prompted_agent._accepted import (
    AliasLike,
    FunctionLike,
    IsApiSchema,
    KnowledgeBaseLike,
    ModelLike,
    aws_cdk,
)
from prompted_agent._call_site import Located
from prompted_agent.tools import OpenApiSource, ToolSpec


@dataclass(frozen=True)
class _Tools(Located):
    _: KW_ONLY
    functions: Sequence[Callable[..., Any] | ToolSpec] = ()
    openapi: OpenApiSource | IsApiSchema | None = None
    name: str | None = None
    description: str | None = None
    confirm: Sequence[str] = ()


@dataclass(frozen=True)
class LambdaTools(_Tools):
    """Tools that a Lambda function runs. Give either `functions` or `openapi`.

    Attributes:
        function: The Lambda function, or its ARN. It is allowed to be called by this agent alone.
        functions: Python functions, described by their hints and docstrings, or `ToolSpec`s.
        openapi: An OpenAPI 3.0 schema: a JSON or YAML file, its text, its parsed value, an s3:// address
            or the alpha module's `ApiSchema`.
        name: The group's name. It is made from the group's own content when left out.
        description: What the group is for.
        confirm: The tools that run only after the user confirms.
        layer: Whether a Python function of this app gets the layer that holds `tool_handler`.
        agents_event: The function was written for Bedrock Agents' event and reply. A harness then calls it
            through an adapter, as it does for `openapi`.
    """

    function: FunctionLike
    _: KW_ONLY
    layer: bool = True
    agents_event: bool = False


@dataclass(frozen=True)
class ClientTools(_Tools):
    """Tools that the caller runs (return of control). The keywords are those of `LambdaTools`."""


@dataclass(frozen=True)
class KnowledgeBase(Located):
    """A knowledge base to search.

    Attributes:
        knowledge_base: Its id, its ARN, or its construct.
        description: What it holds. The model decides from this when to search it.
        name: On a harness, what its tool is called. That comes from its id or its construct's when left out.
        managed: On a harness, whether it is of type MANAGED, where its construct does not show that.
    """

    knowledge_base: KnowledgeBaseLike
    description: str
    _: KW_ONLY
    name: str | None = None
    managed: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Memory(Located):
    """What is recalled of earlier sessions, kept for each user.

    Attributes:
        retention: How long they are kept, in whole days. 30 days when left out.
        max_sessions: How many recent sessions the model is shown. The service decides when left out.
        strategies: On a harness, what is extracted. SEMANTIC and SUMMARIZATION when left out.
    """

    retention: aws_cdk.Duration | None = None
    max_sessions: int | None = None
    strategies: Sequence[Literal["SEMANTIC", "SUMMARIZATION", "USER_PREFERENCE", "EPISODIC"]] | None = None


@dataclass(frozen=True)
class Collaborator(Located):
    """An agent that a supervisor can delegate to.

    Attributes:
        agent: A `PromptedAgent`, which is called through its `live` alias, an alias, or an alias's ARN.
            A harness also takes a `PromptedHarness`, an endpoint, or an endpoint's ARN.
        instruction: When to delegate to it.
        name: What the supervisor calls it. Its construct's id when left out.
        relay_conversation_history: Whether it is shown the conversation so far.
    """

    agent: AliasLike
    instruction: str
    _: KW_ONLY
    name: str | None = None
    relay_conversation_history: bool = False


@dataclass(frozen=True, kw_only=True)
class Gate(Located):
    """Runs the folder's cases inside each deployment, before `live` moves.

    Attributes:
        timeout: How long all the cases may take, up to 14 minutes. 10 minutes when left out.
        judge_model: The model for `judge`. The agent's own when left out.
        cases: Further cases, beside the folder's: files, directories or `package:NAME/PATH`.
        bearer_token: For a harness with a `JwtAuthorizer`: a Lambda function that returns a token, as text
            or as the `access_token` of a dict.
    """

    timeout: aws_cdk.Duration | None = None
    judge_model: ModelLike | None = None
    cases: Sequence[str | os.PathLike[str] | Traversable] = ()
    bearer_token: FunctionLike | None = None
