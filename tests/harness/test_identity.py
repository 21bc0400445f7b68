"""Callers with a JWT, and tools that take OAuth."""

import json

import pytest
from aws_cdk import CfnDynamicReference, CfnDynamicReferenceService, Duration, Fn, SecretValue, Stack
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_secretsmanager as secretsmanager

from gate_events import DELIVERED, UPDATING, event_for
from harness.everything import ISSUER
from prompted_agent import Gate, GatewayTools, JwtAuthorizer, McpServer, OAuth, PromptedHarness, PromptError
from prompted_agent.cli import main
from runtime_support import Harness, Json, refusal
from synthesis import (
    FUNCTION_ARN,
    Synthesized,
    deployed,
    errors_of,
    lint,
    new_function,
    new_stack,
    read_lambda_log,
    waits_for,
)

AGENTCORE = "arn:aws:bedrock-agentcore:us-east-1:123456789012:"
PROVIDER = f"{AGENTCORE}token-vault/default/oauth2credentialprovider/crm"
GATEWAY, URL = f"{AGENTCORE}gateway/crm-abcde12345", "https://example.com/mcp"
HERE = "arn:<Partition>:bedrock-agentcore:<Region>:<AccountId>:"
SECRETS = "arn:<Partition>:secretsmanager:<Region>:<AccountId>:secret:"
SECRET = f"{SECRETS}bedrock-agentcore-identity!default/oauth2/crm-*"
WELL_KNOWN = "/.well-known/openid-configuration"
JWT = JwtAuthorizer(ISSUER, clients=["web"])
CASES = {"cases.yaml": "cases:\n  - ask: A bill\n    contains: accounts"}
TOKEN = "eyJhbGciOiJSUzI1NiJ9.c2VjcmV0.c2lnbmF0dXJl"


@pytest.fixture
def harness(agent):
    return lambda files=None, **options: agent(files, kind=PromptedHarness, **options)


def test_a_user_pool_gives_its_issuer_and_a_connected_function_gets_no_right(harness, stack):
    pool = cognito.UserPool(stack, "Pool")
    made = harness(authorizer=JwtAuthorizer.from_user_pool(pool, clients=[pool.add_client("Web")]))
    made.connect(new_function(stack, timeout=Duration.minutes(1)))
    result = Synthesized(stack)
    authorizer = result.one("Harness")["AuthorizerConfiguration"]["CustomJWTAuthorizer"]
    assert deployed(authorizer["DiscoveryUrl"]) == (
        f"https://cognito-idp.<Region>.amazonaws.com/<{result.id_of('UserPool')}>/.well-known/openid-configuration"
    )
    assert authorizer["AllowedClients"] == [{"Ref": result.id_of("UserPoolClient")}]
    assert result.id_of("HarnessEndpoint") in json.dumps(result.one("Function")["Environment"])
    assert ("InvokeHarness" in json.dumps(result.template), result.messages) == (False, [])


def test_a_pool_of_another_region_keeps_its_own(stack):
    arn = "arn:aws:cognito-idp:eu-west-1:123456789012:userpool/eu-west-1_Ab1"
    authorizer = JwtAuthorizer.from_user_pool(cognito.UserPool.from_user_pool_arn(stack, "Pool", arn))
    assert authorizer.discovery_url.startswith("https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Ab1/")


def discovery_url_of(stack):
    return Synthesized(stack).one("Harness")["AuthorizerConfiguration"]["CustomJWTAuthorizer"]["DiscoveryUrl"]


@pytest.mark.parametrize(("is_updated", "host"), [(False, "cognito-idp"), (True, "issuer-cognito-idp")])
def test_an_imported_pools_region_is_the_one_in_its_id(harness, stack, is_updated, host):
    pool = cognito.UserPool.from_user_pool_id(stack, "Pool", "eu-west-2_Ab1")
    harness(authorizer=JwtAuthorizer.from_user_pool(pool, clients=["web"], updated_issuer=is_updated))
    assert discovery_url_of(stack) == f"https://{host}.eu-west-2.amazonaws.com/eu-west-2_Ab1{WELL_KNOWN}"


