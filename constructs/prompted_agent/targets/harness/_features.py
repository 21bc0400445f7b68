"""The values that only a harness takes. Where a resource is wanted, its construct or its ARN will do.

The construct puts a copy of each in `HarnessArguments`, with plain values in place of the CDK's objects.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from prompted_agent._accepted import AccessPointLike, GatewayLike, HookTargetLike, OwnMemoryLike, aws_cdk
from prompted_agent._call_site import Located, call_site
from prompted_agent.checks import ARGUMENT
from prompted_agent.findings import PromptError
from prompted_agent.tools import ApiKey, OAuth


@dataclass(frozen=True)
class GatewayTools(Located):
    """The tools of a gateway of your own.

    Attributes:
        gateway: The gateway.
        name: What the allow-list calls it. Its construct's id, or the name in its ARN, when left out.
        allow: Names or globs such as `crm___find*`. All of its tools when left out.
        oauth: For a gateway that takes JWTs. The harness signs with its role when left out.
    """

    gateway: GatewayLike
    _: KW_ONLY
    name: str | None = None
    allow: Sequence[str] = ()
    oauth: OAuth | None = None


@dataclass(frozen=True)
class GitSkill(Located):
    """A skill in a Git repository. It cannot be pinned: each session takes the default branch.

    Attributes:
        url: The repository's HTTPS address.
        path: The skill's folder in it. The top when left out.
        api_key: The token for a private repository.
        username: Sent with the token. "oauth2" when left out.
    """

    url: str
    _: KW_ONLY
    path: str | None = None
    api_key: ApiKey | None = None
    username: str | None = None


@dataclass(frozen=True)
class Hook(Located):
    """Sends one kind of event to a Lambda function, which can deny, or to an SNS topic or an event bus.

    Attributes:
        event: When it fires.
        target: The function, topic or bus.
        name: Shown in the trace. It is made from the event and the target when left out.
        timeout: How long a function may take. One minute when left out.
        failure_mode: What a function's error or timeout counts as. "deny" when left out.
    """

    event: Literal["before_invocation", "before_tool_call", "after_tool_call", "after_invocation"]
    target: HookTargetLike
    _: KW_ONLY
    name: str | None = None
    timeout: aws_cdk.Duration | None = None
    failure_mode: Literal["allow", "deny"] | None = None


@dataclass(frozen=True)
class UserPoolIssuer:
    id: str
    region: str
    is_updated: bool

    def spell_discovery_url(self, resource: object) -> str:
        """`resource` is the pool's L1, if it has one."""
        setting = getattr(resource, "issuer_configuration", None)
        is_updated = self.is_updated or getattr(setting, "type", None) == "UPDATED"
        host = "issuer-cognito-idp" if is_updated else "cognito-idp"
        return f"https://{host}.{self.region}.amazonaws.com/{self.id}/.well-known/openid-configuration"


@dataclass(frozen=True)
class JwtAuthorizer(Located):
    """Takes callers with a token of this issuer, in place of IAM callers. Give at least one restriction.

    Attributes:
        discovery_url: Ends in /.well-known/openid-configuration.
        clients: The values of `client_id` that pass, as in Cognito's access tokens, or a user pool's clients.
        audiences: The values of `aud` that pass, as in its ID tokens. Likewise.
        scopes: The scopes that pass.
        claims: Other claims: a text that the claim must equal, or a list of which it must hold one.
    """

    discovery_url: str
    _: KW_ONLY
    clients: Sequence[str | aws_cdk.aws_cognito.IUserPoolClient] = ()
    audiences: Sequence[str | aws_cdk.aws_cognito.IUserPoolClient] = ()
    scopes: Sequence[str] = ()
    claims: Mapping[str, str | Sequence[str]] | None = None
    _pool: UserPoolIssuer | None = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def from_user_pool(
        cls,
        user_pool: aws_cdk.aws_cognito.IUserPool,
        *,
        clients: Sequence[str | aws_cdk.aws_cognito.IUserPoolClient] = (),
        audiences: Sequence[str | aws_cdk.aws_cognito.IUserPoolClient] = (),
        scopes: Sequence[str] = (),
        claims: Mapping[str, str | Sequence[str]] | None = None,
        updated_issuer: bool = False,
    ) -> JwtAuthorizer:
        """For a Cognito user pool: the access tokens of `clients`, or the ID tokens of `audiences`.

        Pass `updated_issuer=True` for an `UPDATED` issuer that is not set in the L1's own property.
        """
        if not hasattr(user_pool, "user_pool_ref"):
            fix = "Give its construct, such as UserPool.from_user_pool_id(...)."
            raise PromptError([ARGUMENT.at(call_site(), f"The user pool is {user_pool!r:.200}.", fix)])
        id = user_pool.user_pool_ref.user_pool_id
        # A pool that is imported by its id is given the stack's region, and the id begins with the true one.
        named = re.match(r"([a-z-]+-\d+)_", id)
        pool = UserPoolIssuer(id, named[1] if named else user_pool.env.region, updated_issuer)
        url = pool.spell_discovery_url(user_pool.node.default_child or user_pool)
        made = cls(url, clients=clients, audiences=audiences, scopes=scopes, claims=claims)
        return made._with(_pool=pool)


@dataclass(frozen=True)
class ExistingMemory(Located):
    """An AgentCore memory of your own, with settings. Without settings, pass the memory itself.

    Attributes:
        memory: The memory.
        messages_count: How many recent messages are loaded. The service decides when left out.
        retrieval_config: For each namespace, `topK`, `relevanceScore` and `strategyId`. It follows the
            memory's strategies when left out.
    """

    memory: OwnMemoryLike
    _: KW_ONLY
    messages_count: int | None = None
    retrieval_config: Mapping[str, Mapping[str, Any]] | None = None


@dataclass(frozen=True)
class FileSystem(Located):
    """A folder in the session's machine that outlasts it.

    Attributes:
        mount_path: One level under /mnt.
        access_point: Of EFS or S3 Files, which need a VPC. Storage for each session when left out.
    """

    mount_path: str
    access_point: AccessPointLike | None = None


@dataclass(frozen=True)
class Truncation(Located):
    """What becomes of a conversation that outgrows the context. The service fills in what is left out.

    Attributes:
        strategy: "sliding_window" takes `messages_count`, and "summarization" the other three.
    """

    strategy: Literal["sliding_window", "summarization", "none"]
    _: KW_ONLY
    messages_count: int | None = None
    summary_ratio: float | None = None
    preserve_recent_messages: int | None = None
    summarization_system_prompt: str | None = None


@dataclass(frozen=True)
class ModelProvider(Located):
    """Where the model runs, if not on Bedrock. `model` is then that provider's own id.

    Attributes:
        name: For "litellm", `model` has the form `provider/model`.
        api_key: Required, except by "litellm".
        api_base: The address of a server of your own. Not for "gemini".
    """

    name: Literal["openai", "gemini", "litellm"]
    _: KW_ONLY
    api_key: ApiKey | None = None
    api_base: str | None = None
