"""Which service `ask`, `chat` and `test` run a folder as, and what they say of what they leave out."""

import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness.everything import SKILL, order
from helpers import INSTRUCTION, SAFETY, SONNET, agent_files, template
from prompted_agent import McpServer, PromptError
from prompted_agent.cli import main
from prompted_agent.runtime import ConfigurationError
from prompted_agent.targets import SERVICES
from runtime_support import Agents, chat_completion, read_chat

WHOLE = {"ORCHESTRATION.json": template()}
POST = {"POST_PROCESSING/prefix.md": "Polish it."}
TOOLS = '''
from prompted_agent.runtime import tool_handler

def find(order: int):
    """Find."""
    return "shipped"

handler = tool_handler(find)
'''


@pytest.fixture
def run(server, folder, tmp_path, monkeypatch, capsys):
    """Writes a folder with one case, and runs a command on it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.py").write_text(TOOLS)

    def run(command, files=None, settings="", *options, model=SONNET):
        folder(
            agent_files({"cases.yaml": "cases: [{ask: Hi, equals: Hello}]"} | (files or {}), settings, model)
        )
        monkeypatch.setattr("sys.stdin", io.StringIO("Hi\n"))
        rest = {"ask": ["Hi"], "check": []}.get(command, [])
        server_options = [] if command == "check" else ["--base-url", server.url]
        return main([command, "agent", *rest, *server_options, *options]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("files", "settings", "asked", "target"),
    [
        ({}, 'target = "agent"', "harness", "harness"),
        ({}, 'target = "harness"', "agent", "agent"),
        ({}, 'target = "Harness"', None, "harness"),
        ({}, "", None, "agent"),
        ({"ORCHESTRATION/suffix.md": "Be kind."}, "", None, "agent"),
    ],
)
def test_every_command_chooses_the_service_by_one_rule(
    run, server, local, capsys, files, settings, asked, target
):
    options = ["--target", asked] if asked else []
    server.queue(*[chat_completion("Hello")] * 2)
    [case] = json.loads(run("test", files, settings, "--format", "json", *options)[1])["cases"]
    told = [run("ask", files, settings, *options)[2], local(files, settings, target=asked).notes[0]]
    main(["render", "agent", "--format", "json", *options])
    assert (case["target"], json.loads(capsys.readouterr().out)["target"]) == (target, target)
    assert [f"This runs as {SERVICES[target]}" in each for each in told] == [True, True]
    assert ["names no target" in each for each in told] == [not (asked or settings)] * 2


@pytest.mark.parametrize("target", ["agent", None])
def test_what_only_a_harness_takes_is_an_error_and_never_changes_the_target(local, target):
    with pytest.raises(ConfigurationError, match=r'no MCP server\. Add target = "harness"'):
        local(target=target, tools=[McpServer("docs", "http://127.0.0.1:9")])
    with pytest.raises(ConfigurationError, match="takes no skills"):
        local({"skills/loans/SKILL.md": SKILL}, target=target, skills=["skills/loans"])
    with pytest.raises(PromptError, match=r'tool-parameter.*target = "harness"'):
        local(target=target, tools=[order])
    with pytest.raises(ConfigurationError, match='Give "agent" or "harness"'):
        local(target="agents")


def test_an_edit_that_changes_the_service_counts_from_the_next_question(server, local, folder):
    server.queue(*[chat_completion("<answer>Hello</answer>")] * 2)
    client = local(settings='target = "harness"', target=None)
    assert client.ask("Hi").text == "<answer>Hello</answer>"
    folder(agent_files(WHOLE))
    client.reload()
    assert client.ask("Hi").text == "Hello"


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"ORCHESTRATION.json": '{"system": "$instruction$",'}, ""),
        ({"ORCHESTRATION.json": template(user="Hello")}, ""),
        (
            {"instruction.md": "Be brief.", "cases.yaml": "cases: [{ask: Hi, contians: a}]"},
            'target = "agent"',
        ),
        ({"cases.yaml": "cases: [{ask: Hi, contians: a}]"}, 'target = "harness"'),
        ({}, 'target = "harness"\ninference = {temperature = 0, top_p = 0.5}'),
    ],
)
@pytest.mark.parametrize("command", ["ask", "chat", "test"])
def test_what_check_refuses_is_refused_with_the_same_findings(server, run, command, files, settings):
    status, findings, _ = run("check", files, settings)
    assert status == 1
    assert run(command, files, settings) == (1, "", findings.rpartition("\nChecked")[0])
    assert not server.requests


def obedient(request):
    """A model that does what its prompt says, and nothing else."""
    prompt = "\n".join(text for _, text in read_chat(request))
    if "Give it one of these letters" in prompt:
        return chat_completion(f"<category>{'C' if 'Reject' in prompt else 'D'}</category>")
    if "<draft>" in prompt:
        draft = prompt.partition("<draft>")[2].partition("<")[0]
        tag = "final_response" if "<final_response>" in prompt else "reply"
        return chat_completion(f"<{tag}>{draft + '!' * ('Shout' in prompt)}</{tag}>")
    word = "Hello" if INSTRUCTION in prompt and "French" not in prompt else "Bonjour"
    reply = f"<answer>{word}</answer>" if "<answer>" in prompt else word
    return chat_completion(f"<thinking>A greeting.</thinking>{reply}")


SOUND = {
    "ORCHESTRATION.json": template(f"$instruction$ Reply in <answer>. {SAFETY}"),
    "PRE_PROCESSING/prefix.md": "Sort it.",
    **POST,
}
UNTAGGED = json.dumps({"messages": [{"role": "user", "content": [{"text": "<draft>$latest_response$<"}]}]})


@pytest.mark.parametrize(
    ("edit", "settings", "status"),
    [
        ({}, "", "passed"),
        (
            {"ORCHESTRATION.json": template(f"Reply in <answer>. {SAFETY}")},
            'ignore = ["placeholder-missing"]',
            "failed",
        ),
        ({"ORCHESTRATION.json": template()}, "", "failed"),
        ({"ORCHESTRATION.json": None, "ORCHESTRATION/suffix.md": "Be kind."}, "", "passed"),
        ({"ORCHESTRATION.json": None, "ORCHESTRATION/suffix.md": "Speak French."}, "", "failed"),
        ({}, 'inference.stop_sequences = ["<answer>"]', "failed"),
        ({"PRE_PROCESSING/prefix.md": "Reject greetings."}, "", "failed"),
        ({"POST_PROCESSING/prefix.md": "Shout."}, "", "failed"),
        ({"POST_PROCESSING/prefix.md": None, "POST_PROCESSING.json": UNTAGGED}, "", "failed"),
    ],
)
def test_an_edit_that_spoils_any_step_fails_a_case(server, run, edit, settings, status):
    server.queue(*[obedient] * 3)
    [case] = json.loads(run("test", SOUND | edit, settings, "--format", "json")[1])["cases"]
    assert (case["status"], case["target"], case["not_run"]) == (status, "agent", [])


def test_a_run_that_leaves_nothing_out_has_no_note(server, run):
    server.queue(chat_completion("Hello"))
    assert run("test", WHOLE, 'target = "agent"') == (
        0,
        "target: agent\nanswered by: small on a server\n1 passed, 0 failed, 0 with no verdict. 13 tokens.\n",
        "",
    )


@pytest.mark.parametrize("format", ["text", "json", "junit", "markdown"])
def test_every_format_names_the_target_and_what_is_not_run(server, run, format):
    whole = json.loads(template()) | {"top_p": 1}
    whole["messages"][0]["content"].append({"image": {}})
    files = {"ORCHESTRATION.json": json.dumps(whole), "MEMORY_SUMMARIZATION/prefix.md": "Sum it up."}
    server.queue(chat_completion("Hello"))
    status, out, err = run("test", files, "inference.top_k = 3", "--format", format)
    left_out = [
        "MEMORY_SUMMARIZATION is not run, since this run has no long-term memory.",
        "ORCHESTRATION's top_k is left out: there is no common way to send it to this model.",
        "Of the ORCHESTRATION template, the key top_p is left out.",
        "Of the ORCHESTRATION template, a block that is not text is left out.",
    ]
    expected = [
        ("target", "agent"),
        ("answered by", "small on a server"),
        *(("not run", each) for each in left_out),
    ]
    if format == "json":
        [case] = json.loads(out)["cases"]
        assert (case["target"], case["not_run"]) == ("agent", left_out)
    elif format == "junit":
        found = ElementTree.fromstring(out).iter("property")
        assert [(each.get("name"), each.get("value")) for each in found] == expected
    else:
        assert "\n".join(map(": ".join, expected)) in out
    assert (status, err.count('For a harness, put target = "harness" in agent.toml.')) == (0, 1)


TEXT = {"ORCHESTRATION.txt": f"$instruction$ {SAFETY} $tools$ $conversation_history$ $question$"}


@pytest.mark.parametrize(
    ("files", "settings", "options", "model", "said"),
    [
        (WHOLE, "steps.ORCHESTRATION.custom_parser = true", [], SONNET, "custom parser of ORCHESTRATION"),
        (POST, "steps.POST_PROCESSING.custom_parser = true", [], SONNET, "custom parser of POST_PROCESSING"),
        (TEXT, "", ["--tools", "shop.py"], "anthropic.claude-v2:1", "The tools are not offered"),
    ],
)
def test_where_the_missing_piece_decides_a_case_gets_no_verdict(
    server, run, files, settings, options, model, said
):
    status, out, _ = run("test", files, settings, *options, "--format", "json", model=model)
    [case] = json.loads(out)["cases"]
    assert (status, case["status"], said in case["message"], server.requests) == (1, "error", True, [])
    server.queue(*[chat_completion("<final_response>Hello</final_response>")] * 2)
    status, _, err = run("ask", files, settings, *options, model=model)
    assert (status, said in err) == (0, True)


def test_a_parser_of_a_step_that_never_runs_and_a_text_template_without_tools_leave_the_verdict(server, run):
    server.queue(chat_completion("Hello"))
    files = TEXT | {"MEMORY_SUMMARIZATION.txt": "$conversation$"}
    assert (
        run("test", files, "steps.MEMORY_SUMMARIZATION.custom_parser = true", model="anthropic.claude-v2")[0]
        == 0
    )


def test_our_own_wording_is_said_once_and_only_where_it_is_used(server, run):
    server.queue(*[chat_completion("Hello")] * 2)
    assert "own wording" not in run("ask", WHOLE)[2]
    said = "note: Our own wording stands in for the service's in the tool that asks the user.\n"
    assert run("ask", WHOLE, "", "--user-input")[2].count(said) == 1


@pytest.mark.parametrize("command", ["chat", "ask"])
def test_ask_and_chat_offer_the_tools_of_the_cases(server, run, command):
    server.queue(chat_completion("Hello"))
    files = WHOLE | {"cases.yaml": "tools: [nowhere, shop.py]\ncases: [{ask: Hi, equals: Hello}]"}
    status, out, err = run(command, files)
    assert (status, out, "No module named 'nowhere'" in err) == (0, "Hello\n", True)
    assert [tool["function"]["name"] for tool in server.requests[0].body.get("tools", ())] == ["find__find"]


def test_trace_shows_each_prompt_as_it_was_sent(server, run):
    server.queue(chat_completion(None, ("find__find", {"order": 7})), chat_completion("<answer>Shipped."))
    out = run("ask", WHOLE, "", "--tools", "shop.py", "--trace", "--model", "small")[1]
    assert out.startswith(f"""Question
    | Hi

