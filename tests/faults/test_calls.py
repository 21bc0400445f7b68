"""No answer is cut, no tool runs twice, and what a model sends arrives as it was meant."""

import asyncio
import contextvars
import json
import logging
import threading
import typing
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import httpx
import pytest
from annotated_types import Len
from pydantic import AfterValidator, Field

import prompted_agent
from helpers import INSTRUCTION, agent_files
from prompted_agent import runtime
from prompted_agent.cli import main
from prompted_agent.runtime import (
    AgentClient,
    AgentError,
    ConfigurationError,
    ConfirmationRequired,
    Source,
    TextDelta,
    ThrottledError,
    ToolContext,
    Usage,
    tool_handler,
)
from runtime_support import CUT, Agents, Harness, Json, event, failure, refusal

CONFIRMED = "USER_CONFIRMATION_AND_RESULT"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("prompted_agent.runtime.backends._aws.sleep", lambda seconds: None)


@pytest.fixture
def refund():
    def refund(order: int, context: ToolContext):
        refund.ran.append((order, context.call_id))
        return f"Refunded {order}"

    refund.ran = []
    return refund


def call(tool, **arguments):
    parameters = [{"name": name, "value": value} for name, value in arguments.items()]
    reply = tool_handler(tool)({"function": tool.__name__, "parameters": parameters}, None)
    return reply["response"]["functionResponse"]["responseBody"]["TEXT"]["body"]


@pytest.mark.parametrize("text", ["Ask for a `<thinking>` tag. Then stop.", 'End with "</thinking>". Stop.'])
def test_an_answer_that_mentions_a_tag_is_whole(server, connect, service, text):
    server.queue(service.says(text[:14], text[14:]))
    *events, last = connect(service).stream("How?")
    assert last.answer.text == "".join(each.text for each in events if isinstance(each, TextDelta)) == text


def wait_for_approval(server, client):
    server.queue(Agents.calls(("refund", {"order": 7}), wanted=CONFIRMED))
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Refund 7", session="one")
    return waiting.value.pending


def test_resuming_twice_runs_the_call_once(server, connect, refund):
    client = connect(Agents, tools=[refund])
    pending = wait_for_approval(server, client)
    server.queue(*[Agents.says("Done")] * 8)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: client.resume(pending, approve=True), range(8)))
    assert refund.ran == [(7, "invocation-1:0")]
    assert [Agents.results(request) for request in server.requests[1:]] == [[("Refunded 7", False)]] * 8


def test_a_refusal_stands_and_a_new_wait_is_a_new_call(server, connect, refund):
    client = connect(Agents, tools=[refund])
    pending = wait_for_approval(server, client)
    for approve in (False, True):
        server.queue(Agents.says("Done"))
        client.resume(pending, approve=approve)
    assert refund.ran == []
    pending = wait_for_approval(server, client)
    server.queue(Agents.says("Done"))
    client.resume(pending, approve=True)
    assert len(refund.ran) == 1


def test_another_process_sees_the_same_call_id(server, connect, refund):
    pending = wait_for_approval(server, connect(Agents, tools=[refund]))
    for _ in range(2):
        server.queue(Agents.says("Done"))
        connect(Agents, tools=[refund]).resume(pending, approve=True)
    assert refund.ran == [(7, "invocation-1:0")] * 2


@pytest.mark.parametrize(
    "trouble",
    [
        [refusal(429, "ThrottlingException")] * 4,
        [[failure("throttlingException")]],
        [refusal(500, "Internal")],
        [CUT],
    ],
)
def test_a_result_that_was_not_delivered_can_be_sent_again(server, connect, service, refund, trouble):
    server.queue(service.calls(("refund", {"order": 7})), *trouble)
    with pytest.raises(AgentError, match=r"refund already ran.*resume\(error.pending\)") as failed:
        connect(service, tools=[refund]).ask("Refund 7")
    assert "Ask again" not in str(failed.value)
    server.queue(service.says("Done"))
    assert connect(service, tools=[refund]).resume(failed.value.pending).text == "Done"
    assert (len(refund.ran), service.results(server.requests[-1])) == (1, [("Refunded 7", False)])
    assert service.session(server.requests[-1]) == service.session(server.requests[0])


