"""What the author wrote is never left out in silence, and what is locked is never left out at all."""

import pytest
from aws_cdk import Duration

from helpers import INSTRUCTION, SAFETY, agent_files, brief, findings_of, template
from prompted_agent import Documents, PromptedAgent, PromptedHarness, PromptError
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import AgentClient, ConfigurationError
from runtime_support import Agents, converse_reply
from synthesis import FUNCTION_ARN, Synthesized, errors_of, new_function, new_stack

WHOLE = {"ORCHESTRATION.json": template()}
VARIANT = {"variants/role/staff.md": "Be exact."}
CARRYING = {"ORCHESTRATION.json": template(f"$instruction$ {SAFETY} $prompt_session_attributes$")}
SKILL = {"skills/loans/SKILL.md": "---\nname: loans\ndescription: Use it to renew a loan.\n---\nAsk."}
PAGES = {"documents/rules/loans.md": "A book is lent for three weeks."}


@pytest.mark.parametrize(
    ("target", "files", "settings", "rule", "locked"),
    [
        ("harness", WHOLE, "", "harness-dropped", "ORCHESTRATION.json"),
        (
            "harness",
            {"PRE_PROCESSING/prefix.md": "Screen it."},
            "",
            "harness-dropped",
            "PRE_PROCESSING/prefix.md",
        ),
        (
            "harness",
            {"POST_PROCESSING/prefix.md": "Be plain."},
            "",
            "harness-dropped",
            "steps.POST_PROCESSING",
        ),
        (
            "harness",
            {"ORCHESTRATION/safety.md": "Never put a name inside <answer> tags."},
            "",
            "harness-dropped",
            "ORCHESTRATION/",
        ),
        ("harness", {}, "steps.ORCHESTRATION.custom_parser = true", "harness-dropped", "steps"),
        ("agent", SKILL, 'skills = ["skills/loans"]', "harness-only", "skills"),
        ("agent", WHOLE | VARIANT, "", "variants-not-carried", "variants/role/staff.md"),
    ],
)
def test_a_loss_is_liftable_unless_it_is_locked(folder, target, files, settings, rule, locked):
    def rules(own, above):
        layers = [folder(agent_files(files, f"{own}\n{settings}")), folder({"agent.toml": above}, "team")]
        return [(each.severity, each.rule) for each in findings_of(layers, target=target)]

    lifting = f'ignore = ["{rule}", "locked"]'
    assert rules("", "") == [("error", rule)]
    assert rules('locked = ["instruction.md", "model"]', lifting) == []
    assert rules(f'locked = ["{locked}"]', lifting) == [("error", "locked")]


def test_a_whole_template_that_keeps_a_locked_part_is_no_way_to_drop_it_on_a_harness(folder):
    base = folder(agent_files({"ORCHESTRATION/safety.md": SAFETY}, 'locked = ["ORCHESTRATION/safety.md"]'))
    team = folder(WHOLE | {"agent.toml": 'ignore = ["harness-dropped"]'}, "team")
    assert findings_of([base, team]) == []
    assert brief(findings_of([base, team], target="harness")) == ["error locked ORCHESTRATION.json:1"]


def test_a_harness_refuses_a_whole_template_and_once_lifted_has_the_instruction(agent, stack):
    agent(WHOLE, kind=PromptedHarness)
    assert errors_of(stack) == ["harness-dropped"]
    agent(WHOLE, 'ignore = ["harness-dropped"]', scope=(lifted := new_stack()), kind=PromptedHarness)
    assert Synthesized(lifted).one("Harness")["SystemPrompt"] == [{"Text": INSTRUCTION}]


@pytest.mark.parametrize(
    ("suffix", "severity"),
    [("New input: $question$", "warning"), ("Answer this without naming any price: $question$", "error")],
)
def test_a_label_that_is_left_out_with_its_placeholder_loses_nothing(found, suffix, severity):
    findings = found({"ORCHESTRATION/suffix.md": suffix}, target="harness")
    assert brief(findings) == [f"{severity} harness-dropped suffix.md:1"]


def test_a_template_without_the_instruction_is_refused(found):
    files = {"ORCHESTRATION.json": template(SAFETY)}
    assert brief(found(files)) == ["error placeholder-missing ORCHESTRATION.json:1"]
    assert found(files, 'ignore = ["placeholder-missing"]') == []


def open_client(path, **options):
    return AgentClient(Agents.arn, prompts=path, **options)


@pytest.mark.parametrize("make", [open_client, LocalAgent])
@pytest.mark.parametrize(
    ("files", "options"), [(VARIANT, {}), ({}, {"dynamic_prompt": lambda _: "Be brief."})]
)
def test_a_caller_refuses_text_that_the_template_has_no_place_for(folder, make, files, options):
    with pytest.raises(PromptError, match=r"ORCHESTRATION.json:1: error\[variants-not-carried\]"):
        make(folder(agent_files(WHOLE | files)), **options)
    make(folder(agent_files(WHOLE | files, 'ignore = ["variants-not-carried"]')), **options).close()
    make(folder(agent_files(CARRYING | files)), **options).close()


def test_attributes_alone_may_be_meant_for_tools(folder, server):
    server.queue(converse_reply("<answer>Yes</answer>"), Agents.says("Yes"))
    for make in (LocalAgent, open_client):
        with make(folder(agent_files(WHOLE))) as client:
            assert client.ask("Hi", prompt_session_attributes={"user": "7"}).text == "Yes"


@pytest.mark.parametrize(
    ("files", "settings", "options", "is_refused"),
    [
        (WHOLE, "", {}, True),
        (CARRYING, "", {}, False),
        (WHOLE, 'ignore = ["variants-not-carried"]', {}, False),
        (WHOLE, "", {"custom_orchestration": FUNCTION_ARN}, False),
    ],
)
def test_a_connected_function_knows_that_too(agent, stack, monkeypatch, files, settings, options, is_refused):
    agent(files, settings, **options).connect(new_function(stack, timeout=Duration.minutes(1)))
    result = Synthesized(stack)
    monkeypatch.syspath_prepend(result.asset(result.one("LayerVersion")["Content"]["S3Key"]) / "python")
    for name, value in (
        result.one("Function")["Environment"]["Variables"] | {"PROMPTED_AGENT_ARN": Agents.arn}
    ).items():
        monkeypatch.setenv(name, value)
    AgentClient.from_env().close()
    if is_refused:
        with pytest.raises(ConfigurationError, match="would never get the text of dynamic_prompt"):
            AgentClient.from_env(dynamic_prompt=str)
    else:
        AgentClient.from_env(dynamic_prompt=str).close()


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_documents_that_nothing_lists(agent, stack, found, tmp_path, kind):
    assert brief(found(PAGES)) == ["warning document-unlisted documents:None"]
    agent(PAGES, kind=kind)
    assert errors_of(stack) == ["document-unlisted"]
    other = new_stack()
    agent(PAGES, 'ignore = ["document-unlisted"]', "Lifted", other, kind)
    agent({"documents/.gitkeep": ""}, "", "Empty", other, kind)
    listed = Documents(tmp_path / "Part/documents/rules", description="Rules.")
    agent(PAGES, "", "Part", other, kind, knowledge_bases=[listed])
    assert Synthesized(other).warnings == []
