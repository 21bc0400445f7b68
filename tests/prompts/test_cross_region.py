"""One folder serves stages in several geographies."""

import json

import pytest

from helpers import agent_files, brief
from prompted_agent import PromptedAgent, PromptedHarness, PromptError
from prompted_agent.cli import main
from runtime_support import converse_reply
from synthesis import Synthesized, new_stack

BARE = "anthropic.claude-sonnet-4-6"


@pytest.fixture
def prompts(folder):
    return lambda model=BARE, more="": folder(
        agent_files(settings=f"cross_region = true\n{more}", model=model)
    )


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize(
    ("region", "prefix"),
    [("us-west-2", "us"), ("eu-central-1", "eu"), ("ap-northeast-1", "jp"), ("ap-southeast-2", "au")],
)
def test_the_stacks_region_picks_the_profile_and_its_rights(prompts, kind, region, prefix):
    stack = new_stack(region)
    assert kind(stack, "Agent", prompts=prompts()).prompts.model == f"{prefix}.{BARE}"
    result = Synthesized(stack)
    assert f'"{prefix}.{BARE}"' in json.dumps(result.resources)
    assert result.grants()["bedrock:InvokeModel"][0].endswith(f":inference-profile/{prefix}.{BARE}")
    assert result.warnings == []


def test_cross_region_gives_a_steps_model_a_profile(prompts):
    stack = new_stack("eu-west-1")
    PromptedAgent(
        stack,
        "Agent",
        prompts=prompts(more='strategy = "direct"\n[steps.ORCHESTRATION]\nmodel = "amazon.nova-pro-v1:0"'),
    )
    assert Synthesized(stack).steps["ORCHESTRATION"]["FoundationModel"] == "eu.amazon.nova-pro-v1:0"


@pytest.mark.parametrize(
    ("region", "model", "said"),
    [
        (None, BARE, 'Give the stack env=Environment(region="...")'),
        ("sa-east-1", BARE, f"name global.{BARE} in place of cross_region"),
        ("us-east-1", f"us.{BARE}", f"Write {BARE} as the model"),
    ],
)
def test_where_no_profile_follows_it_says_why(prompts, region, model, said):
    with pytest.raises(PromptError) as refusal:
        PromptedAgent(new_stack(region), "Agent", prompts=prompts(model))
    assert brief(refusal.value.findings) == ["error cross-region agent.toml:2"]
    assert said in refusal.value.findings[0].fix


def test_a_profile_named_in_code_wins(prompts):
    agent = PromptedAgent(new_stack(), "Agent", prompts=prompts(), model=f"global.{BARE}")
    assert agent.prompts.model == f"global.{BARE}"


def test_the_command_line_needs_a_region_only_to_name_the_profile(prompts, capsys):
    path = str(prompts())
    assert main(["check", path, "--strict"]) == 0
    assert main(["check", path, "--region", "sa-east-1"]) == 1
    capsys.readouterr()
    assert main(["render", path, "--region", "ap-northeast-3", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == f"jp.{BARE}"


def test_a_call_from_this_machine_takes_its_own_region(prompts, server, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-3")
    server.queue(converse_reply("Hello"))
    assert main(["ask", str(prompts()), "Hi"]) == 0
    assert f"/eu.{BARE}/" in server.requests[0].path


PRO, LITE, LITE_2 = "amazon.nova-pro-v1:0", "amazon.nova-lite-v1:0", "amazon.nova-2-lite-v1:0"
HAIKU = "anthropic.claude-haiku-4-5-20251001-v1:0"


@pytest.mark.parametrize(
    ("model", "region", "prefix"),
    [
        (LITE, "ca-central-1", "ca"),
        (LITE, "il-central-1", "eu"),
        (PRO, "ap-northeast-1", "apac"),
        (PRO, "ap-south-1", "apac"),
        (LITE_2, "ap-northeast-1", "jp"),
        (LITE_2, "ca-central-1", "us"),
        (HAIKU, "ap-south-1", "in"),
        (HAIKU, "eu-west-2", "eu"),
        (BARE, "ca-west-1", "us"),
        (BARE, "ap-southeast-6", "au"),
        ("anthropic.claude-opus-5", "ap-south-2", "in"),
        ("anthropic.claude-opus-4-8", "us-gov-west-1", "us-gov"),
        ("openai.gpt-6-sol", "us-west-2", "us"),
    ],
)
def test_each_model_gets_its_own_profile_for_the_region(prompts, capsys, model, region, prefix):
    path = str(prompts(model, 'target = "harness"'))
    assert main(["render", path, "--region", region, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == f"{prefix}.{model}"


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize(
    ("model", "region", "fix"),
    [
        (PRO, "eu-west-2", "Remove cross_region: the bare id is served in eu-west-2."),
        (PRO, "ca-central-1", "Use another model or region, or name a profile in place of cross_region."),
        *(
            (
                model,
                region,
                f"Use another model or region. If requests may go anywhere, name global.{model} in place of "
                "cross_region.",
            )
            for model, region in [
                (LITE_2, "eu-west-2"),
                (LITE_2, "ap-northeast-2"),
                (LITE_2, "ap-southeast-1"),
                ("anthropic.claude-haiku-5-5", "ap-southeast-6"),
                ("anthropic.claude-opus-5", "ap-northeast-1"),
            ]
        ),
    ],
)
def test_a_region_that_no_profile_of_the_model_serves_is_refused(prompts, kind, model, region, fix):
    with pytest.raises(PromptError) as refusal:
        kind(new_stack(region), "Agent", prompts=prompts(model))
    assert [each.fix for each in refusal.value.findings if each.rule == "cross-region"] == [fix]


def test_the_profile_of_an_unknown_model_is_assumed_only_when_the_author_accepts_it(prompts):
    model = "anthropic.claude-opus-6"
    with pytest.raises(PromptError) as refusal:
        PromptedHarness(new_stack("eu-west-1"), "Agent", prompts=prompts(model))
    assert [each.rule for each in refusal.value.findings if each.severity == "error"] == ["cross-region"]
    accepted = prompts(model, 'ignore = ["cross-region"]')
    assert PromptedHarness(new_stack("eu-west-1"), "Agent", prompts=accepted).prompts.model == f"eu.{model}"
