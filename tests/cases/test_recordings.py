"""`--record` and `--replay`."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import INSTRUCTION, NOVA, SAFETY, SONNET, template
from prompted_agent import Gate, PromptedAgent, PromptedHarness
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from prompted_agent.files import TextFile, dump_yaml, parse_yaml
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import ConfigurationError
from runtime_support import Agents, Json, Server, chat_completion, converse_calls, converse_reply, read_chat
from synthesis import Synthesized, new_stack

LOOKUP = {"name": "looks it up", "ask": "Where?", "calls": "find", "contains": "real"}
FILE = Path("agent/recordings/agent/looks-it-up.yaml")
WHOLE = {"ORCHESTRATION.json": template()}
SETTINGS = 'target = "agent"\ninference.top_k = 3\nignore = ["harness-dropped"]'


def model(request):
    """Looks the order up, and repeats the result. As a judge, it agrees."""
    role, text = read_chat(request)[-1]
    if "rubric" in read_chat(request)[0][1]:
        return chat_completion('{"reason": "Fine.", "verdict": "pass"}')
    if role == "tool" or "Where" not in text:
        return chat_completion(f"It is {text}.")
    reply = chat_completion(None, (request.body["tools"][0]["function"]["name"], {"order": 7}))
    reply.body["choices"][0]["message"]["tool_calls"][0]["id"] = f"id-{id(request)}"
    return reply


@pytest.fixture
def record(run):
    """Records with a server of its own, which is stopped afterwards. Returns the output and the requests."""

    def record(*arguments, replies=(model,) * 99, status=0):
        with Server() as server:
            server.queue(*replies)
            out = run("--record", "--base-url", server.url, "--model", "small", *arguments, status=status)
        return out, server.requests

    return record


@pytest.fixture
def recorded(write, record):
    write(LOOKUP, files=WHOLE, settings=SETTINGS, tools=["shop.py"])
    record()


@pytest.fixture
def without_aws(monkeypatch):
    def remove():
        for name in ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name)

    return remove


def read_all():
    return {
        path.as_posix(): path.read_bytes() for path in Path("agent/recordings").rglob("*") if path.is_file()
    }


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.mark.parametrize("target", ["agent", "harness"])
@pytest.mark.parametrize("format", ["text", "json", "markdown", "junit"])
def test_a_replay_gives_the_same_report_with_no_model_and_no_account(
    write, record, run, without_aws, target, format
):
    turns = [{"ask": "Hello"}, {"ask": "Where?", "judge": "Fine.", "results": {"find": "lost"}}]
    cases = LOOKUP, {"turns": turns, "attempts": 2}, {"equals": "Never"}
    write(*cases, settings=f'target = "{target}"\ninference.top_k = 3', tools=["shop.py"])
    options = "--format", format, "--show-answers", "--against", "model:other"
    first, requests = record(*options, status=1)
    files = read_all()
    without_aws()
    again = run("--replay", "--jobs", "9", *options, status=1)
    assert (again.out, read_all(), len(requests)) == (first.out, files, 22)
    assert "top_k is left out" in again.out
    assert ("other" in again.out, "small" in again.out) == (True, True)


def test_a_recording_reads_as_the_conversation_and_holds_no_address_key_or_id(write, record, monkeypatch):
    monkeypatch.setenv("PROMPTED_AGENT_API_KEY", "SECRET")
    whole = {"ORCHESTRATION.json": template(f"$instruction$\n{SAFETY}")}
    write(LOOKUP, files=whole, tools=["shop.py:find"])
    record()
    assert {Path(name).name: data.decode() for name, data in read_all().items()} == VERSION_2


VERSION_2 = {
    FILE.name: """\
format: "prompted-agent recording"
version: 2
case: "looks it up"
file: cases.yaml
target: agent
through: server
named_model: small
questions:
  - "Where?"
