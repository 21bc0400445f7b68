"""Real create_agent and langchain-openai, against the loopback server."""

import asyncio
import runpy
import subprocess
import sys
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI

from helpers import ROOT
from prompted_agent import PromptError
from prompted_agent.langchain import prompt_middleware
from runtime_support import chat_completion

WEATHER = ROOT / "prompts/weather"
EXAMPLE = ROOT / "examples/langchain_weather.py"
BASE = (WEATHER / "instruction.md").read_text().strip()


def prompt_for(role):
    return f"{BASE}\n\n{(WEATHER / f'variants/user_role/{role}.md').read_text().strip()}"


@dataclass
class Caller:
    user_role: str


@pytest.fixture
def sent(server):
    """Runs an agent once, and returns the system messages that reached the wire."""

    def run(middleware, context=None, use_async=False, system_prompt=None):
        server.queue(chat_completion("Sunny"))
        model = ChatOpenAI(base_url=server.url, model="small", api_key="test", max_retries=0)
        agent = create_agent(model, middleware=[middleware], system_prompt=system_prompt)
        result = (agent.ainvoke if use_async else agent.invoke)({"messages": "Weather?"}, context=context)
        assert (asyncio.run(result) if use_async else result)["messages"][-1].text == "Sunny"
        return [one["content"] for one in server.requests[-1].body["messages"] if one["role"] == "system"]

    return run


@pytest.mark.parametrize("use_async", [False, True])
@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ({"user_role": "expert"}, prompt_for("expert")),
        (Caller("beginner"), prompt_for("beginner")),
        ({"user_role": "pilot"}, BASE),
        (None, BASE),
    ],
    ids=["dict", "dataclass", "unknown", "none"],
)
def test_the_prompt_follows_the_context(sent, context, expected, use_async):
    assert sent(prompt_middleware(WEATHER), context, use_async) == [expected]


def test_dynamic_prompt_sync_and_async(sent):
    async def later(context):
        return f"Speak {context['language']}."

    middleware = prompt_middleware(WEATHER, dynamic_prompt=lambda context: context.get("note"))
    assert sent(middleware) == [BASE]
    assert sent(middleware, {"note": "Keep {braces}."}) == [f"{BASE}\n\nKeep {{braces}}."]
    middleware = prompt_middleware(WEATHER, dynamic_prompt=later)
    assert sent(middleware, {"language": "Welsh"}, use_async=True) == [f"{BASE}\n\nSpeak Welsh."]
    with pytest.raises(ValueError, match="not a coroutine"):
        sent(middleware, {"language": "Welsh"})


def test_a_strategy_brings_no_bedrock_placeholders_or_tags(sent, folder):
    files = {"instruction.md.j2": BASE + " {{ land }}", "agent.toml": 'strategy = "react"'}
    [prompt] = sent(prompt_middleware(folder(files), variables={"land": "Peru"}))
    assert f"{BASE} Peru" in prompt
    assert not any(mark in prompt for mark in ("$", "<answer>", "<thinking>"))


def test_a_bad_folder_fails_at_once(tmp_path):
    with pytest.raises(PromptError):
        prompt_middleware(tmp_path / "absent")


def test_a_missing_extra_explains_itself(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain.agents.middleware", None)
    with pytest.raises(ImportError, match="pip install 'langchain>="):
        runpy.run_path(sys.modules[prompt_middleware.__module__].__file__)


def test_the_example_and_its_spans_in_mlflow(server, tmp_path, monkeypatch):
    # Left unset, MLflow downloads a price list.
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "")
    server.queue(*[chat_completion(call=("get_weather", {"city": "Bergen"})), chat_completion("Rain")] * 2)
    server.queue(chat_completion("Rain"))
    # In its own process, because MLflow's autologging patches LangChain for good.
    script = f"""
import os, sys
def stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        print("Tried to reach", arguments[0], file=sys.stderr, flush=True)
        os._exit(1)
sys.addaudithook(stay_on_loopback)
import asyncio, runpy, mlflow
example = runpy.run_path({str(EXAMPLE)!r}, run_name="__main__")
model = example["ChatOpenAI"](base_url={server.url!r}, model="small", api_key="test")
agent = example["create_agent"](model, middleware=[example["prompt_middleware"](example["PROMPTS"])])
asyncio.run(agent.ainvoke({{"messages": "Hi"}}, context={{"user_role": "pilot", "token": "private"}}))
mlflow.flush_trace_async_logging()
for trace in mlflow.search_traces(return_type="list", order_by=["timestamp_ms ASC"]):
    print([(span.inputs, span.outputs) for span in trace.search_spans(name="prompt_middleware")])
"""
    options = ["--base-url", server.url, "--model", "small", "--mlflow", "sqlite:///mlflow.db"]
    command = [sys.executable, "-X", "utf8", "-c", script, *options]
    lines = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").splitlines()
    assert lines[:2] == ["== expert", "model: get_weather({'city': 'Bergen'})"]
    assert lines[2].startswith("tools: Bergen") and lines[3] == "model: Rain"
    spans = [[({"user_role": role}, prompt_for(role))] * 2 for role in ("expert", "beginner")]
    assert lines[-3:] == [*map(repr, spans), repr([({"user_role": "pilot"}, BASE)])]


@pytest.mark.parametrize("use_async", [False, True])
def test_the_fixed_prompt_can_be_a_block_of_its_own(sent, use_async):
    middleware = prompt_middleware(WEATHER, separate_blocks=True)
    [(fixed, added)] = sent(middleware, {"user_role": "expert"}, use_async)
    assert (fixed["text"], f"{BASE}\n\n{added['text']}") == (BASE, prompt_for("expert"))
    assert sent(middleware, None, use_async) == [[fixed]]


@pytest.mark.parametrize(
    ("provider", "blocks"),
    [
        ("anthropic", [{"type": "text", "text": BASE, "cache_control": {"type": "ephemeral"}}]),
        ("bedrock", [{"type": "text", "text": BASE}, {"cachePoint": {"type": "default"}}]),
    ],
)
def test_the_fixed_block_of_the_prompt_can_be_marked_for_caching(sent, provider, blocks):
    [(*fixed, added)] = sent(
        prompt_middleware(WEATHER, cache_marker=provider, dynamic_prompt=lambda context: "Be brief.")
    )
    assert (fixed, added["text"]) == (blocks, "Be brief.")


@pytest.mark.parametrize("use_async", [False, True])
def test_a_system_prompt_follows_the_folders_text(sent, use_async):
    assert sent(prompt_middleware(WEATHER), None, use_async, "Never swear.") == [f"{BASE}\n\nNever swear."]
    blocks = SystemMessage([{"type": "text", "text": "Never swear."}])
    for middleware in (prompt_middleware(WEATHER), prompt_middleware(WEATHER, separate_blocks=True)):
        [content] = sent(middleware, None, use_async, blocks)
        assert [block["text"] for block in content] == [BASE, "Never swear."]
