"""The two ways to a model, with replies as real servers give them."""

import pytest

from prompted_agent.runtime import AgentConnectionError, IncompleteAnswerError, TextDelta
from runtime_support import Harness, Json, chat_completion, chat_stream, event, read_chat
from runtime_support.server import ServerSentEvents
from synthesis import get_weather


def chunks(*deltas, reason="stop"):
    choices = [*({"delta": delta} for delta in deltas), *([{"finish_reason": reason}] if reason else [])]
    return ServerSentEvents([{"choices": [choice]} for choice in choices])


def test_a_streamed_call_is_put_together_from_its_fragments(server, local):
    start = {"index": 0, "id": "a", "function": {"name": "get_weather", "arguments": '{"ci'}}
    rest = {"index": 0, "function": {"arguments": 'ty": "Oslo"}'}}
    server.queue(
        chunks({"reasoning": "Hm."}, {"tool_calls": [start]}, {"tool_calls": [rest]}), chat_stream("A")
    )
    assert local(tools=[get_weather]).ask("Rain?").trace.reasoning == "Hm."
    assert read_chat(server.requests[1])[-1] == ("tool", "Rain in Oslo")


@pytest.mark.parametrize("id", [None, "same"])
def test_calls_without_ids_of_their_own_get_each_its_own_result(server, local, id):
    reply = chat_completion(None, ("get_weather", {}))
    reply.body["choices"][0]["message"]["tool_calls"] = [
        {"index": 0, "id": id, "function": {"name": "get_weather", "arguments": {"city": city}}}
        for city in ("Oslo", "Lima")
    ]
    server.queue(reply, chat_stream("A"))
    local(tools=[get_weather]).ask("Rain?")
    *_, asked, first, second = server.requests[1].body["messages"]
    assert [call["id"] for call in asked["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert (first["content"], second["content"]) == ("Rain in Oslo", "Rain in Lima")


def test_a_reply_without_its_end_is_no_answer(server, local):
    server.queue(chunks({"content": "So far"}, reason=None), Harness.begins("So far"))
    for options in ({}, {"base_url": None}):
        with pytest.raises(AgentConnectionError, match=r"No whole answer|broke off"):
            local(**options).ask("Hi")


@pytest.mark.parametrize(
    ("model", "status"), [("us.amazon.nova-pro-v1:0", {"status": "success"}), ("openai.gpt-oss-20b-1:0", {})]
)
def test_converse_streams_text_and_a_call_and_gets_a_status_only_where_the_model_takes_one(
    server, local, model, status
):
    thinks = [Harness.delta(5, reasoningContent=part) for part in ({"text": "Hm."}, {"signature": "c2ln"})]
    call = Harness.tool_use(1, "u1", "get_weather", {"city": "Oslo"})
    ends = [event("messageStop", stopReason="tool_use")]
    server.queue(
        [*Harness.begins(), *thinks, *Harness.begins("One ", "moment.")[1:], *call, *ends],
        Harness.says("Rain."),
    )
    events = list(local(folders_model=model, base_url=None, tools=[get_weather]).stream("Rain?"))
    assert [each.text for each in events if isinstance(each, TextDelta)] == ["One ", "moment.", "\n\nRain."]
    assert [each["content"] for each in server.requests[1].body["messages"][1:]] == [
        [
            {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}},
            {"text": "One moment."},
            {"toolUse": {"toolUseId": "u1", "name": "get_weather", "input": {"city": "Oslo"}}},
        ],
        [{"toolResult": {"toolUseId": "u1", "content": [{"text": "Rain in Oslo"}], **status}}],
    ]


def test_a_prompt_that_is_too_long_for_the_model_is_the_harnesss_own_ending(server, local):
    server.queue(*[Json({"error": "This model's maximum context length is 8"}, 400)] * 3)
    with pytest.raises(IncompleteAnswerError, match="model_context_window_exceeded"):
        local(tools=[get_weather]).ask("Rain?")


def test_a_harness_with_tools_whose_answer_is_cut_says_so_and_goes_on(server, local):
    server.queue(chat_stream("So far", reason="length"), chat_stream("More"))
    client = local(tools=[get_weather])
    answer = client.ask("One", session="s")
    assert (answer.text, answer.stop_reason) == ("So far", "max_tokens")
    client.ask("Two", session="s")
    assert [text for _, text in read_chat(server.requests[1])[1:]] == ["One", "So far", "Two"]


def call_of(name, arguments, **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


OSLO, LIMA = '{"city": "Oslo"}', '{"city": "Lima"}'


@pytest.mark.parametrize(
    ("deltas", "cities"),
    [
        ([call_of("get_weather", OSLO, index=0, id="a"), call_of("get_weather", LIMA, index=0, id="b")], 2),
        ([call_of("get_weather", OSLO, index=0), call_of("get_weather", LIMA, index=0)], 2),
        ([call_of("get_weather", OSLO), call_of("get_weather", LIMA)], 2),
        ([call_of("get_weather", OSLO[:5], id="a"), call_of("", OSLO[5:], id="b")], 1),
        (
            [
                call_of("get_weather", OSLO[:5], index=0, id="a"),
                call_of("get_weather", OSLO[5:], index=0, id="a"),
            ],
            1,
        ),
    ],
)
def test_streamed_calls_are_told_apart_whatever_their_index(server, local, deltas, cities):
    server.queue(chunks(*deltas), chat_stream("A"))
    local(tools=[get_weather]).ask("Rain?")
    results = [text for role, text in read_chat(server.requests[1]) if role == "tool"]
    assert results == ["Rain in Oslo", "Rain in Lima"][:cities]


def test_reasoning_in_think_tags_is_neither_streamed_nor_sent_back(server, local):
    server.queue(chat_stream("<thi", "nk>Hm.</th", "ink>\n\nIt ", "rains."), chat_stream("Yes"))
    client = local()
    events = list(client.stream("Rain?", session="s"))
    client.ask("Sure?", session="s")
    assert "".join(each.text for each in events if isinstance(each, TextDelta)) == "It rains."
    assert (events[-1].answer.trace.reasoning, read_chat(server.requests[1])[2][1]) == ("Hm.", "It rains.")
