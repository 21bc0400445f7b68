"""A Cedar policy engine on the harness's gateway, and the manual's recipes."""

import re

import cedarpy
import pytest
from aws_cdk import aws_bedrockagentcore as agentcore
from cdk_nag import AwsSolutionsChecks

from helpers import NOVA, ROOT, read_page
from prompted_agent import (
    ClientTools,
    Collaborator,
    Gate,
    KnowledgeBase,
    LambdaTools,
    McpServer,
    PromptedHarness,
    PromptError,
    ToolSpec,
)
from prompted_agent.cli import main
from synthesis import ALIAS_ARN, FUNCTION_ARN, Synthesized, deployed, get_weather, lint, new_stack, waits_for

CASES = {"cases.yaml": "cases:\n  - ask: A bill\n    contains: accounts"}
WEATHER = LambdaTools(FUNCTION_ARN, functions=[get_weather], name="the_sky")
BASE = KnowledgeBase("ABCDE12345", "Pages.", name="pages", managed=True)


@pytest.fixture
def judged(agent):
    def make(action=None, condition="true", stack=None, mode=None, **options):
        stack = stack or new_stack()
        engine = stack.node.try_find_child("Engine") or agentcore.PolicyEngine(
            stack, "Engine", policy_engine_name="shop"
        )
        given = agentcore.GatewayPolicyEngineConfig(policy_engine=engine, mode=mode) if mode else engine
        made = agent(
            CASES, scope=stack, kind=PromptedHarness, policy_engine=given, **{"tools": [WEATHER], **options}
        )
        scope = f'action == AgentCore::Action::"{action or made.action_name("get_weather")}"'
        gateway = f'AgentCore::Gateway::"{made.gateway.gateway_arn}"'
        statement = f"permit(principal, {scope}, resource == {gateway}) when {{ {condition} }};"
        agentcore.Policy(
            stack,
            f"Sky{made.node.id}",
            policy_engine=engine,
            statement=agentcore.PolicyStatement.from_cedar(statement),
        )
        return made

    return make


def policies_of(result):
    return {
        id: each["Properties"]
        for id, each in result.resources.items()
        if each["Type"] == "AWS::BedrockAgentCore::Policy"
    }


def is_allowed(result, gateway, action, **arguments):
    """By the real Cedar engine."""
    text = "\n".join(
        deployed(each["Definition"]["Cedar"]["Statement"]) for each in policies_of(result).values()
    )
    request = {
        "principal": 'AgentCore::IamEntity::"arn:aws:sts::123456789012:assumed-role/harness"',
        "action": f'AgentCore::Action::"{action}"',
        "resource": f'AgentCore::Gateway::"<{gateway}.GatewayArn>"',
        "context": {"input": arguments},
    }
    decision = cedarpy.is_authorized(request, text, [])
    assert decision.diagnostics.errors == []
    return decision.allowed


def test_the_manuals_recipes_are_clean_and_its_policy_caps_a_refund(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", read_page("identity.md"), re.S)),
        names,
    )
    result, app = Synthesized(names["stack"]), names["stack"].node.root
    [gateway] = (
        id
        for id, each in result.resources.items()
        if "PolicyEngineConfiguration" in each.get("Properties", {})
    )
    assert [is_allowed(result, gateway, "orders___refund", amount=cents) for cents in (5000, 5001)] == [
        True,
        False,
    ]
    assert not is_allowed(result, "Another", "orders___refund", amount=1)
    found = AwsSolutionsChecks(app).validate_scope(app).violations
    assert (
        [(each.rule_name, each.violating_resources[0].construct_path) for each in found],
        result.messages,
    ) == ([], [])

    assert result.one("OnlineEvaluationConfig")["ExecutionStatus"] == "ENABLED"
    source = result.one("OnlineEvaluationConfig")["DataSourceConfig"]["CloudWatchLogs"]
    [harness] = (id for id in result.resources if id.startswith("SupportHarness"))
    [live] = (id for id in result.resources if id.startswith("SupportEndpointlive"))
    runtime = f"<{harness}.Environment.AgentCoreRuntimeEnvironment.AgentRuntime"
    arn = {f"{live}.Arn": "arn:aws:bedrock-agentcore:r:a:harness/id/harness-endpoint/live"}
    assert deployed(source["LogGroupNames"], **arn) == [f"/aws/bedrock-agentcore/runtimes/{runtime}Id>-live"]
    assert deployed(source["ServiceNames"]) == [f"{runtime}Name>.live"]


@pytest.mark.parametrize("gate", [None, Gate()])
def test_the_order_is_rights_gateway_targets_policies_and_callers(judged, gate):
    team = [Collaborator(ALIAS_ARN, "Bills.", name="billing")]
    result = Synthesized(judged(knowledge_bases=[BASE], collaborators=team, gate=gate).stack)
    resources, gateway, engine = result.resources, result.id_of("Gateway"), result.id_of("PolicyEngine")
    assert result.one("Gateway")["PolicyEngineConfiguration"] == {
        "Arn": {"Fn::GetAtt": [engine, "PolicyEngineArn"]},
        "Mode": "ENFORCE",
    }
    name = result.one("Gateway")["Name"].lower()
    own = f"arn:<Partition>:bedrock-agentcore:<Region>:<AccountId>:gateway/{name}-*"
    verbs = ("AuthorizeAction", "PartiallyAuthorizeActions")
    assert result.grants("AgentGatewayEnginePolicy") == {
        "bedrock-agentcore:GetPolicyEngine": [f"<{engine}.PolicyEngineArn>"],
        **{f"bedrock-agentcore:{verb}": [f"<{engine}.PolicyEngineArn>", own] for verb in verbs},
    }
    assert any(id.startswith("AgentGatewayEnginePolicy") for id in waits_for(resources, gateway))
    targets = {id for id, each in resources.items() if each["Type"].endswith("::GatewayTarget")}
    assert (len(targets), [targets <= waits_for(resources, id) for id in policies_of(result)]) == (
        3,
        [True, True],
    )
    first = result.id_of("PromptedAgentGate" if gate else "HarnessEndpoint")
    assert policies_of(result).keys() <= waits_for(resources, first)
    assert [
        is_allowed(result, gateway, name) for name in ("pages___Retrieve", "billing___ask", "pages___x")
    ] == [True, True, False]
    assert sorted(each["ValidationMode"] for each in policies_of(result).values()) == [
        "FAIL_ON_ANY_FINDINGS",
        "IGNORE_ALL_FINDINGS",
    ]
    assert (result.messages, [line for line in lint(result.template) if "W3005" not in line]) == ([], [])


