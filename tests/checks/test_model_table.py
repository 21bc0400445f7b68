"""The table of models gives sound verdicts and sound suggestions."""

import re

import pytest

from helpers import NOVA, SONNET, agent_files, findings_of
from prompted_agent import PromptedHarness
from prompted_agent.findings import Location
from prompted_agent.models._lookup import KNOWN, PREFIXES, look_up, other_purpose
from synthesis import Synthesized, new_stack

REGIONS = [
    None,
    "us-east-1",
    "us-west-2",
    "us-gov-west-1",
    "ca-central-1",
    "eu-west-2",
    "il-central-1",
    "ap-northeast-1",
    "ap-south-1",
    "sa-east-1",
]


@pytest.mark.parametrize("region", REGIONS)
def test_every_suggested_model_id_passes(region):
    from prompted_agent.checks import check_model

    ids = [
        *KNOWN,
        "amazon.titan-embed-text-v2:0",
        "anthropic.claude-sonet-4-6",
        "amazon.nova-pro",
        "claude-opus-5",
    ]
    suggested = {
        id
        for prefix in ("", *(f"{each}." for each in PREFIXES))
        for bare in ids
        for finding in check_model(look_up(prefix + bare), Location(), region)
        for id in re.findall(r"[\w-]+\.[\w.:-]*\w", finding.fix.partition(" To accept it")[0])
    }
    assert suggested
    assert {
        id: found for id in suggested if (found := list(check_model(look_up(id), Location(), region)))
    } == {}


THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2000}}


@pytest.mark.parametrize(
    ("model", "step", "expected"),
    [
        ("us.amazon.nova-premier-v1:0", {}, ["warning model-retired"]),
        ("us.meta.llama3-2-90b-instruct-v1:0", {}, ["warning model-retired"]),
        ("us.anthropic.claude-opus-5", {}, []),
        ("anthropic.claude-opus-5", {}, ["warning model-needs-profile"]),
        ("us.anthropic.claude-sonnet-5-5", {}, []),
        ("eu.anthropic.claude-sonnet-5-5", {}, []),
        ("eu.anthropic.claude-fable-5-1", {}, ["warning model-region"]),
        ("us.anthropic.claude-opus-5", {"inference": {"temperature": 1}}, ["error sampling-refused"]),
        (SONNET, {"inference": {"temperature": 0}, "request_fields": THINKING}, ["error sampling-refused"]),
        (SONNET, {"request_fields": THINKING}, []),
        (NOVA, {"inference": {"temperature": 0}, "request_fields": THINKING}, []),
        ("us.anthropic.claude-opus-4-7", {"request_fields": THINKING}, ["error sampling-refused"]),
        ("us.anthropic.claude-opus-4-8", {"request_fields": THINKING}, ["error sampling-refused"]),
        ("us.anthropic.claude-sonnet-5", {"request_fields": THINKING}, ["error sampling-refused"]),
        ("us.anthropic.claude-haiku-5-5", {"request_fields": THINKING}, ["warning sampling-refused"]),
        ("us.anthropic.claude-sonnet-5", {"request_fields": {"thinking": {"type": "adaptive"}}}, []),
        ("us.amazon.nova-2-lite-v1:0", {}, ["error model-not-served"]),
        (SONNET, {"model": "us.amazon.nova-2-lite-v1:0"}, ["error model-not-served"]),
        ("openai.gpt-5.4", {}, ["error model-not-served"]),
        ("openai.gpt-6-astra", {}, ["error model-not-served"]),
        ("openai.gpt-6-sol", {}, ["error model-not-served"]),
        ("us.openai.gpt-5.6-sol", {}, []),
    ],
)
def test_a_model_and_its_settings_get_the_tables_verdict(found, model, step, expected):
    findings = found(settings='strategy = "direct"', model=model, steps={"ORCHESTRATION": step})
    assert [f"{each.severity} {each.rule}" for each in findings] == expected


@pytest.mark.parametrize(
    "model", ["us.anthropic.claude-opus-6", "us.anthropic.claude-sonnet-4-7", "zai.glm-4.8"]
)
def test_no_suggestion_changes_a_version(found, model):
    [finding] = found(model=model)
    assert (finding.rule, "Did you mean" in finding.fix) == ("model-unknown", False)


def test_every_text_model_that_the_cdk_lists_is_known():
    from aws_cdk.aws_bedrock import FoundationModelIdentifier as Listed

    ids = {getattr(Listed, name).model_id for name in dir(Listed) if re.fullmatch("[A-Z][A-Z0-9_]+", name)}
    assert {re.sub(r":\d+k$", "", id) for id in ids if not other_purpose(id)} - KNOWN.keys() == set()


@pytest.mark.parametrize(
    ("model", "most"),
    [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 64_000),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", 64_000),
        ("us.anthropic.claude-opus-4-7", 128_000),
        (NOVA, 10_000),
    ],
)
def test_max_tokens_is_held_to_the_models_exact_limit(found, model, most):
    assert found(model=model, target="harness", inference={"max_tokens": most}) == []
    [finding] = found(model=model, target="harness", inference={"max_tokens": most + 1})
    assert finding.message.endswith(f" {most:,}.")


@pytest.mark.parametrize("model", ["openai.gpt-6-sol", "openai.gpt-6-luna", "openai.gpt-6.1-sol"])
def test_a_bare_gpt_6_on_a_harness_goes_to_the_responses_api(folder, model):
    stack = new_stack("us-east-1")
    PromptedHarness(stack, "Agent", prompts=folder(agent_files(model=model)))
    result = Synthesized(stack)
    assert result.one("Harness")["Model"]["BedrockModelConfig"] == {
        "ModelId": model,
        "ApiFormat": "responses",
    }
    assert result.warnings == []


def test_a_bare_gpt_6_needs_a_profile_where_the_responses_api_lacks_it(folder):
    [finding] = findings_of(folder(agent_files(model="openai.gpt-6-sol")), "us-west-2", target="harness")
    assert (finding.severity, finding.rule) == ("error", "model-needs-profile")
    assert finding.fix.startswith("Use us.openai.gpt-6-sol. ")


def test_a_model_that_agents_lack_suits_a_harness_and_can_be_accepted(found):
    model = "us.amazon.nova-2-lite-v1:0"
    assert found(model=model, target="harness") == []
    assert found(model=model, settings='ignore = ["model-not-served"]') == []


@pytest.mark.parametrize(
    "model",
    [
        "deepseek.v3-v1:0",
        "google.gemma-3-27b-it",
        "minimax.minimax-m2.1",
        "mistral.mixtral-8x7b-instruct-v0:1",
        "moonshot.kimi-k2-thinking",
        "nvidia.nemotron-nano-9b-v2",
        "qwen.qwen3-coder-480b-a35b-v1:0",
        "us.writer.palmyra-x5-v1:0",
        "zai.glm-4.7-flash",
    ],
)
def test_a_legacy_model_is_named(found, model):
    [finding] = found(model=model, target="harness")
    assert (finding.rule, finding.fix) == ("model-retired", "Move to us.amazon.nova-pro-v1:0.")


def test_a_harness_is_told_of_a_thinking_budget_that_its_model_refuses(found):
    steps = {"ORCHESTRATION": {"request_fields": THINKING}}
    findings = found(model="us.anthropic.claude-opus-4-8", target="harness", steps=steps)
    assert [each.message for each in findings if each.rule == "sampling-refused"] == [
        "anthropic.claude-opus-4-8 refuses thinking with budget_tokens."
    ]