def test_a_pools_id_that_is_known_at_deployment_gives_its_region_then(harness, stack):
    pool = cognito.UserPool.from_user_pool_id(stack, "Pool", Fn.import_value("Pool"))
    harness(authorizer=JwtAuthorizer.from_user_pool(pool, clients=["web"]))
    id = {"Fn::ImportValue": "Pool"}
    region = {"Fn::Select": [0, {"Fn::Split": ["_", id]}]}
    assert discovery_url_of(stack) == {
        "Fn::Join": ["", ["https://cognito-idp.", region, ".amazonaws.com/", id, WELL_KNOWN]]
    }


def test_a_pools_id_in_a_dynamic_reference_is_not_split(harness, stack):
    id = CfnDynamicReference(CfnDynamicReferenceService.SSM, "pool_id").to_string()
    pool = cognito.UserPool.from_user_pool_id(stack, "Pool", id)
    harness(authorizer=JwtAuthorizer.from_user_pool(pool, clients=["web"]))
    assert deployed(discovery_url_of(stack)) == (
        "https://cognito-idp.<Region>.amazonaws.com/{{resolve:ssm:pool_id}}" + WELL_KNOWN
    )


@pytest.mark.parametrize(("kind", "host"), [("ORIGINAL", "cognito-idp"), ("UPDATED", "issuer-cognito-idp")])
def test_an_issuer_that_is_set_after_the_harness_is_followed(harness, stack, kind, host):
    pool = cognito.UserPool(stack, "Pool")
    harness(authorizer=JwtAuthorizer.from_user_pool(pool, clients=["web"]))
    pool.node.default_child.issuer_configuration = cognito.CfnUserPool.IssuerConfigurationProperty(type=kind)
    assert deployed(discovery_url_of(stack)) == (
        f"https://{host}.<Region>.amazonaws.com/<PoolD3F588B8>{WELL_KNOWN}"
    )


def test_an_l1_pool_of_another_stack_gives_its_updated_issuer(harness, stack):
    pool = cognito.CfnUserPool(
        Stack(stack.node.root, "Users"), "Pool", issuer_configuration={"type": "UPDATED"}
    )
    authorizer = JwtAuthorizer.from_user_pool(pool, clients=["web"])
    harness(authorizer=authorizer)
    start = "https://issuer-cognito-idp."
    assert (authorizer.discovery_url[: len(start)], discovery_url_of(stack)["Fn::Join"][1][0]) == (
        start,
        start,
    )


def vault_rights(identity):
    directory = f"{HERE}workload-identity-directory/default"
    return [PROVIDER, f"{HERE}token-vault/default", directory, f"{directory}/workload-identity/{identity}-*"]


def test_a_gateway_is_called_for_the_user_and_import_carries_that(harness, stack, tmp_path, capsys):
    oauth = OAuth(
        PROVIDER, scopes=["read"], grant_type="TOKEN_EXCHANGE", custom_parameters={"audience": "crm"}
    )
    harness(tools=[GatewayTools(GATEWAY, oauth=oauth)], authorizer=JWT, agent_name="desk")
    result = Synthesized(stack)
    [tool] = result.one("Harness")["Tools"]
    assert tool["Config"]["AgentCoreGateway"]["OutboundAuth"] == {
        "Oauth": {
            "ProviderArn": PROVIDER,
            "Scopes": ["read"],
            "GrantType": "TOKEN_EXCHANGE",
            "CustomParameters": {"audience": "crm"},
        }
    }
    grants = result.grants()
    assert grants["bedrock-agentcore:GetResourceOauth2Token"] == vault_rights("harness_desk")
    assert grants["secretsmanager:GetSecretValue"] == [SECRET]
    assert ("bedrock-agentcore:InvokeGateway" in grants, result.messages, lint(result.template)) == (
        False,
        [],
        [],
    )
    assert main(["import", str(result.directory / "Shop.template.json"), str(tmp_path / "imported")]) == 0
    said = "".join(capsys.readouterr().out.split()).replace(",)", ")")
    assert (
        f'oauth=OAuth("{PROVIDER}",scopes=["read"],grant_type="TOKEN_EXCHANGE",custom_parameters={{"audience":"crm"}})'
        in said
    )


