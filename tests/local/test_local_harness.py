"""`LocalAgent` as a harness, on real Strands, against loopback models and a real MCP server."""

import re
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest

from end_to_end.processes import running
from harness.everything import SKILL, Line, order
from helpers import INSTRUCTION, SONNET
from prompted_agent import Inference, McpServer, PromptedHarness, PromptError, ToolSpec
from prompted_agent.runtime import (
    AccessDeniedError,
    AgentConnectionError,
    ConfigurationError,
    ConfirmationRequired,
    IncompleteAnswerError,
    MissingToolError,
    ServiceError,
    TextDelta,
    ThrottledError,
    ToolContext,
    Usage,
    needs_approval,
)
from runtime_support import BUSY, CUT, Harness, Json, chat_stream, read_chat, refusal
from synthesis import Synthesized, get_weather


def test_tools_run_in_order_and_the_answer_streams(server, local):
    calls = ("get_weather", {"city": "Oslo"}), ("order", {"lines": [{"title": "Emma"}]}), ("get_weather", {})
    server.queue(chat_stream("One moment.", *calls), chat_stream("Rain", " today."))
    *events, last = local(tools=[get_weather, order]).stream("Weather?")
    assert [each.text for each in events if isinstance(each, TextDelta)] == [
        "One moment.",
        "\n\nRain",
        " today.",
    ]
    assert (last.answer.text, last.answer.usage, last.answer.stop_reason) == (
        "Rain today.",
        Usage(20, 6),
        "end_turn",
    )
    first, second, third = (text for role, text in read_chat(server.requests[1]) if role == "tool")
    assert (first, second, "city is required" in third) == ("Rain in Oslo", repr([Line("Emma")]), True)
    steps = [(step.kind, step.call_id) for step in last.answer.trace if step.kind.startswith("tool")]
    assert steps == [(kind, f"call-{n}") for kind in ("tool_call", "tool_result") for n in (1, 2, 3)]
    assert [tool["function"]["name"] for tool in server.requests[0].body["tools"]] == ["get_weather", "order"]


def test_bedrock_gets_the_prompt_and_settings_of_the_deployed_harness(server, local, agent, stack):
    files = {"ORCHESTRATION/suffix.md.j2": "Sign as {{ desk }}.", "variants/role/expert.md": "Be exact."}
    options = {
        "variables": {"desk": "Post"},
        "user_input": True,
        "inference": Inference(top_k=5, max_tokens=99),
    }
    agent(files, "inference.temperature = 0.2", kind=PromptedHarness, **options)
    deployed = Synthesized(stack).one("Harness")
    server.queue(Harness.says("Hi"), Harness.says("Hi"))
    client = local(files, "inference.temperature = 0.2", base_url=None, **options)
    assert [client.ask("Hi", context=context).text for context in (None, {"role": "expert"})] == ["Hi", "Hi"]
    plain, expert = server.requests
    assert plain.path == f"/model/{SONNET}/converse-stream"
    assert plain.body["system"] == [{"text": deployed["SystemPrompt"][0]["Text"]}]
    assert expert.body["system"] == [{"text": deployed["SystemPrompt"][0]["Text"] + "\n\nBe exact."}]
    assert plain.body["inferenceConfig"] == {"temperature": 0.2, "maxTokens": 99}
    extra = deployed["Model"]["BedrockModelConfig"]["AdditionalParams"]["additionalModelRequestFields"]
    assert plain.body["additionalModelRequestFields"] == extra == {"top_k": 5}
    assert "toolConfig" not in plain.body


def test_a_session_goes_on_through_a_failure_and_an_edit(server, local, folder):
    server.queue(chat_stream("A"), refusal(500, "Broken"), chat_stream("B"), chat_stream("C"))
    client = local()
    client.ask("One", session="s")
    with pytest.raises(ServiceError):
        client.ask("Lost", session="s")
    folder({"instruction.md": "Be brief."})
    client.reload()
    client.ask("Two", session="s")
    client.ask("Three")
    assert [text for _, text in read_chat(server.requests[2])] == ["Be brief.", "One", "A", "Two"]
    assert [text for _, text in read_chat(server.requests[3])] == ["Be brief.", "Three"]


