"""The benchmarks compare like with like."""

from collections import Counter
from importlib import import_module

import pytest
from aws_cdk.aws_bedrock import CfnKnowledgeBase

from helpers import ROOT
from synthesis import Synthesized, new_stack

ROLE_ARN = "arn:aws:iam::123456789012:role/pages"
PROMPTS = ROOT / "benchmarks/contenders/prompts"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def summary(stack):
    result = Synthesized(stack)
    kinds = Counter(r["Type"] for r in result.resources.values() if r["Type"] != "AWS::Lambda::LayerVersion")
    agent = result.one("Agent")
    tools = [
        group["FunctionSchema"]["Functions"][0]["Parameters"]
        for group in agent.get("ActionGroups", [])
        if "FunctionSchema" in group
    ]
    features = {"KnowledgeBases", "GuardrailConfiguration", "MemoryConfiguration"} & agent.keys()
    return (
        kinds,
        agent["Instruction"].strip(),
        result.steps["ORCHESTRATION"]["InferenceConfiguration"],
        tools,
        features,
    )


def test_the_smallest_agent_is_the_same_on_all_three():
    stacks = {name: new_stack() for name in ("ours", "alpha", "l1")}
    for name, stack in stacks.items():
        import_module(f"contenders.{name}").smallest(stack, "Agent", PROMPTS)
    assert summary(stacks["ours"]) == summary(stacks["alpha"]) == summary(stacks["l1"])
    assert import_module("line_counts").lines_of("ours", "smallest") <= 5


def test_the_support_agent_is_the_same_in_half_the_lines():
    from examples import support_resources as given
    from examples.support_tools.orders import order_status

    stacks = {name: new_stack() for name in ("ours", "alpha")}
    for name, stack in stacks.items():
        resources = (
            given.orders_function(stack),
            order_status,
            CfnKnowledgeBase(
                stack,
                "Pages",
                name="pages",
                role_arn=ROLE_ARN,
                knowledge_base_configuration={"type": "VECTOR"},
            ),
            given.guardrail(stack),
        )
        import_module(f"contenders.{name}").support(stack, "Agent", PROMPTS, *resources)
    assert summary(stacks["ours"]) == summary(stacks["alpha"])
    lines_of = import_module("line_counts").lines_of
    assert 2 * lines_of("ours", "support") <= lines_of("alpha", "support")


def test_the_harness_is_the_same_on_l1():
    def summarize(contender):
        stack = new_stack()
        import_module(f"contenders.{contender}").harness(stack, "Agent", PROMPTS.with_name("harness_prompts"))
        result = Synthesized(stack)
        harness, rights = result.one("Harness"), result.one("Policy")["PolicyDocument"]["Statement"]
        return (
            sorted(resource["Type"] for resource in result.resources.values()),
            harness["SystemPrompt"][0]["Text"].strip(),
            [
                harness[key]
                for key in ("AllowedTools", "Memory", "MaxIterations", "MaxTokens", "TimeoutSeconds")
            ],
            [(each["Effect"], each["Action"], each.get("Condition")) for each in rights],
        )

    assert summarize("ours") == summarize("l1")
