"""The gate waits for all that this app defines and the agent uses, and runs again after an edit of it."""

import pytest
from aws_cdk import CfnResource, Tags
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3

from prompted_agent import Gate, KnowledgeBase, LambdaTools, PromptedAgent, PromptedHarness
from runtime_support import Harness
from synthesis import Synthesized, get_weather, new_function, new_stack, waits_for

CASES = {"cases.yaml": "cases:\n  - ask: A bill\n    contains: accounts"}


def function_by_its_arn(stack, make, word):
    code = lambda_.Code.from_inline(f"print('{word}')")
    function = lambda_.Function(stack, "Used", runtime=lambda_.Runtime.PYTHON_3_13, handler="a.b", code=code)
    make(tools=[LambdaTools(function.function_arn, functions=[get_weather])])


def table_that_a_tool_reads(stack, make, word):
    table = CfnResource(stack, "Used", type="AWS::SSM::Parameter", properties={"Value": word})
    function = new_function(stack, environment={"NAME": table.ref})
    make(tools=[LambdaTools(function, functions=[get_weather])])


def own_target(stack, make, word):
    agentcore.CfnGatewayTarget(
        stack,
        "Used",
        name="own",
        gateway_identifier=make().gateway.gateway_id,
        target_configuration={"mcp": {"mcpServer": {"endpoint": f"https://example.com/{word}"}}},
    )


def data_source(stack, make, word):
    base = CfnResource(stack, "Base", type="AWS::Bedrock::KnowledgeBase")
    bedrock.CfnDataSource(
        stack,
        "Used",
        name="pages",
        knowledge_base_id=base.ref,
        data_source_configuration={"type": "S3", "s3Configuration": {"bucketArn": f"arn:aws:s3:::{word}"}},
    )
    make(knowledge_bases=[KnowledgeBase(base.ref, "The pages.", name="pages")])


def later_grant(stack, make, word):
    s3.Bucket.from_bucket_name(stack, "Theirs", word).grant_read(make())


def own_policy(stack, make, word):
    statement = iam.PolicyStatement(actions=["s3:GetObject"], resources=[f"arn:aws:s3:::{word}/*"])
    iam.Policy(stack, "Used", roles=[make().role], statements=[statement])


@pytest.fixture
def build(agent, service):
    def synthesize(define, word="first"):
        stack, kind = new_stack(), PromptedHarness if service is Harness else PromptedAgent
        settings = "" if service is Harness else 'target = "agent"'
        define(
            stack, lambda **more: agent(CASES, settings, scope=stack, kind=kind, gate=Gate(), **more), word
        )
        return Synthesized(stack)

    return synthesize


@pytest.mark.parametrize(
    "define",
    [function_by_its_arn, table_that_a_tool_reads, own_target, data_source, later_grant, own_policy],
)
def test_the_gate_waits_for_what_the_agent_uses_and_follows_its_edits(build, service, define):
    if define is own_target and service is not Harness:
        pytest.skip("only a harness has a gateway")
    result = build(define)
    gate = result.id_of("PromptedAgentGate")
    edited = [id for id, resource in result.resources.items() if "first" in str(resource)]
    assert (len(edited), edited[0] in waits_for(result.resources, gate)) == (1, True)
    assert "gate" not in result.warnings
    digests = [
        each.one("PromptedAgentGate")["Tools"] for each in (result, build(define), build(define, "next"))
    ]
    assert digests[0] == digests[1] != digests[2]


def test_tags_and_what_the_agent_does_not_use_run_no_cases(build):
    def define(stack, make, word):
        make(tools=[LambdaTools(new_function(stack), functions=[get_weather])])
        Tags.of(stack).add("build", word)
        new_function(stack, "Caller", environment={"WORD": word})

    assert (
        build(define).one("PromptedAgentGate")["Tools"]
        == build(define, "next").one("PromptedAgentGate")["Tools"]
    )


def test_what_waits_for_live_is_a_warning_and_no_cycle(build):
    def define(stack, make, word):
        made = make()
        statement = iam.PolicyStatement(actions=["s3:GetObject"], resources=[made.invoke_arn])
        iam.Policy(stack, "Late", roles=[made.role], statements=[statement])

    result = build(define)
    [message] = result.messages
    assert "The cases run before Shop/Late/Resource is deployed" in message
    assert not any(
        id.startswith("Late") for id in waits_for(result.resources, result.id_of("PromptedAgentGate"))
    )
