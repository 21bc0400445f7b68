"""The two promises: programs keep working, and what users stored still opens and deploys as it did.

pinned.json was recorded from commit 841039d, and only grows. A value in it is never edited. Where a
fault is corrected, corrections.json gives the new value with the fault's name.
"""

import json
from pathlib import Path

import pytest

from prompted_agent.cli import main
from prompted_agent.runtime import AgentClient, ToolContext
from released import facts
from released.apps import APPS
from released.folders import write_folders
from runtime_support import Agents

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_bytes())
CORRECTIONS = json.loads(Path(__file__).with_name("corrections.json").read_bytes())


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored")
    write_folders(path)
    return path


def still_takes(released, current):
    """Whether every call that the released parameters took still means the same."""
    # A parameter may become optional.
    was_required = {name for name, _, default in released if default == "required"}
    current = [
        [name, kind, "required" if name in was_required else default] for name, kind, default in current
    ]
    positional = [parameter for parameter in released if parameter[1].startswith("POSITIONAL")]
    added = [parameter for parameter in current if parameter not in released]
    return (
        current[: len(positional)] == positional
        and all(parameter in current for parameter in released)
        and all(default != "required" or kind.startswith("VAR") for _, kind, default in added)
    )


@pytest.mark.parametrize("read", [facts.public_names, facts.command_line, facts.rule_ids])
def test_what_programs_use_is_still_there(read):
    pinned, current = PINNED[read.__name__], read()
    for name in pinned.keys() & current.keys():
        if name.endswith("()") and still_takes(pinned[name], current[name]):
            current[name] = pinned[name]
    # What is only in `current` is new, and record.py pins it.
    assert current == pinned


@pytest.mark.parametrize(
    ("current", "verdict"),
    [
        ([["a", "POSITIONAL_OR_KEYWORD", "1"], ["b", "KEYWORD_ONLY", "None"]], True),
        ([["b", "POSITIONAL_OR_KEYWORD", "1"], ["a", "POSITIONAL_OR_KEYWORD", "1"]], False),
        ([["a", "POSITIONAL_OR_KEYWORD", "1"], ["b", "KEYWORD_ONLY", "required"]], False),
        ([["a", "POSITIONAL_OR_KEYWORD", "2"]], False),
        ([["a", "KEYWORD_ONLY", "1"]], False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(current, verdict):
    assert still_takes([["a", "POSITIONAL_OR_KEYWORD", "1"]], current) is verdict


@pytest.mark.parametrize("app", APPS)
def test_a_stored_app_deploys_as_it_did(app, root):
    corrected = {}
    for apps in CORRECTIONS.values():
        corrected |= apps.get(app, {})
    assert facts.deployed(app, root) == PINNED[app] | corrected


def test_no_stored_app_was_dropped():
    assert PINNED.keys() - APPS.keys() == {"public_names", "command_line", "rule_ids"}


PENDING = (
    '{"arn": "arn:aws:bedrock:eu-west-1:123456789012:agent-alias/AGENT12345/ALIAS12345", "request": '
    '{"question": "Refund 7", "session": "s-1", "added_text": "Be brief.", "memory_id": "ann", '
    '"session_attributes": {"a": "1"}, "prompt_session_attributes": {"b": "2"}, "streaming": false}, '
    '"calls": [{"name": "refund", "arguments": {"order": "7"}, "address": {"invocation": "invocation-1", '
    '"kind": "functionResult", "fields": {"actionGroup": "tools", "function": "refund"}}, '
    '"needs_result": true, "needs_confirmation": true}]}'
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
    assert Agents.prompt(request).endswith("\nBe brief.")
    assert request.body["sessionState"]["invocationId"] == "invocation-1"
    assert Agents.results(request) == [("8 s-1 {'a': '1'}", False)]


def test_a_stored_trace_opens(tmp_path, capsys):
    (tmp_path / "trace.json").write_text(TRACE)
    assert main(["trace", str(tmp_path / "trace.json")]) == 0
    assert "Answer\n    | Hi\n\nTotal: 10 tokens in, 3 out" in capsys.readouterr().out