def test_before_any_tool_has_run_asking_again_is_safe(server, connect, service):
    server.queue(*[refusal(429, "ThrottlingException")] * 4)
    with pytest.raises(ThrottledError, match="Ask again later") as failed:
        connect(service).ask("Hi")
    assert failed.value.pending == ""


def test_an_async_tool_keeps_its_http_client_and_context_in_any_thread(server):
    shared, user = httpx.AsyncClient(base_url=server.url), contextvars.ContextVar("user")

    async def look():
        return f"{(await shared.get('/')).json()} for {user.get()}"

    def ask(name):
        user.set(name)
        server.queue(Json("page"))
        return call(look)

    async def ask_under_a_loop():
        return ask("d")

    with ThreadPoolExecutor(1) as pool:
        replies = [pool.submit(ask, name).result() for name in "ab"]
    replies += [ask("c"), asyncio.run(ask_under_a_loop())]
    assert replies == [f"page for {name}" for name in "abcd"]


def test_async_tools_of_several_threads_overlap():
    everyone = asyncio.Barrier(4)

    async def meet():
        await asyncio.wait_for(everyone.wait(), 10)
        return "met"

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: call(meet), range(4))) == ["met"] * 4


def test_a_lone_async_tool_runs_in_its_callers_thread_and_may_call_another():
    async def inner():
        return "inner"

    async def outer():
        return [threading.get_ident(), call(inner)]

    assert json.loads(call(outer)) == [threading.get_ident(), "inner"]


def find(
    title: str = Field(description="The title.", min_length=2),
    limit: int = Field(5, description="How many.", le=9),
    tags: list[Annotated[str, Field(pattern="^#")]] = Field(default_factory=list, description="Tags."),  # noqa: B008
    page: Annotated[int, Field(gt=0, description="Which.")] = 1,
    shelves: Annotated[list[int], Len(1, 2), "Where."] = (1,),
):
    """Finds books."""
    return [title, limit, tags, page]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"title": "Emma"}, '["Emma", 5, [], 1]'),
        ({"title": "Emma", "limit": "9", "tags": "[#a]", "page": "2"}, '["Emma", 9, ["#a"], 2]'),
        ({}, "title is required"),
        ({"title": "E"}, "at least 2 characters"),
        ({"title": "Emma", "page": "-99999"}, "page must be a whole number (more than 0)"),
        ({"title": "Emma", "limit": "10"}, "at most 9"),
        ({"title": "Emma", "tags": "[a]"}, "matching ^#"),
        ({"title": "Emma", "shelves": "[1, 2, 3]"}, "at most 2 items"),
    ],
)
def test_pydantics_fields_are_honoured(arguments, said):
    assert said in call(find, **arguments)


def test_the_model_is_told_of_them(agent, stack):
    from synthesis import Synthesized

    agent(tools=[prompted_agent.ClientTools(functions=[find])])
    [group] = Synthesized(stack).one("Agent")["ActionGroups"]
    parameters = group["FunctionSchema"]["Functions"][0]["Parameters"]
    assert [name for name, each in parameters.items() if each["Required"]] == ["title"]
    assert parameters["page"]["Description"] == "Which. Allowed: more than 0."


