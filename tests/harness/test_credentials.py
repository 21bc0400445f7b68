"""What an authorizer and an API key take, and what the service would refuse."""

import pytest
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_cognito as cognito

from harness.everything import ISSUER
from prompted_agent import ApiKey, JwtAuthorizer, McpServer, ModelProvider, PromptError
from synthesis import Synthesized, errors_of


def test_a_user_pools_client_stands_for_its_id(harness, stack):
    client = cognito.UserPool(stack, "Pool").add_client("Web")
    claims = {"cognito:groups": ["desk-1"]}
    harness(authorizer=JwtAuthorizer(ISSUER, clients=[client, "app"], audiences=[client], claims=claims))
    result = Synthesized(stack)
    id = {"Ref": result.id_of("UserPoolClient")}
    deployed = result.one("Harness")["AuthorizerConfiguration"]["CustomJWTAuthorizer"]
    assert (deployed["AllowedClients"], deployed["AllowedAudience"]) == ([id, "app"], [id])


@pytest.mark.parametrize(
    "options",
    [
        {"claims": {"team": "front desk"}},
        {"claims": {"groups": ["desk", "a@b.example"]}},
        {"claims": {"my team": "desk"}},
        {"scopes": ["openid profile"]},
    ],
)
def test_a_claim_or_a_scope_that_the_schema_refuses_is_an_error(harness, stack, options):
    harness(authorizer=JwtAuthorizer(ISSUER, **options))
    assert errors_of(stack) == ["name-invalid"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"claims": {"verified": True}}, "The claim verified is True"),
        ({"clients": [7]}, "user pool's client"),
    ],
)
def test_a_value_of_another_type_is_named(harness, options, said):
    with pytest.raises(PromptError, match=said):
        harness(authorizer=JwtAuthorizer(ISSUER, **options))


@pytest.mark.parametrize(
    "use",
    [
        lambda key: {"tools": [McpServer("docs", "https://docs.example.com", headers={"X-Key": key})]},
        lambda key: {"provider": ModelProvider("openai", api_key=key), "model": "gpt-5.4"},
    ],
)
def test_an_oauth_provider_is_no_api_key(harness, stack, use):
    provider = agentcore.CfnOAuth2CredentialProvider(
        stack, "Login", name="login", credential_provider_vendor="GithubOauth2"
    )
    with pytest.raises(PromptError, match="this one is for OAuth"):
        harness(**use(ApiKey(provider)))


def test_an_api_keys_external_secret_is_the_one_that_is_granted(harness, stack):
    arn = "arn:aws:secretsmanager:us-east-1:123456789012:secret:docs-AbCdEf"
    kind = agentcore.CfnApiKeyCredentialProvider
    secret = kind.SecretReferenceProperty(secret_id=arn, json_key="key")
    provider = kind(stack, "Key", name="docs", api_key_secret_source="EXTERNAL", api_key_secret_config=secret)
    harness(tools=[McpServer("docs", "https://docs.example.com", headers={"X-Key": ApiKey(provider)})])
    assert Synthesized(stack).grants()["secretsmanager:GetSecretValue"] == [arn]
