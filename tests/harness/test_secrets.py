"""A secret does not reach the template, or the open network, unless its author says so."""

import pytest
from aws_cdk import CfnParameter

from prompted_agent import ApiKey, McpServer, ModelProvider, OAuth
from synthesis import Synthesized, errors_of, new_stack

URL, SECRET = "https://docs.example.com/mcp", "s3cr3t-value"
VAULT = "arn:aws:bedrock-agentcore:us-east-1:123456789012:token-vault/default/"
KEY = ApiKey(f"{VAULT}apikeycredentialprovider/docs")
OAUTH = OAuth(
    f"{VAULT}oauth2credentialprovider/docs", scopes=["a"], custom_parameters={"client_secret": SECRET}
)


def served(url=URL, **options):
    return {"tools": [McpServer("docs", url, **options)]}


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        (served(headers={"Authorization": f"Bearer {SECRET}"}), "secret-in-template"),
        (served(headers={"Ocp-Apim-Subscription-Key": SECRET}), "secret-in-template"),
        (served(f"{URL}?tavilyApiKey={SECRET}&lang=en"), "secret-in-template"),
        (served(f"https://ann:{SECRET}@docs.example.com/mcp"), "secret-in-template"),
        (served(oauth=OAUTH), "secret-in-template"),
        ({"environment_variables": {"AWS_SECRET_ACCESS_KEY": SECRET}}, "secret-in-template"),
        (
            {"environment_variables": {"DATABASE_URL": f"postgres://ann:{SECRET}@db/shop"}},
            "secret-in-template",
        ),
        (served("http://docs.example.com/mcp", headers={"Authorization": KEY}), "secret-unencrypted"),
        (
            {"provider": ModelProvider("openai", api_key=KEY, api_base="http://llm.example.com")},
            "secret-unencrypted",
        ),
    ],
)
def test_a_secret_is_refused_unless_that_is_lifted(options, rule, harness, stack):
    made = harness(**options)
    assert errors_of(stack) == [rule]
    assert SECRET not in "".join(made.node.validate())
    lifted = new_stack()
    harness(settings=f'ignore = ["{rule}"]', scope=lifted, **options)
    assert Synthesized(lifted).warnings == []


def test_a_setting_that_only_speaks_of_a_secret_is_not_refused(harness, stack):
    variables = {
        "PASSWORD_MIN_LENGTH": "8",
        "API_KEY_PARAMETER": "/shop/api-key",
        "USE_TOKEN": "true",
        "DB_SECRET": "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf",
        "DB_PASSWORD": CfnParameter(stack, "Password", no_echo=True).value_as_string,
        "SITE": "https://example.com:8443/a@b",
    }
    harness(environment_variables=variables, **served(f"{URL}?lang=en", headers={"Authorization": KEY}))
    assert Synthesized(stack).warnings == []
    harness(id="Other", environment_variables={"API_KEY_NAME": "shop"})
    assert Synthesized(stack).warnings == ["secret-in-template"]