def test_an_edited_policy_runs_the_gate_and_shows_in_diff(judged, capsys):
    old, new = (
        Synthesized(judged(condition=f'context.input.city == "{city}"', gate=Gate()).stack)
        for city in ("Oslo", "Kobe")
    )
    assert old.one("PromptedAgentGate")["Tools"] != new.one("PromptedAgentGate")["Tools"]
    main(["diff", str(old.directory), str(new.directory)])
    assert re.search(r"(?s)reaches every endpoint at once.*Policies\[.*Oslo.*Kobe", capsys.readouterr().out)


def test_a_supervisor_and_its_collaborator_can_share_an_engine(judged):
    member = judged(id="Member")
    result = Synthesized(judged(stack=member.stack, collaborators=[Collaborator(member, "Bills.")]).stack)
    [live] = (id for id in result.resources if id.startswith("MemberEndpoint"))
    assert [id[:9] for id in policies_of(result) if id in waits_for(result.resources, live)] == ["SkyMember"]


def test_an_action_that_no_tool_has_is_an_error(judged):
    with pytest.raises(RuntimeError, match=r"error\[policy\] .* Did you mean the-sky___get_weather\?"):
        Synthesized(judged("the-sky__get_weather").stack)


FORBID = "forbid(principal, action, resource)"


def add_policy(stack, text):
    stack.node.find_child("Engine").add_policy("More", statement=agentcore.PolicyStatement.from_cedar(text))
    return stack


@pytest.mark.parametrize("mode", [None, agentcore.PolicyEngineMode.LOG_ONLY])
def test_two_statements_in_one_policy_are_an_error(judged, mode):
    text = f'permit(principal, action, resource) when {{ context.input.city == "a//b" }}; {FORBID};'
    with pytest.raises(
        RuntimeError, match=r"error\[policy\] The policy Shop/Engine/More\S* has 2 statements"
    ):
        Synthesized(add_policy(judged(mode=mode).stack, text))


def test_a_comment_or_a_string_is_no_statement_and_names_no_action(judged):
    text = f"""
        // permit(principal, action == AgentCore::Action::"old___tool", resource);
        @permit("never") {FORBID} when {{ context.input.city == "\\"; forbid(" }};"""
    assert Synthesized(add_policy(judged().stack, text)).messages == []


def test_a_tool_that_no_policy_permits_is_a_warning_unless_they_only_log(judged):
    tools = [
        WEATHER,
        LambdaTools(FUNCTION_ARN + "2", functions=[ToolSpec("refund", "Refund.")], name="orders"),
    ]
    [message] = Synthesized(judged(tools=tools).stack).messages
    assert "No policy permits orders___refund" in message
    result = Synthesized(judged(tools=tools, mode=agentcore.PolicyEngineMode.LOG_ONLY).stack)
    assert (result.messages, result.one("Gateway")["PolicyEngineConfiguration"]["Mode"]) == ([], "LOG_ONLY")


def test_an_actions_name_follows_the_model_and_is_refused_where_no_policy_reaches(judged):
    tools = [
        WEATHER,
        ClientTools(functions=[ToolSpec("confirm", "Confirm.")]),
        McpServer("docs", "https://a.example"),
    ]
    more = KnowledgeBase("FGHIJ12345", "More.", name="more", managed=False)
    made = judged(tools=tools, model=NOVA, knowledge_bases=[BASE, more], shell=True)
    assert [made.action_name(name) for name in ("get_weather", "the_sky___get_weather", "more")] == [
        "theSky___get_weather",
        "theSky___get_weather",
        "more___Retrieve",
    ]
    refusals = dict.fromkeys(("confirm", "shell", "docs___search"), "no policy can judge it")
    for name, said in (
        refusals | {"Retrieve": "Several tools", "get_wether": "Did you mean get_weather"}
    ).items():
        with pytest.raises(PromptError, match=said):
            made.action_name(name)


def test_another_engines_policy_is_neither_judged_nor_waited_for(judged):
    stack = judged().stack
    agentcore.Policy(
        stack,
        "Theirs",
        policy_engine=agentcore.PolicyEngine(stack, "Other", policy_engine_name="other"),
        statement=agentcore.PolicyStatement.from_cedar(
            'permit(principal, action == AgentCore::Action::"bank___pay", resource);'
        ),
    )
    result = Synthesized(stack)
    earlier = waits_for(result.resources, result.id_of("HarnessEndpoint"))
    assert (result.messages, [id for id in earlier if id.startswith("Theirs")]) == ([], [])