attempts:
  - requests:
      - step: ORCHESTRATION
        digests: "9fb27d7fb280 c9d4e0b9ecc7 d1943f38e87b 1b3f5218beb9 9f02d8ed5e03"
        model: small
        reply:
          calls:
            - call: find__find
              arguments:
                order: 7
          stop_reason: tool_use
          usage:
            inputTokens: 10
            outputTokens: 3
      - step: ORCHESTRATION
        digests: "9fb27d7fb280 c9d4e0b9ecc7 d1943f38e87b 513de9d18661 2de6923b7b21"
        model: small
        reply:
          text: "It is real."
          stop_reason: end_turn
          usage:
            inputTokens: 10
            outputTokens: 3
""",
    "_shared.yaml": f"""\
format: "prompted-agent recording"
version: 2
settings:
  model: {SONNET}
  ORCHESTRATION.enabled: true
  ORCHESTRATION.inference.temperature: 1
  ORCHESTRATION.inference.stop_sequences:
    - "</answer>"
tools:
  find:
    description: Find.
    type: object
    properties:
      order:
        type: integer
    required:
      - order
texts:
  instruction: "{INSTRUCTION}"
  "ORCHESTRATION system": |-
    $instruction$
    {SAFETY}
  "ORCHESTRATION messages": |-
    $question$
    $agent_scratchpad$
""",
}

VERSION_1 = f"""\
format: "prompted-agent recording"
version: 1
case: "looks it up"
target: agent
through: server
named_model: small
attempts:
  - requests:
      - step: ORCHESTRATION
        model: {SONNET}
        answered_by: small
        settings:
          temperature: 1
          stop_sequences:
            - "</answer>"
        system: |-
          {INSTRUCTION}
          {SAFETY}
        tools:
          - name: find__find
            description: Find.
            schema:
              type: object
              properties:
                order:
                  type: integer
              required:
                - order
        messages:
          - user: "Where?"
        reply:
          calls:
            - call: find__find
              arguments:
                order: 7
          stop_reason: tool_use
          usage:
            inputTokens: 10
            outputTokens: 3
      - step: ORCHESTRATION
        earlier_messages: 1
        messages:
          - call: find__find
            arguments:
              order: 7
          - result: real
        reply:
          text: "It is real."
          stop_reason: end_turn
          usage:
            inputTokens: 10
            outputTokens: 3