def test_a_result_that_the_model_did_not_get_is_sent_again(server, local):
    server.queue(chat_stream(("get_weather", {"city": "Oslo"})), *[BUSY] * 4, chat_stream("Rain."))
    client = local(tools=[get_weather])
    with pytest.raises(ThrottledError, match="get_weather already ran") as caught:
        client.ask("Weather?")
    assert client.resume(caught.value.pending).text == "Rain."
    assert read_chat(server.requests[5]) == read_chat(server.requests[1])


@dataclass
class Receipt:
    order: int


def test_approvals_context_and_typed_answers_are_the_clients(server, local):
    @needs_approval
    def refund(order: int, context: ToolContext):
        return f"{order} for {context.context['name']}"

    server.queue(chat_stream(("refund", {"order": 7})), chat_stream("Done."), chat_stream('{"order": 7}'))
    client = local(tools=[refund])
    with pytest.raises(ConfirmationRequired) as caught:
        client.ask("Refund 7", context={"name": "Ann"}, output=Receipt)
    assert client.resume(caught.value.pending, approve=True, output=Receipt).output == Receipt(7)
    assert ("tool", "7 for Ann") in read_chat(server.requests[1])
    with pytest.raises(ConfigurationError, match="only once"):
        client.resume(caught.value.pending, approve=True, output=Receipt)


@pytest.mark.parametrize("tool", ["get_weather", "invented"])
@pytest.mark.parametrize(
    ("limit", "requests", "reason"),
    [
        ({"max_iterations": 3}, 3, "max_iterations_exceeded"),
        ({"max_tokens": 6}, 2, "max_output_tokens_exceeded"),
    ],
)
def test_a_loop_is_bounded(server, local, tool, limit, requests, reason):
    server.queue(*[chat_stream((tool, {"city": "Oslo"}))] * 9)
    with pytest.raises(IncompleteAnswerError, match=reason):
        local(tools=[get_weather], **limit).ask("Weather?")
    assert len(server.requests) == requests


def test_a_model_that_never_answers_is_given_up_on(server, local):
    over = threading.Event()
    server.queue(lambda request: over.wait(10) and CUT)
    with pytest.raises((IncompleteAnswerError, AgentConnectionError), match=r"timeout|timed out"):
        local(timeout=0.2).ask("Hi")
    over.set()


@pytest.mark.parametrize(
    ("on_bedrock", "reply", "kind", "advice"),
    [
        (False, Json({"error": "no such model"}, 404), ServiceError, "has this model"),
        (False, Json({}, 401), AccessDeniedError, "PROMPTED_AGENT_API_KEY"),
        (False, BUSY, ThrottledError, "asked four times"),
        (False, CUT, AgentConnectionError, "server is up"),
        (False, Json({"page": "Welcome"}), ServiceError, "Check the base URL"),
        (True, refusal(403, "AccessDeniedException"), AccessDeniedError, "InvokeModelWithResponseStream"),
        (True, [*Harness.begins("So"), CUT], AgentConnectionError, "broke"),
    ],
)
def test_errors_are_the_clients(server, local, on_bedrock, reply, kind, advice):
    server.queue(*[reply] * 4)
    with pytest.raises(kind, match=advice):
        local(**{"base_url": None} if on_bedrock else {}).ask("Hi")


def test_an_answer_that_is_cut_says_so(server, local):
    server.queue(chat_stream("So far", reason="length"))
    answer = local().ask("Hi")
    assert (answer.text, answer.stop_reason) == ("So far", "max_tokens")


def test_a_skill_is_loaded_when_the_model_asks(server, local):
    files = {"skills/loans/SKILL.md": SKILL.encode("utf-16"), "skills/loans/references/a.md": "A"}
    server.queue(chat_stream(("skills", {"skill_name": "loans"})), chat_stream("Your number?"))
    client = local(files, 'skills = ["skills/loans", "aws:*"]')
    [result] = (step for step in client.ask("Renew").trace if step.kind == "tool_result")
    system = read_chat(server.requests[0])[0][1]
    assert (system.startswith(INSTRUCTION), "Use it to renew a loan." in system) == (True, True)
    assert "Ask for the card's number." in result.content
    assert [tool["function"]["name"] for tool in server.requests[0].body["tools"]] == ["skills"]
    assert client.notes[1:] == [
        "The skill aws:* is not fetched.",
        "Of the skill loans, the model can read only SKILL.md.",
    ]


