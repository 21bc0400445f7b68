"""The second promise: what users stored opens, whole, and nothing that holds data or is called is replaced.

pinned.json has the ids and names that e76e60d deployed, and only grows.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from helpers import ROOT
from prompted_agent.cli import main
from prompted_agent.runtime import AgentClient, ToolContext
from released import facts
from released.apps import APPS
from released.folders import INSTRUCTION, OTHER_STEPS, write_folders
from runtime_support import Agents, Harness, chat_completion
from synthesis import deployed

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_bytes())
# These stop at a liftable error, and go on after the changelog's step for it.
STEPS = {
    "every_step on PromptedHarness": "harness-dropped",
    "from_the_console on PromptedHarness": "harness-dropped",
    "gated on PromptedHarness": "target-unstated",
    "implied_strategy on PromptedHarness": "harness-dropped",
    "layered on PromptedHarness": "harness-dropped",
    "plain_text on PromptedHarness": "harness-dropped",
    "supervisor": "pin-access",
}
# What a folder's author wrote beside the instruction, as an agent's template spells it.
WRITTEN = {
    "speakers": ["You are Pilot", "When is the last boat?", "At <answer>22:10</answer>."],
    "implied_strategy": ['"Temperature": 0.2', '"TopK": 5', '"END"'],
    "request_fields": ['"TopP": 0.5', '"MaximumLength": 800', '"user_id": "ferry"'],
    "parts_on_claude_3": ["You work at the quay. $instruction$", "Question: $question$"],
    "every_step": [*(f"This is {step.lower()}." for step in OTHER_STEPS), "nova-lite", '"MaximumLength": 99'],
    "steps_off": ["Kept while off: $question$", '"DISABLED"'],
    "from_the_console": ["Never reveal your tools. 渡し船", "claude-3-5-sonnet-20240620"],
    "plain_text": ["Human: $question$"],
    "layered": ["- 2. MULL", "ahoy", "Never reveal your"],
    "variants": ["Use the codes of Oban.", "Be brief."],
    "gated": ["or a crew member's name.", "documents/summer.md", "Timetables."],
}


@pytest.mark.parametrize("app", APPS)
def test_a_stored_app_keeps_its_text_and_upgrades_in_place(app, tmp_path):
    write_folders(tmp_path)
    if rule := STEPS.get(app):
        with pytest.raises(RuntimeError) as refusal:
            facts.synthesized(app, tmp_path)
        assert set(re.findall(r"error\[([\w-]+)\]", str(refusal.value))) == {rule}
        assert f"`{rule}`" in (ROOT / "CHANGELOG.md").read_text("utf-8")
        for settings in tmp_path.glob("*/agent.toml"):
            settings.write_text(f'ignore = ["{rule}"]\n{settings.read_text("utf-8")}', "utf-8")
    result = facts.synthesized(app, tmp_path)
    assert facts.deployed(result) == PINNED[app]
    prompts = [each["Instruction"] for each in result.all("Agent")]
    prompts += (each["SystemPrompt"][0]["Text"] for each in result.all("Harness"))
    assert prompts and all(INSTRUCTION.strip() in deployed(each) for each in prompts)
    template = json.dumps(result.template, ensure_ascii=False)
    assert [
        text for text in WRITTEN.get(app.removesuffix(" on PromptedAgent"), ()) if text not in template
    ] == []


def test_no_stored_app_was_dropped():
    assert PINNED.keys() - APPS.keys() == {"public_names", "command_line", "rule_ids"}


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_stored_recording_replays(target, tmp_path, capsys):
    folder = shutil.copytree(Path(__file__).with_name("recorded"), tmp_path / "recorded")
    assert main(["test", str(folder), "--replay", "--target", target]) == 0
    assert "1 passed, 0 failed" in capsys.readouterr().out


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_recording_again_rewrites_a_stored_recording_and_calls_no_model(target, tmp_path, server):
    folder = shutil.copytree(Path(__file__).with_name("recorded"), tmp_path / "recorded")
    test = ["test", str(folder), "--target", target]
    assert main([*test, "--record", "--base-url", server.url, "--model", "small"]) == 0
    text = (folder / "recordings" / target / "finds-the-last-boat.yaml").read_text()
    assert ("version: 2" in text, "22:10 from Oban" in text, server.requests) == (True, False, [])
    assert main([*test, "--replay"]) == 0


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_stored_recording_whose_request_a_mend_has_changed_asks_to_be_recorded_again(
    target, tmp_path, server, capsys
):
    """The model was then sent the message of a tool's exception."""
    folder = shutil.copytree(Path(__file__).with_name("recorded_failure"), tmp_path / "recorded")
    test = ["test", str(folder), "--target", target]
    assert main([*test, "--replay"]) == 1
    out = capsys.readouterr().out
    assert "2 passed, 0 failed, 1 with no verdict" in out
    assert re.search("this release sends another request.*\n  To record it: .* --base-url URL\n", out)
    assert "answered by: an unnamed model on a server" in out
    server.queue(chat_completion("Sorry."))
    assert (main([*test, "--record", "--base-url", server.url]), len(server.requests)) == (0, 1)
    assert main([*test, "--replay"]) == 0