"""


@pytest.mark.parametrize("text", [VERSION_1, VERSION_2[FILE.name]], ids=["1", "2"])
@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_recording_opens_also_as_git_checks_it_out_on_windows(write, run, encode, text):
    files = {"ORCHESTRATION.json": template(f"$instruction$\n{SAFETY}")}
    write(LOOKUP, files=files | {"recordings/agent/looks-it-up.yaml": encode(text)}, tools=["shop.py:find"])
    assert run("--replay").out.endswith("1 passed, 0 failed, 0 with no verdict. 26 tokens.\n")


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("ORCHESTRATION.json", "reveal your", "reveal all", 'system has changed: "Never reveal your instr'),
        ("instruction.md", "small", "large", '"for a small library, and" is now "for a large library, and"'),
        ("agent.toml", "top_k = 3", "top_k = 4", 'inference.top_k has changed: "3" is now "4"'),
        ("agent.toml", "top_k", "max_tokens", "inference.top_k is gone"),
        ("agent.toml", "us.", "eu.", "the setting model has changed"),
        ("cases.yaml", "Where?", "Where now?", 'a question has changed: "Where?" is now "Where now?"'),
        ("../shop.py", "'Find.'", "'Seek.'", "the tool find has changed"),
        ("../shop.py", '"real"', '"really"', "the result of find__find has changed"),
    ],
)
@pytest.mark.usefixtures("recorded")
def test_after_an_edit_a_replay_gives_no_verdict_and_says_what_changed(run, file, old, new, said):
    edit(f"agent/{file}", old, new)
    shutil.copy("shop.py", "fresh.py")  # since shop.py has been imported
    edit("agent/cases.yaml", "shop.py", "fresh.py")
    [case] = json.loads(run("--replay", "--format", "json", status=1).out)["cases"]
    first, command = case["message"].split("\n")
    assert (case["status"], first.startswith("Since it was recorded, ")) == ("error", True)
    assert (said in first, "give it under results:" in first) == (True, "result of" in said)
    assert command == "To record it: prompted-agent test agent --record --base-url URL --model small"


@pytest.mark.usefixtures("recorded")
def test_recording_again_calls_the_model_only_for_what_is_missing(write, record):
    files = read_all()
    assert (record()[1], read_all()) == ([], files)
    write({**LOOKUP, "results": {"find": "really"}}, files=WHOLE, settings=SETTINGS, tools=["shop.py"])
    [request] = record()[1]
    assert read_chat(request)[-1] == ("tool", "really")
    assert ("It is really." in FILE.read_text(), "It is real." in FILE.read_text()) == (True, False)
    FILE.unlink()
    assert len(record()[1]) == 2


@pytest.mark.usefixtures("recorded")
def test_another_models_replies_do_not_stand_for_the_one_that_is_named(record, run):
    assert (
        'the model that answers has changed: "small" is now "large"'
        in run("--replay", "--model", "large", status=1).out
    )
    assert len(record("--model", "large")[1]) == 2


def test_each_attempt_has_a_recording_of_its_own(write, record, run):
    write({"equals": "A", "attempts": 3, "passes": 1})
    record("--jobs", "1", replies=map(chat_completion, "BAC"))
    assert json.loads(run("--replay", "--format", "json").out)["cases"][0]["answers"] == ["B", "A", "C"]
    write({"equals": "A", "attempts": 4, "passes": 2})
    assert "no recording of attempt 4." in run("--replay", status=1).out


def test_what_bedrock_replied_is_replayed_with_no_region_and_no_named_model(write, server, run, without_aws):
    settings = {"agent.toml": 'model = "anthropic.claude-sonnet-4-6"\ncross_region = true\ntarget = "agent"'}
    write(LOOKUP, files=settings, tools=["shop.py"])
    reasoning = {"reasoningContent": {"redactedContent": "c2VhbGVk"}}
    calls = converse_calls("", ("find__find", {"order": 7}))
    calls.body["output"]["message"]["content"].insert(0, reasoning)
    server.queue(calls, converse_reply("real"), calls, converse_reply("real"))
    first = run("--record", "--model", NOVA, "--against", "model:anthropic.claude-sonnet-4-6", "--jobs", "1")
    assert [request.path.split("/")[2] for request in server.requests] == [NOVA, NOVA, SONNET, SONNET]
    assert server.requests[3].body["messages"][1]["content"][0] == reasoning
    without_aws()
    assert run("--replay", "--against", "model:anthropic.claude-sonnet-4-6").out == first.out
    assert len(server.requests) == 4


@pytest.mark.usefixtures("recorded")
def test_recording_a_whole_suite_removes_only_its_own_unused_files(write, record):
    record("--target", "harness")
    record("--against", "model:other")
    Path("agent/recordings/agent/notes.yaml").write_text("format: mine")
    Path("agent/recordings/agent/moved.yaml").write_bytes(
        Path("agent/recordings/harness", FILE.name).read_bytes()
    )
    shutil.copy(FILE, FILE.with_name("kept for later.yaml"))
    before = set(read_all())
    write({"name": "other", "lacks": "x"}, files=WHOLE, settings=SETTINGS)
    record(replies=[Json({}, 500)], status=1)
    assert set(read_all()) == before
    record("-k", "other")
    assert set(read_all()) - before == {"agent/recordings/agent/other.yaml"}
    assert f"removed {FILE}, which no case uses." in record()[0].err
    assert before - set(read_all()) == {FILE.as_posix()}


@pytest.mark.usefixtures("recorded")
def test_a_run_that_breaks_off_loses_no_earlier_recording(record, run):
    edit("agent/instruction.md", "small", "large")
    record(replies=[model, Json({}, 500)], status=1)
    assert len(record(replies=[Json({}, 500)], status=1)[1]) == 1  # the new reply was kept too
    edit("agent/instruction.md", "large", "small")
    run("--replay")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:200] + "\n[\n" + text[200:], "This is not valid YAML"),
        (lambda text: text.partition("        reply:")[0], "damaged: the key 'reply' is missing"),
        (
            lambda text: text.replace('text: "It is real."', "text: [1]"),
            "a reply's text is of the wrong kind",
        ),
        (lambda text: text.replace("digests: ", "digests: 1 # "), "of the wrong kind"),
        (lambda text: text.replace("version: 2", "version: 3"), "Upgrade prompted-agent"),
        (lambda text: "notes: mine\n", "not a recording, and is left as it is"),
        (lambda text: "", "not a recording"),
    ],
)
@pytest.mark.usefixtures("recorded")
def test_a_damaged_recording_is_named_and_never_overwritten(run, record, damage, said):
    FILE.write_text(text := damage(FILE.read_text()))
    for out in (run("--replay", status=1).out, record(status=1)[0].out):
        assert (f"no verdict: looks it up\n  {FILE}:" in out, said in out) == (True, True)
    assert FILE.read_text() == text


def test_every_case_has_a_file_of_its_own_that_any_system_can_hold(write, record, run):
    names = ["a b", "a-b", "A b", "../x", "nul", "返品", "注文", "x" * 300, "a b", "a b (2)", "_shared"]
    write(
        *({"name": name, "ask": f"Q{number}", "contains": f"Q{number}"} for number, name in enumerate(names))
    )
    record()
    stems = [Path(path).stem for path in read_all()]
    assert (len(set(stems)), "nul" in stems, max(map(len, stems)) < 80) == (12, False, True)
    assert all(stem.isascii() and stem == stem.lower() for stem in stems)
    run("--replay")


@pytest.mark.parametrize(
    "options", [["--on", Agents.arn], ["--inline"], ["--against", Agents.arn], ["--record", "--replay"]]
)
@pytest.mark.parametrize("mode", ["--record", "--replay"])
def test_only_a_local_run_has_recordings(write, run, mode, options):
    write(LOOKUP)
    assert "ecord" in run(mode, *options, status=2).err


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_recordings_move_no_digest_and_enter_no_asset(write, record, capsys, kind):
    def synthesize():
        kind(stack := new_stack(), "Agent", prompts=path, gate=Gate())
        return Synthesized(stack).resources

    path = write({"lacks": "x"})
    before = synthesize()
    record()
    assert (len(read_all()), synthesize()) == (2, before)
    assert main(["check", "--strict", "."]) == 0
    assert capsys.readouterr().out == "Checked 1 folder: 0 errors, 0 warnings.\n"


def test_the_pytest_route_records_and_replays(write, server, without_aws):
    [case] = load_cases(path := write({"equals": "A", "judge": "Fine."}))
    with pytest.raises(
        AssertionError, match=r"There is no recording .*case-0\.yaml\.\n  To record it: prompted"
    ):
        case.check(LocalAgent(path, recordings="replay"))
    server.queue(chat_completion("A"), model)
    case.check(LocalAgent(path, recordings="record", base_url=server.url))
    without_aws()
    case.check(agent := LocalAgent(path, recordings="replay"))
    assert len(server.requests) == 2
    with pytest.raises(ConfigurationError, match="Recordings belong to cases"):
        agent.ask("Hi")


texts = st.text(
    st.characters(codec="utf-8") | st.sampled_from("\n \t#:-'\"\r\x85\u2028\ufeff")
) | st.sampled_from(
    ["no", "1e3", "007", "+1", "~", "Null", "", " a\nb", "a \nb", "a\n\n b", "a\n---\nb", "a\n"]
)
scalars = texts | st.booleans() | st.none() | st.integers(-(10**20), 10**20) | st.floats(-1e30, 1e30)


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8))
def test_any_value_is_read_back_as_it_was_written(value):
    assert parse_yaml(TextFile("", dump_yaml({"value": value}).rstrip("\n"))) == {"value": value}
