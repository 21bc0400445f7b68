import jsii
import pytest
from aws_cdk import Aspects, IAspect, Tags
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgent

from helpers import INSTRUCTION, SONNET, agent_files, template
from prompted_agent import ClientTools, Inference, LambdaTools, PromptedAgent, PromptedHarness, PromptError
from prompted_agent.cli import main
from synthesis import ALIAS_ARN, Synthesized, errors_of, get_weather, new_function, new_stack


@jsii.implements(IAspect)
class Describe:
    def visit(self, node):
        if isinstance(node, CfnAgent):
            node.description = "Set by an aspect"


def live(agent, change=lambda made: None, files=None, **options):
    stack = new_stack()
    change(agent(files, 'strategy = "direct"', scope=stack, **options))
    result = Synthesized(stack)
    return result.id_of("AgentAlias"), result.one("AgentAlias")["Description"]


def test_whatever_shapes_the_agent_moves_the_alias_and_keeps_its_id(agent):
    aliases = [
        live(agent),
        live(agent, inference=Inference(max_tokens=5)),
        live(agent, lambda made: made.add_tools(ClientTools(functions=[get_weather]))),
        live(agent, lambda made: setattr(made.cfn_agent, "instruction", INSTRUCTION * 2)),
        live(agent, lambda made: made.cfn_agent.add_property_override("Description", "a")),
        live(agent, lambda made: made.cfn_agent.add_override("Properties.Description", "b")),
        live(
            agent, lambda made: made.cfn_agent.add_property_deletion_override("PromptOverrideConfiguration")
        ),
        live(agent, lambda made: Aspects.of(made.stack).add(Describe())),
        live(agent, files={"instruction.md": INSTRUCTION + "許可"}),
        live(agent, files={"instruction.md": INSTRUCTION + "拒否"}),
    ]
    assert len({id for id, _ in aliases}) == 1
    assert len({description for _, description in aliases}) == len(aliases)


def test_an_edit_after_a_first_synthesis_counts(agent, stack):
    made = agent()
    before = Synthesized(stack).one("AgentAlias")
    made.cfn_agent.description = "Later"
    assert Synthesized(stack).one("AgentAlias") != before


def test_tags_metadata_and_grants_do_not_move_the_alias(agent):
    def decorate(made):
        Tags.of(made).add("team", "mail")
        made.cfn_agent.add_property_override("Tags.extra", "x")
        made.cfn_agent.add_override("Metadata.note", "x")
        made.grant_invoke(iam.User(made.stack, "User"))
        # Reading a property through jsii changes how it crosses into Python afterwards.
        assert made.cfn_agent.prompt_override_configuration.prompt_configurations[0].inference_configuration
        assert made.cfn_agent.action_groups[0].function_schema.functions[0].parameters

    tools = [ClientTools(functions=[get_weather])]
    assert live(agent, decorate, tools=tools, test_alias_tags={"a": "b"}) == live(agent, tools=tools)


@pytest.mark.parametrize(
    ("name", "moves"), [("Description", True), ("Tags", False), ("TestAliasTags", False)]
)
def test_diff_and_the_digest_agree_on_what_makes_a_version(agent, capsys, name, moves):
    def deploy(text):
        made = agent(scope=new_stack())
        made.cfn_agent.add_property_override(name, text if name == "Description" else {"team": text})
        return Synthesized(made.stack)

    before, after = deploy("a"), deploy("b")
    main(["diff", str(before.directory), str(after.directory)])
    assert (before.one("AgentAlias") != after.one("AgentAlias")) is moves
    assert (
        f"The alias live {'will move to a new version' if moves else 'will not move'}."
        in capsys.readouterr().out
    )


def test_logical_ids_names_and_the_digest_are_promises(folder):
    """Deployed stacks hold these. A change here replaces resources, or cuts a version for every user."""
    path = folder(agent_files({"ORCHESTRATION.json": template()}, 'ignore = ["harness-dropped"]'))
    pinned = {}
    for kind in (PromptedAgent, PromptedHarness):
        stack = new_stack()
        kind(stack, "Agent", prompts=path, tools=[LambdaTools(new_function(stack), functions=[get_weather])])
        for id, resource in Synthesized(stack).resources.items():
            named = ("AgentName", "HarnessName", "EndpointName", "Name", "Description")
            pinned[id] = next(
                (resource["Properties"][key] for key in named if key in resource["Properties"]), None
            )
    assert pinned == {
        "FnServiceRoleB9001A96": None,
        "Fn9270CBC0": None,
        "AgentRole9D587F56": None,
        "Agent255F68E9": "Shop-Agent-798C7EA4",
        "AgentPolicy5007C7F5": None,
        "AgentAliaslive2BB4C149": "prompted-agent 129376fafe365b2c2ee0f5d3a8f287b9",
        "AgentPermission76d264e8A51091AC": None,
        "PromptedAgentRuntime3103ebe7Layer61F7F27D": "prompted-agent",
        "AgentHarnessE0DB7751": "Shop_Agent_798C7EA4",
        "AgentEndpointlive913719DF": "live",
        "AgentGatewayRole77EC67AD": None,
        "AgentGatewayE35337F6": "Shop-Agent-Gateway-CFF88573",
        "AgentGatewayTargetgetweather3E24D460": "get-weather",
        "AgentGatewayPolicyCDE8B714": None,
        "AgentGatewayPermission76d264e854C42DF0": None,
    }


def test_further_aliases_are_pinned_or_follow(agent, stack):
    made = agent()
    made.add_alias("prod", version=3)
    made.keep_access(model=SONNET)
    made.add_alias("beta")
    aliases = {alias["AgentAliasName"]: alias for alias in Synthesized(stack).all("AgentAlias")}
    assert aliases["prod"]["RoutingConfiguration"] == [{"AgentVersion": "3"}]
    assert "Description" not in aliases["prod"]
    assert aliases["beta"]["Description"] == aliases["live"]["Description"]
    with pytest.raises(PromptError, match="taken"):
        made.add_alias("live")
    made.add_alias("no spaces", version="latest")
    assert errors_of(stack) == ["name-invalid", "name-invalid"]


def test_invoking_is_granted_on_the_alias(agent, stack):
    user = iam.User(stack, "User")
    agent().grant_invoke(user)
    imported = PromptedAgent.from_alias_arn(stack, "Theirs", ALIAS_ARN)
    imported.grant_invoke(user)
    result = Synthesized(stack)
    assert result.grants("UserDefault") == {
        "bedrock:InvokeAgent": [f"<{result.id_of('AgentAlias')}.AgentAliasArn>", ALIAS_ARN]
    }
    assert imported.alias_id == "ALIAS12345"
    with pytest.raises(PromptError, match="agent-alias/AGENT/ALIAS"):
        PromptedAgent.from_alias_arn(stack, "Wrong", ALIAS_ARN.replace("agent-alias/AGENT12345", "agent"))