MCP = """
import sys, uvicorn
from mcp.server.mcpserver import MCPServer
server = MCPServer("docs")

@server.tool()
def search_pages(query: str) -> str:
    'Search.'
    return f"Page on {query}"

@server.tool()
def delete_page(name: str) -> str:
    'Delete.'
    return "Gone"

uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
"""


def test_a_real_mcp_servers_allowed_tools_are_used(server, local):
    server.queue(chat_stream(("search_pages", {"query": "fines"})), chat_stream("Found."))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        with (
            running([sys.executable, "-c", MCP, str(listener.fileno())], pass_fds=[listener.fileno()]),
            local(tools=[McpServer("docs", url, allow=["search_*"])]) as client,
        ):
            trace = client.ask("Fines?").trace
    assert [(step.name, step.content) for step in trace if step.kind == "tool_result"] == [
        ("search_pages", "Page on fines")
    ]
    assert [tool["function"]["name"] for tool in server.requests[0].body["tools"]] == ["search_pages"]
    with pytest.raises(AgentConnectionError, match="MCP server docs"):
        local(tools=[McpServer("docs", url)]).ask("Fines?")


def test_strands_own_spans_which_hold_text_are_dropped(server, local):
    script = """
import sys
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
from prompted_agent.local import LocalAgent
LocalAgent(sys.argv[1], base_url=sys.argv[2]).ask("SECRET")
"""
    server.queue(chat_stream("SECRET"))
    spans = subprocess.check_output(
        [sys.executable, "-c", script, local().arn.removeprefix("local:"), server.url], text=True
    )
    assert (re.findall(r'^    "name": "(.*)"', spans, re.M), "SECRET" in spans) == (
        ["invoke_agent agent"],
        False,
    )


def test_mistakes_are_named_before_a_model_is_called(local, monkeypatch):
    with pytest.raises(PromptError, match="instruction-missing"):
        local({"instruction.md": None})
    with pytest.raises(ConfigurationError, match="neither sign"):
        local(tools=[McpServer("docs", "https://docs.example.com", iam_service="lambda")])
    monkeypatch.setitem(sys.modules, "strands", None)
    with pytest.raises(ConfigurationError, match="pip install 'strands-agents"):
        local(tools=[get_weather])


def test_without_the_extra_a_harness_is_one_call_and_says_that_its_skills_are_left_out(
    server, local, monkeypatch
):
    monkeypatch.setitem(sys.modules, "strands", None)
    server.queue(chat_stream("A"), chat_stream("B"))
    client = local({"skills/loans/SKILL.md": SKILL}, 'skills = ["skills/loans"]')
    assert [client.ask(question, session="s").text for question in ("One", "Two")] == ["A", "B"]
    assert [text for _, text in read_chat(server.requests[1])] == [INSTRUCTION, "One", "A", "Two"]
    assert client.notes[1].startswith("The skill loans is not loaded. That needs the extra `local`")


def test_a_call_that_follows_one_of_the_harnesses_own_is_handed_over_after_a_resume(server, local):
    @needs_approval
    def refund(order: int):
        return "refunded"

    calls = ("refund", {"order": 7}), ("skills", {"skill_name": "loans"}), ("get_weather", {"city": "Oslo"})
    server.queue(chat_stream(*calls), chat_stream("Done."))
    client = local({"skills/loans/SKILL.md": SKILL}, 'skills = ["skills/loans"]', tools=[refund, get_weather])
    with pytest.raises(ConfirmationRequired) as caught:
        client.ask("Refund 7")
    trace = client.resume(caught.value.pending, approve=True).trace
    assert [step.name for step in trace if step.kind == "tool_call"] == ["skills", "get_weather"]
    first, second, third = (text for role, text in read_chat(server.requests[1]) if role == "tool")
    assert (first, "card's number" in second, third) == ("refunded", True, "Rain in Oslo")


def test_a_tool_that_is_only_described_is_missing_also_after_one_that_ran(server, local):
    server.queue(chat_stream(("get_weather", {"city": "Oslo"}), ("pay", {})))
    with pytest.raises(MissingToolError, match="run pay"):
        local(tools=[get_weather, ToolSpec("pay", "Pay.")]).ask("Hi")