def test_an_mcp_server_with_oauth_is_a_target_of_the_harnesss_gateway(harness, stack):
    made = harness(tools=[McpServer("crm", URL, oauth=OAuth(PROVIDER, scopes=["read"]))])
    result = Synthesized(stack)
    target = result.one("GatewayTarget")
    assert (target["Name"], target["TargetConfiguration"]) == (
        "crm",
        {"Mcp": {"McpServer": {"Endpoint": URL}}},
    )
    credentials = {"ProviderArn": PROVIDER, "Scopes": ["read"], "GrantType": "CLIENT_CREDENTIALS"}
    assert target["CredentialProviderConfigurations"] == [
        {"CredentialProviderType": "OAUTH", "CredentialProvider": {"OauthCredentialProvider": credentials}}
    ]
    rights = vault_rights(result.one("Gateway")["Name"].lower())
    assert result.grants("AgentGatewayPolicy") == {
        "bedrock-agentcore:GetWorkloadAccessToken": rights[2:],
        "bedrock-agentcore:GetResourceOauth2Token": rights,
        "secretsmanager:GetSecretValue": [SECRET],
    }
    assert "secretsmanager:GetSecretValue" not in result.grants()
    assert [tool["Name"] for tool in result.one("Harness")["Tools"]] == ["gateway"]
    assert result.id_of("GatewayTarget") in waits_for(result.resources, result.id_of("HarnessEndpoint"))
    assert (made.action_name("crm___find"), result.messages, lint(result.template)) == ("crm___find", [], [])


def test_a_provider_of_this_app_gives_its_own_secret(harness, stack):
    provider = agentcore.OAuth2CredentialProvider.using_github(
        stack,
        "GitHub",
        o_auth2_credential_provider_name="crm",
        client_id="id",
        client_secret=SecretValue.secrets_manager("github"),
    )
    harness(tools=[GatewayTools(GATEWAY, oauth=OAuth(provider))])
    assert Synthesized(stack).grants()["secretsmanager:GetSecretValue"] == [SECRET]


@pytest.mark.parametrize("vendor", ["Github", "Included"])
@pytest.mark.parametrize("as_struct", [False, True])
def test_a_providers_external_secret_is_the_one_that_is_granted(harness, stack, vendor, as_struct):
    kind, secret = agentcore.CfnOAuth2CredentialProvider, secretsmanager.Secret(stack, "Secret")
    settings = {
        "clientId": "id",
        "clientSecretSource": "EXTERNAL",
        "clientSecretConfig": {"secretId": secret.secret_arn, "jsonKey": "secret"},
    }
    config = {f"{vendor.lower()}Oauth2ProviderConfig": settings}
    if as_struct:
        settings = getattr(kind, f"{vendor}Oauth2ProviderConfigInputProperty")(
            client_id="id",
            client_secret_source="EXTERNAL",
            client_secret_config=kind.SecretReferenceProperty(secret_id=secret.secret_arn, json_key="secret"),
        )
        config = kind.Oauth2ProviderConfigInputProperty(
            **{f"{vendor.lower()}_oauth2_provider_config": settings}
        )
    provider = kind(
        stack,
        "Login",
        name="crm",
        credential_provider_vendor="GithubOauth2",
        oauth2_provider_config_input=config,
    )
    harness(
        tools=[GatewayTools(GATEWAY, oauth=OAuth(provider)), McpServer("docs", URL, oauth=OAuth(provider))]
    )
    result = Synthesized(stack)
    assert [
        grants["secretsmanager:GetSecretValue"]
        for grants in (result.grants(), result.grants("AgentGatewayPolicy"))
    ] == [[f"<{result.id_of('Secret')}>"]] * 2


def oauth(grant_type="CLIENT_CREDENTIALS", **options):
    return {"oauth": OAuth(options.pop("provider", PROVIDER), grant_type=grant_type, **options)}


