"""A pinned version keeps the rights and the variants that it needs."""

from aws_cdk import Duration

from helpers import NOVA, SONNET, agent_files
from prompted_agent import KnowledgeBase, LambdaTools
from prompted_agent.cli import main
from synthesis import Synthesized, bundles_of, errors_of, get_weather, new_function, new_stack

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
        made = agent(scope=stack, **(old if is_old else {}))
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
    made.add_alias("production", version=1).connect(
        new_function(stack, timeout=Duration.minutes(1)), prompts=released
    )
    result = Synthesized(stack)
    assert [each["variants"] for each in bundles_of(result).values()] == [
        {"role": {"staff": ["Give 1% off."]}}
    ]
    assert result.warnings == []
