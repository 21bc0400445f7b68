"""Runs the Python blocks of the run-time pages, in order, against the loopback server."""

import re
import shlex
import shutil

import pytest

from helpers import ROOT, read_page
from prompted_agent.cli import main
from runtime_support import CUT, Agents, chat_completion, converse_reply


def reply(request):
    if request.path.endswith("/converse"):
        return converse_reply("Yes.")
    if "messages" in request.body:
        return chat_completion("Yes.")
    question = request.body.get("inputText")
    if question is None:
        return Agents.says(Agents.results(request)[0][0])
    if "JSON Schema" in question:
        return Agents.says('{"city": "Bergen", "rain": true}')
    if question.startswith("Cancel"):
        return Agents.calls(("cancel_order", {"order_id": 42}), wanted="USER_CONFIRMATION_AND_RESULT")
    return [*Agents.begins("First,"), CUT] if "report" in question else Agents.says("Ye", "s.")


@pytest.fixture
def run_page(server, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "prompts/weather", tmp_path / "prompts/weather")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROMPTED_AGENT_ARN", Agents.arn)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    server.queue(*[reply] * 20)

    def run(name):
        page = read_page(name)
        exec(
            compile("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), name, "exec"),
            {"__name__": "__main__"},
        )
        return capsys.readouterr().out.splitlines()

    return run


def test_the_examples_of_the_runtime_page_run(run_page, server):
    *printed, error, tool = run_page("runtime.md")
    assert printed == [
        "Yes. 3",
        "Yes. (end_turn)",
        "Order 42 is cancelled.",
    ]
    assert error.endswith("So far: First,")
    assert tool == """{"city": "Bergen", "temperature": 14} {'last_city': 'Bergen'}"""
    assert re.search("meteorologist.*Use Fahrenheit", Agents.prompt(server.requests[3]), re.S)


def test_the_examples_of_the_back_ends_page_run(run_page):
    first, *_, calls, cancelled, forecast = run_page("back-ends.md")
    assert first == '{"type": "text_delta", "text": "Ye"}'
    assert calls == "(ToolCall(name='cancel_order', arguments={'order_id': 42}),)"
    assert (cancelled, forecast) == ("Order 42 of ann is cancelled.", "Forecast(city='Bergen', rain=True)")


def test_the_examples_of_the_traces_page_run(run_page, capsys):
    assert run_page("traces.md") == ["reply Usage(input_tokens=10, output_tokens=3)", "answer None"]
    assert main(["trace", "trace.json"]) == 0
    assert "Answer\n    | Yes." in capsys.readouterr().out
    [(command, shown)] = re.findall(
        r"\$ prompted-agent (trace .* --save .*)\n(.*) \.\.\.", read_page("traces.md")
    )
    assert (main(shlex.split(command)), capsys.readouterr().out.startswith(shown)) == (0, True)


@pytest.mark.usefixtures("run_page")
def test_the_questions_on_the_page_of_traces(server, capsys):
    page = read_page("traces.md").replace("http://127.0.0.1:11434", server.url)
    commands = re.findall(r"^\$ prompted-agent (ask .*)", page.replace("$ARN", Agents.arn), re.M)
    assert [main(shlex.split(command)) for command in commands] == [0] * 4
    assert capsys.readouterr().out.splitlines().count("Yes.") >= 3


def test_the_examples_of_the_langchain_page_run(run_page, server):
    assert run_page("langchain.md") == ["Yes."]
    beginner, american = (request.body["messages"][0]["content"] for request in server.requests)
    assert "new to the subject" in beginner
    assert american.endswith("Use Fahrenheit.")
