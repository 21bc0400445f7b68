"""An MCP server, as a harness and a local run both take it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from prompted_agent._accepted import CredentialProviderLike, SecretLike
from prompted_agent._call_site import Located


@dataclass(frozen=True)
class ApiKey(Located):
    """A key in AgentCore's token vault. The service reads it at each call, so no template holds it.

    Attributes:
        provider: The API key credential provider.
        prefix: In a header, what goes before the key, such as "Bearer ".
        secret: The secret that holds the key, where the provider was given one of your own.
    """

    provider: CredentialProviderLike
    _: KW_ONLY
    prefix: str = ""
    secret: SecretLike | None = None


@dataclass(frozen=True)
class OAuth(Located):
    """Tokens from AgentCore's token vault, for a gateway or an MCP server that takes them.

    Attributes:
        provider: The OAuth2 credential provider.
        scopes: What each token is asked for.
        grant_type: "CLIENT_CREDENTIALS" acts as the machine. "TOKEN_EXCHANGE" acts for the user who
            called, on `GatewayTools` under a `JwtAuthorizer`.
        custom_parameters: Sent with the request for a token, such as an audience.
        secret: The secret that holds the client's, where the provider was given one of your own.
    """

    provider: CredentialProviderLike
    _: KW_ONLY
    scopes: Sequence[str] = ()
    grant_type: Literal["CLIENT_CREDENTIALS", "TOKEN_EXCHANGE"] = "CLIENT_CREDENTIALS"
    custom_parameters: Mapping[str, str] | None = None
    secret: SecretLike | None = None


@dataclass(frozen=True)
class McpServer(Located):
    """An MCP server that the harness reaches by its URL.

    Attributes:
        name: What the allow-list and the trace call it.
        url: Its HTTPS address.
        allow: Names or globs of the tools that the model may use. All of them when left out.
        headers: Sent with each request. Give a secret as an `ApiKey`.
        iam_service: Sign requests for this service, such as "execute-api". Grant the call to the harness.
        iam_region: The region to sign for. The harness's own when left out.
        oauth: A machine's credentials. The server is then reached through the harness's gateway.
    """

    name: str
    url: str
    _: KW_ONLY
    allow: Sequence[str] = ()
    headers: Mapping[str, str | ApiKey] | None = None
    iam_service: str | None = None
    iam_region: str | None = None
    oauth: OAuth | None = None