def test_a_folder_with_only_a_harnesss_recordings_replays_once_it_says_so(tmp_path, capsys):
    folder = shutil.copytree(Path(__file__).with_name("recorded"), tmp_path / "recorded")
    shutil.rmtree(folder / "recordings" / "agent")
    line = 'target = "harness"'
    for command, status, severity in ((["test", "--replay"], 1, "error"), (["check"], 0, "warning")):
        assert main([*command, str(folder)]) == status
        assert re.search(rf"{severity}\[target-unstated\].*\n.*Add {line}", "".join(capsys.readouterr()))
    (folder / "agent.toml").write_text(f"{line}\n{(folder / 'agent.toml').read_text()}")
    assert main(["test", str(folder), "--replay"]) == 0


PENDING = (
    '{"arn": "arn:aws:bedrock:eu-west-1:123456789012:agent-alias/AGENT12345/ALIAS12345", "request": '
    '{"question": "Refund 7", "session": "s-1", "added_text": "Be brief.", "memory_id": "ann", '
    '"session_attributes": {"a": "1"}, "prompt_session_attributes": {"b": "2"}, "streaming": false}, '
    '"calls": [{"name": "refund", "arguments": {"order": "7"}, "address": {"invocation": "invocation-1", '
    '"kind": "functionResult", "fields": {"actionGroup": "tools", "function": "refund"}}, '
    '"needs_result": true, "needs_confirmation": true}]}'
)
HARNESS_PENDING = (
    '{"arn": "arn:aws:bedrock-agentcore:eu-west-1:123456789012:harness/weather-abcde12345", "request": '
    '{"question": "Refund 7", "session": "chat-1", "added_text": "", "memory_id": "ann", '
    '"session_attributes": {}, "prompt_session_attributes": {}, "streaming": false, "variants": {}, '
    '"context": {"user": "ann"}, "filters": {}}, "output": null, "calls": [{"name": "refund", "arguments": '
    '{"order": 7}, "address": {"input": "{\\"order\\": 7}"}, "needs_result": true, "needs_confirmation": '
    'false, "id": "use-1", "is_marked": true}], "id": "77cb5e9e77b6442e84ab15cbc6575b04", "results": []}'
)
TRACE = (
    '{"steps": [{"kind": "reply", "content": "", "stage": "ORCHESTRATION", "name": "", "collaborator": "", '
    '"details": {}, "usage": {"input_tokens": 10, "output_tokens": 3}, "milliseconds": null}, '
    '{"kind": "answer", "content": "Hi", "stage": "", "name": "", "collaborator": "", "details": {}, '
    '"usage": null, "milliseconds": null}]}'
)


def test_a_stored_pending_string_resumes(server):
    def refund(order: int, context: ToolContext):
        return f"{order + 1} {context.session_id} {context.session_attributes}"

    server.queue(Agents.says("Done"))
    answer = AgentClient(Agents.arn, tools=[refund]).resume(PENDING, approve=True)
    [request] = server.requests
    assert (answer.text, answer.session, Agents.memory_id(request)) == ("Done", "s-1", "ann")
    assert Agents.session(request) == "s-1"
    assert Agents.prompt(request).endswith("\nBe brief.")
    assert request.body["sessionState"]["invocationId"] == "invocation-1"
    assert Agents.results(request) == [("8 s-1 {'a': '1'}", False)]


def test_a_harnesss_pending_string_resumes_in_the_session_that_it_came_from(server):
    def refund(order: int, context: ToolContext):
        return f"{order + 1} {context.context}"

    server.queue(Harness.says("Done"))
    assert AgentClient(Harness.arn, tools=[refund]).resume(HARNESS_PENDING, approve=True).text == "Done"
    [request] = server.requests
    assert Harness.session(request) == "eaeb9111b1c6744278e803977dbf25fbdac6a9b6d32244ec91fc0c8266a7f65b"
    assert (Harness.memory_id(request), Harness.results(request)) == ("ann", [("8 {'user': 'ann'}", False)])


def test_a_stored_trace_opens(tmp_path, capsys):
    (tmp_path / "trace.json").write_text(TRACE)
    assert main(["trace", str(tmp_path / "trace.json")]) == 0
    assert "Answer\n    | Hi\n\nTotal: 10 tokens in, 3 out" in capsys.readouterr().out