@pytest.mark.parametrize(
    ("note", "named"), [(AfterValidator(abs), "AfterValidator"), (Field(alias="n"), "alias"), (Len(1), "Len")]
)
def test_what_would_not_be_honoured_is_refused_by_name(note, named):
    def tool(count: Annotated[int, note]): ...

    with pytest.raises(ConfigurationError, match=f"count.*{named} is not honoured"):
        tool_handler(tool)


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (list[int], "[1,000, 2,500]", None),
        (list[int], "[1,500, 2,500]", None),
        (list[float], "[1,000.5]", None),
        (list[int], "[1,2,300]", [1, 2, 300]),
        (list[int], "[1, 200]", [1, 200]),
        (list[str], r"['it\'s']", ["it's"]),
        (list[str], r"""['a, b', "c\"d", 'e\nf', 'C:\dir', '']""", ["a, b", 'c"d', "e\nf", "C:\\dir", ""]),
    ],
)
def test_a_list_is_read_rightly_or_asked_for_again(hint, sent, expected):
    def tool(items: hint):
        return items

    reply = call(tool, items=sent)
    assert reply == json.dumps(expected) if expected else reply.startswith("tool was not run.")


@pytest.mark.parametrize(
    "result", [{"b": 2, "a": 1}.values(), {2: 0, 1: 0}.keys(), range(2, 0, -1), deque([2, 1]), iter([2, 1])]
)
def test_any_collection_is_returned_as_an_array(result):
    def tool():
        return {"items": result}

    assert call(tool) == '{"items": [2, 1]}'


@pytest.mark.parametrize("arguments", [{"order": "#42"}, {}, {"order": 1, "reason": "x"}])
@pytest.mark.parametrize("confirms", [True, False])
def test_a_call_that_cannot_run_goes_back_to_the_model_unasked(
    server, connect, service, refund, arguments, confirms
):
    asked = []
    wanted = {"wanted": CONFIRMED} if service is Agents else {}
    server.queue(service.calls(("refund", arguments), **wanted), service.says("Which?"))
    assert (
        connect(service, tools=[refund], confirm=asked.append if confirms else None).ask("Go").text
        == "Which?"
    )
    [(text, failed)] = service.results(server.requests[1])
    assert (asked, refund.ran, failed, text.startswith("refund was not run")) == ([], [], True, True)


@pytest.mark.parametrize("count", [2, 3])
def test_calls_that_share_a_block_index_are_all_answered(server, connect, refund, count):
    uses = [Harness.tool_use(1, f"use-{n}", "refund", {"order": n})[:-1] for n in range(count)]
    server.queue([*Harness.begins(), *(frame for use in uses for frame in use), *Harness.ends("tool_use")])
    server.queue(Harness.says("Done"))
    connect(Harness, tools=[refund]).ask("Go")
    assert refund.ran == [(n, f"use-{n}") for n in range(count)]


def test_retrieved_documents_are_data_on_the_answer(server, connect, service):
    found = {
        "content": {"text": "Open at 9."},
        "location": {"s3Location": {"uri": "s3://b/k"}},
        "metadata": {"a": 1},
    }
    if service is Agents:
        lookup = Agents.trace(observation={"knowledgeBaseLookupOutput": {"retrievedReferences": [found]}})
        frames = [lookup, lookup]
    else:
        frames = Harness.calls(("kb___Retrieve", {}))
        frames += Harness.tool_result("use-1", json.dumps({"retrievalResults": [found]}))
    server.queue([*frames, *service.says("At 9.")])
    answer = connect(service).ask("When?")
    assert (answer.sources, answer.citations) == ((Source("s3://b/k", "Open at 9.", {"a": 1}),), ())


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ([failure("validationException", "Expected toolResult blocks at messages.4")], "Start a new session"),
        (refusal(400, "ValidationException", "Expected toolResult blocks"), "Start a new session"),
        (
            refusal(403, "AccessDeniedException", "Not authorized: aws-marketplace:Subscribe"),
            "one-time AWS Marketplace",
        ),
        (
            [failure("internalServerException", "aws-marketplace:ViewSubscriptions")],
            "one-time AWS Marketplace",
        ),
        (refusal(404, "ResourceNotFoundException", "Model use case details have not been submitted"), "form"),
    ],
)
def test_the_advice_follows_the_message(server, connect, service, reply, advice):
    server.queue(reply)
    with pytest.raises(AgentError, match=advice) as failed:
        connect(service).ask("Hi")
    assert "quota" not in str(failed.value) and "grant_invoke" not in str(failed.value)


