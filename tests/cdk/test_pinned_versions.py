"""A pinned version keeps the rights and the variants that it needs."""

import re

import pytest
from aws_cdk import Duration

from helpers import NOVA, SONNET, agent_files
from prompted_agent import Hook, KnowledgeBase, LambdaTools, PromptedAgent, PromptedHarness
from prompted_agent.cli import main
from synthesis import FUNCTION_ARN, Synthesized, bundles_of, errors_of, get_weather, new_function, new_stack

VARIANT = {"variants/role/staff.md": "Give 5% off."}


def test_a_pinned_version_can_keep_what_it_needs_and_diff_says_when_it_does_not(agent, capsys):
    def deploy(is_old, keeps=False):
        stack = new_stack()
        function = new_function(stack)
        old = {
            "model": NOVA,
            "guardrail": "abc123",
            "knowledge_bases": [KnowledgeBase("KB12345678", "Rules.")],
            "tools": [LambdaTools(function, functions=[get_weather], layer=False)],
        }
        made = agent(settings='ignore = ["pin-access"]', scope=stack, **(old if is_old else {}))
        made.add_alias("production", version=1)
        if keeps:
            made.keep_access(
                model=NOVA, guardrail="abc123", knowledge_bases=["KB12345678"], functions=[function]
            )
        return Synthesized(stack)

    first, lossy, kept = deploy(True), deploy(False), deploy(False, keeps=True)
    main(["diff", str(first.directory), str(lossy.directory)])
    lost = capsys.readouterr().out
    for action in (
        "bedrock:InvokeModel",
        "bedrock:ApplyGuardrail",
        "bedrock:Retrieve",
        "lambda:InvokeFunction",
    ):
        assert f"production is pinned, and loses {action} on " in lost
    main(["diff", str(first.directory), str(kept.directory)])
    assert "loses" not in capsys.readouterr().out
    assert kept.id_of("Permission") == first.id_of("Permission")


def test_a_pinned_alias_does_not_get_the_drafts_variants_in_silence(agent, stack):
    made = agent(VARIANT)
    made.add_alias("beta").connect(new_function(stack, "A", timeout=Duration.minutes(1)))
    assert Synthesized(stack).warnings == []
    made.add_alias("production", version=1).connect(new_function(stack, "B", timeout=Duration.minutes(1)))
    made.keep_access(model=SONNET)
    assert errors_of(stack) == ["pin-bypassed"]


def test_a_pinned_alias_can_be_given_its_own_variants(agent, stack, folder):
    released = folder(agent_files({"variants/role/staff.md.j2": "Give {{ v }} off."}), "v1")
    made = agent({"variants/role/staff.md.j2": "Give all {{ v }} off."}, variables={"v": "1%"})
    made.keep_access(model=SONNET)
    made.add_alias("production", version=1).connect(
        new_function(stack, timeout=Duration.minutes(1)), prompts=released
    )
    result = Synthesized(stack)
    assert [each["variants"] for each in bundles_of(result).values()] == [
        {"role": {"staff": ["Give 1% off."]}}
    ]
    assert result.warnings == []


TOOLS = [LambdaTools(FUNCTION_ARN, functions=[get_weather])]
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abcdef123456"


@pytest.mark.parametrize(
    ("kind", "files", "settings", "options"),
    [
        (PromptedAgent, {}, "", {"tools": TOOLS, "knowledge_bases": [KnowledgeBase("KB12345678", "Rules.")]}),
        (
            PromptedAgent,
            {"POST_PROCESSING/prefix.md": "Be plain."},
            f'steps.POST_PROCESSING.model = "{NOVA}"',
            {},
        ),
        (PromptedAgent, {}, "", {"model": PROFILE, "base_model": NOVA}),
        (PromptedHarness, {}, "", {"hooks": [Hook("before_tool_call", FUNCTION_ARN)]}),
    ],
)
def test_a_pin_is_refused_until_it_keeps_its_rights_and_the_message_has_the_line(
    agent, kind, files, settings, options
):
    def pin(made):
        (made.add_alias if kind is PromptedAgent else made.add_endpoint)("stable", version=1)
        return made

    def list_rights(stack):
        result = Synthesized(stack)
        granted = {(action, each) for action, resources in result.grants().items() for each in resources}
        return granted | {("called by the agent", each["FunctionName"]) for each in result.all("Permission")}

    first, pinned, edited = new_stack(), new_stack(), new_stack()
    agent(files, settings, scope=first, kind=kind, guardrail="abc123", **options)
    [error] = pin(
        agent(files, settings, scope=pinned, kind=kind, guardrail="abc123", **options)
    ).node.validate()
    assert re.search(r"test_pinned_versions.py:\d+: error\[pin-access\] stable is pinned", error)

    newest = pin(agent(scope=edited, kind=kind, model="us.amazon.nova-lite-v1:0"))
    newest.keep_access(guardrail="other1")
    assert errors_of(edited) == ["pin-access"]  # every version has a model
    for call in re.findall(r"keep_access\(.*?\)", error):
        exec(f"newest.{call}", {"newest": newest})
    assert list_rights(first) <= list_rights(edited)


def test_a_construct_is_named_by_its_path(agent, stack):
    made = agent(tools=[LambdaTools(new_function(stack, "Orders"), functions=[get_weather])])
    made.add_alias("stable", version=1)
    assert f'call keep_access(model="{SONNET}", functions=[<Shop/Orders>]).' in made.node.validate()[0]
