"""The ways of signing in to a server or a gateway that a harness does not have."""

from collections.abc import Iterator

from prompted_agent.checks import check_pattern, check_text
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding
from prompted_agent.targets.harness._arguments import SETTING, UNSUPPORTED, check_agentcore_arn, check_choice
from prompted_agent.targets.harness._secrets import check_secrets
from prompted_agent.targets.harness._values import ServerValues
from prompted_agent.tools import OAuth

_OWN_GATEWAY = "Put the server behind a gateway of your own, and give that as GatewayTools."


def check_credentials(server: ServerValues, *, has_jwt_callers: bool) -> Iterator[Finding]:
    where, oauth = server.where, server.oauth
    if oauth is None:
        if server.authorizer_type == "CUSTOM_JWT":
            message = f"The gateway {server.name} takes only JWTs, and the harness signs with its role."
            fix = "Pass oauth=, or give it authorizer_configuration=GatewayAuthorizer.using_aws_iam()."
            yield SETTING.at(where, message, fix)
        return
    yield from _check_oauth(oauth)
    if server.authorizer_type == "AWS_IAM":
        yield SETTING.at(where, f"The gateway {server.name} takes only IAM callers.", "Leave out oauth=.")
    if oauth.grant_type == "TOKEN_EXCHANGE" and server.type == "target":
        message = (
            "The harness calls its own gateway with its role, so no user's token arrives to be exchanged."
        )
        yield UNSUPPORTED.at(oauth._where, message, _OWN_GATEWAY)
    elif oauth.grant_type == "TOKEN_EXCHANGE" and not has_jwt_callers:
        message = "The harness's callers use IAM, so there is no user's token to exchange."
        yield SETTING.at(
            oauth._where, message, "Give it authorizer=JwtAuthorizer(...), or leave out grant_type."
        )
    if server.type == "target":
        yield from check_pattern("The server's URL", server.address, r"(?!http:).*", "Use https://.", where)
        for name, value in {
            "headers": server.headers,
            "iam_service": server.iam,
            "allow": server.allow,
        }.items():
            if value:
                message = (
                    f"With oauth=, {server.name} is a target of the harness's gateway, which has no {name}."
                )
                fix = "Limit its tools with policy_engine=." if name == "allow" else f"Leave out {name}."
                yield UNSUPPORTED.at(where, message, fix)


def _check_oauth(oauth: OAuth) -> Iterator[Finding]:
    where, parameters = oauth._where, oauth.custom_parameters or {}
    yield from check_agentcore_arn(
        "The OAuth provider", str(oauth.provider), "token-vault/[^/]+/oauth2credentialprovider", where
    )
    if str(oauth.grant_type) == "AUTHORIZATION_CODE":
        message = (
            "AUTHORIZATION_CODE sends the user to a page to consent, and a harness has no way to do that."
        )
        yield UNSUPPORTED.at(where, message, "To act for the user, use TOKEN_EXCHANGE on GatewayTools.")
    else:
        yield from check_choice(
            "grant_type", oauth.grant_type, ("CLIENT_CREDENTIALS", "TOKEN_EXCHANGE"), where
        )
    for scope in oauth.scopes:
        yield from check_pattern("A scope", scope, r"\S{1,128}", "Give each as an item of the list.", where)
    if len(oauth.scopes) > 100 or len(parameters) > 10:
        yield SETTING.at(where, "The service takes 100 scopes and 10 custom parameters.", "Remove some.")
    yield from check_text("A custom parameter", dict(parameters), where)
    yield from check_secrets("custom parameter", parameters, "Give it to the provider.", where)


def build_oauth(oauth: OAuth) -> dict[str, object]:
    """The same for a harness's tool and for a gateway's target."""
    named = {"providerArn": oauth.provider, "scopes": list(oauth.scopes), "grantType": oauth.grant_type}
    return named | drop_empty(customParameters=oauth.custom_parameters)