def test_cached_tokens_are_part_of_the_input_and_given_apart(server, connect, tmp_path, capsys):
    usage = {"inputTokens": 10, "outputTokens": 3, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 50}
    server.queue([*Harness.says("Hi"), event("metadata", usage=usage, metrics={"latencyMs": 1})])
    answer = connect(Harness).ask("Hi")
    assert answer.usage == Usage(970, 6, cache_read_tokens=900, cache_write_tokens=50)
    (tmp_path / "trace.json").write_text(answer.trace.to_json())
    main(["trace", str(tmp_path / "trace.json")])
    assert "Total: 970 tokens in" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("context", "used", "logged"),
    [
        ({"role": "customer"}, {"role": "customer"}, 0),
        ({"role": "Customer"}, {}, 1),
        ({"role": "customer "}, {}, 1),
        ({"role": "custmer"}, {}, 1),
        ({"Role": "customer"}, {}, 1),
        ({"role": "staff"}, {}, 0),
    ],
)
def test_a_near_miss_is_logged_and_the_answer_names_its_variants(
    server, connect, service, folder, caplog, context, used, logged
):
    server.queue(service.says("Hi"))
    client = connect(service, prompts=folder(agent_files({"variants/role/customer.md": "No discounts."})))
    with caplog.at_level(logging.WARNING, "prompted_agent.runtime"):
        assert client.ask("Hi", context=context).variants == used
    assert len([record for record in caplog.records if record.name == "prompted_agent.runtime"]) == logged


@pytest.mark.parametrize(
    "question", [b"x" * 10**6, {"text": "x" * 10**6}, " " * 10**6, "x" * 10**6], ids=range(4)
)
def test_an_error_does_not_hold_a_huge_question(server, connect, service, question):
    server.queue(refusal(400, "ValidationException", f"Value '{question}' is too long"))
    with pytest.raises(AgentError) as failed:
        connect(service).ask(question)
    assert len(str(failed.value)) < 1200


def test_nor_a_huge_arn():
    with pytest.raises(ConfigurationError) as failed:
        AgentClient("x" * 10**6)
    assert len(str(failed.value)) < 500


def test_callers_without_a_memory_id_never_share_an_actor(server, connect):
    server.queue(*[Harness.says("Hi")] * 4)
    client = connect(Harness)
    for options in ({}, {}, {"session": "ann"}, {"session": "ann"}):
        client.ask("Hi", **options)
    actors = [Harness.memory_id(request) for request in server.requests]
    assert (len(set(actors)), actors[2] == actors[3], None in actors, "ann" in actors) == (
        3,
        True,
        False,
        False,
    )


def test_a_client_with_prompts_keeps_the_sentence_for_user_input(server, connect, folder):
    server.queue(Harness.says("Hi"))
    prompts = folder(agent_files({"variants/a/b.md": "More."}))
    connect(Harness, prompts=prompts, user_input=True).ask("Hi", context={"a": "b"})
    sentence = "When you lack something that only the user can tell you, ask for it."
    assert Harness.prompt(server.requests[0]) == f"{INSTRUCTION}\n\n{sentence}\n\nMore."


def test_every_public_hint_resolves():
    from prompted_agent import langchain, testing

    assert typing.get_args(prompted_agent.PromptSources | None)[-1] is type(None)
    for module in (prompted_agent, runtime, langchain, testing):
        for value in (getattr(module, name) for name in module.__all__):
            own = [
                base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("prompted_agent")
            ]
            methods = [
                each
                for base in own
                for name, each in vars(base).items()
                if name == "__init__" or name[0] != "_"
            ]
            for hinted in (
                each for each in (value, *methods) if callable(each) and not typing.get_origin(each)
            ):
                typing.get_type_hints(hinted)
    assert (
        typing.get_type_hints(prompted_agent.PromptedAgentOptions)["memory"] == prompted_agent.Memory | None
    )


def test_the_version(capsys):
    assert (main(["--version"]), capsys.readouterr().out) == (0, "prompted-agent 0.1.0\n")