@pytest.mark.parametrize(
    ("tool", "authorizer", "said"),
    [
        (GatewayTools(GATEWAY, **oauth("AUTHORIZATION_CODE")), JWT, "to a page to consent"),
        (GatewayTools(GATEWAY, **oauth("TOKEN_EXCHANGE")), None, "no user's token to exchange"),
        (McpServer("crm", URL, **oauth("TOKEN_EXCHANGE")), JWT, "no user's token arrives"),
        (GatewayTools(GATEWAY, **oauth("client_credentials")), None, "CLIENT_CREDENTIALS"),
        (GatewayTools(GATEWAY, **oauth(scopes=["read write"])), None, "an item of the list"),
        (
            GatewayTools(GATEWAY, **oauth(provider=PROVIDER.replace("oauth2", "apikey"))),
            None,
            "The OAuth provider",
        ),
        (McpServer("crm", URL, allow=["find"], **oauth()), None, "has no allow"),
        (McpServer("crm", URL, headers={"X-Shop": "1"}, **oauth()), None, "has no headers"),
        (McpServer("crm", "http://example.com", **oauth()), None, "Use https"),
    ],
)
def test_what_the_service_cannot_do_is_an_error_that_says_why(harness, stack, tool, authorizer, said):
    harness(tools=[tool], authorizer=authorizer)
    with pytest.raises(RuntimeError, match=said):
        Synthesized(stack)


def test_a_gateway_that_takes_iam_is_not_sent_a_token(harness, stack):
    theirs = agentcore.Gateway(
        stack, "Theirs", authorizer_configuration=agentcore.GatewayAuthorizer.using_aws_iam()
    )
    harness(tools=[GatewayTools(theirs, **oauth())])
    assert errors_of(stack) == ["harness-setting"]


def test_a_token_is_for_a_harness_that_takes_one_and_is_never_given_as_text(agent, harness, stack):
    agent(CASES, id="Other", gate=Gate(bearer_token=FUNCTION_ARN))
    assert errors_of(stack) == ["gate"]
    with pytest.raises(PromptError, match="no token may be in a template") as caught:
        harness(CASES, scope=new_stack(), authorizer=JWT, gate=Gate(bearer_token=TOKEN))
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    ("token", "answer", "status", "said"),
    [
        (Json(TOKEN), "accounts", "SUCCESS", ""),
        (Json({"access_token": f"Bearer {TOKEN}"}), "accounts", "SUCCESS", ""),
        (Json(TOKEN), f"{'x' * 580} {TOKEN}", "FAILED", "xx (the token)…"),
        (Json(f"{TOKEN}2"), "accounts", "FAILED", "(the token) is not valid"),
        (Json({"token": TOKEN}), "accounts", "FAILED", "gave no token"),
        (
            Json({"errorMessage": TOKEN}, 200, {"X-Amz-Function-Error": "Unhandled"}),
            "",
            "FAILED",
            "Its own log",
        ),
    ],
    ids=["text", "dict", "failing case", "wrong token", "no token", "crash"],
)
def test_the_gates_asset_calls_with_the_token_and_never_shows_it(
    harness, stack, server, token, answer, status, said
):
    def check_token(request):
        if request.path == "/reply":
            return DELIVERED
        given = request.headers["Authorization"]
        return (
            Harness.says(answer)
            if given == f"Bearer {TOKEN}"
            else refusal(400, "ValidationException", f"{given} is not valid")
        )

    harness(CASES, authorizer=JWT, gate=Gate(bearer_token=FUNCTION_ARN))
    result = Synthesized(stack)
    grants = result.grants("AgentGateRunner")
    assert (grants["lambda:InvokeFunction"], "bedrock-agentcore:InvokeHarness" in grants) == (
        [FUNCTION_ARN],
        False,
    )
    server.queue(UPDATING, token, check_token, check_token)
    event = event_for(server, **result.one("PromptedAgentGate") | {"Candidate": Harness.arn})
    log = read_lambda_log(result, result.one("Function"), event)
    reply = server.requests[-1].body
    assert (reply["Status"], said in reply["Reason"]) == (status, True)
    assert (FUNCTION_ARN in server.requests[1].path, TOKEN[:12] in log + reply["Reason"]) == (True, False)