1. ORCHESTRATION  small
  settings  temperature = 1, stop_sequences = ["</answer>"], template = OVERRIDDEN
  your instruction
    | {INSTRUCTION}
  added by the template
    | {SAFETY}
  tools
    | {{"name": "find__find", "description": "Find.", "schema": {{""")
    assert (
        """  the prompt as before, and then
  assistant message
    | find__find({"order": 7})
  user message
    | shipped
"""
        in out
    )


@pytest.mark.parametrize("option", [["--target", "agent"], ["--inline"]])
def test_the_service_of_an_arn_cannot_be_chosen(option, capsys):
    assert main(["ask", Agents.arn, "Hi", *option]) == main(["test", ".", "--on", Agents.arn, *option]) == 2
    assert capsys.readouterr().err.count(f"{option[0]} goes with a folder") == 2


@pytest.mark.parametrize("arguments", [["--target", "agent", "--tools", "shop.py"], ["--target", "harness"]])
def test_an_agent_and_a_harness_without_tools_load_no_extra_and_no_cdk(server, run, arguments):
    run("check")
    server.queue(chat_completion("Hello"))
    script = """
import sys
from prompted_agent.cli import main
main(sys.argv[1:])
print({"strands", "openai", "aws_cdk", "boto3"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, "ask", "agent", "Hi", "--base-url", server.url, *arguments]
    assert subprocess.check_output(command, text=True) == "Hello\nset()\n"


def test_a_reply_that_continues_an_open_answer_is_not_labelled_as_reasoning(run, server):
    server.queue(chat_completion("We are closed on Sundays.</answer>"))
    status, out, _ = run(
        "ask", {"ORCHESTRATION.json": template(last="$agent_scratchpad$<answer>")}, "", "--trace"
    )
    assert (status, "reasoning" in out, out.count("| We are closed on Sundays.")) == (0, False, 2)
