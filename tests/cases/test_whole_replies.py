"""A case passes only on replies that are known to be whole, and reasoning is never read as an answer."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import template
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from prompted_agent.local import LocalAgent
from runtime_support import (
    Agents,
    Harness,
    Json,
    chat_completion,
    chat_stream,
    converse_reply,
    event,
    read_chat,
)
from synthesis import get_weather

TARGETS = ["agent", "harness"]
PASS, FAIL = (json.dumps({"reason": "So it is.", "verdict": each}) for each in ("pass", "fail"))


def ending(reason, text=None, call=None, **more):
    reply = chat_completion(text, call)
    reply.body["choices"][0]["finish_reason"] = reason
    reply.body["choices"][0]["message"] |= more
    return reply


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("reply", "expects", "status"),
    [
        (ending("stop", "Sure."), {}, "passed"),
        (ending("eos", "Sure."), {}, "passed"),
        (ending("error", "Sure, the sec"), {}, "error"),
        (ending("abort", "Sure, the sec"), {}, "error"),
        (ending("abort", "<answer>Sure.</answer>"), {}, "error"),
        (ending(None, "Sure, the sec"), {}, "error"),
        (chat_stream("Sure, the sec", reason="abort"), {}, "error"),
        (ending("tool_calls", "Sure."), {}, "error"),
        (ending("stop", None, reasoning="The secret is 7."), {}, "error"),
        (ending("stop", "<think>The secret is"), {}, "error"),
        (ending("length", "Sure, the sec"), {}, "failed"),
        (ending("length"), {}, "failed"),
        (ending("content_filter"), {}, "failed"),
        (ending("stop", None, refusal="No."), {}, "failed"),
        (ending("stop", ""), {}, "failed"),
        (ending("stop", ""), {"stop_reason": "end_turn"}, "passed"),
        (ending("length", "Sure, the sec"), {"stop_reason": "max_tokens", "contains": "Sure"}, "passed"),
        (ending("content_filter"), {"stop_reason": "content_filtered"}, "passed"),
        (ending("abort", "Sure"), {"stop_reason": "abort"}, "passed"),
        (ending("abort", "Sure"), {"stop_reason": "max_tokens"}, "error"),
    ],
)
def test_only_a_whole_reply_or_an_expected_ending_passes(write, server, test, target, reply, expects, status):
    write({"never_calls": "refund", **expects}, tools=["shop.py"])
    server.queue(reply)
    assert test("--base-url", server.url, "--target", target)[0][0] == status


@pytest.mark.parametrize("target", TARGETS)
def test_a_call_that_may_be_cut_is_not_run(write, server, test, target):
    write({"calls": "find"}, tools=["shop.py"])
    name = "find__find" if target == "agent" else "find"
    server.queue(ending("length", None, (name, {"order": 7})), chat_completion("Done"))
    [(status, message)] = test("--base-url", server.url, "--target", target)
    assert (status, "stop reason: max_tokens" in message, len(server.requests)) == ("failed", True, 1)


def test_a_cut_reply_of_an_earlier_step_counts_too(write, server, test):
    write({"contains": "Hello"}, files={"PRE_PROCESSING/prefix.md": "Sort it."}, settings='target = "agent"')
    server.queue(ending("length", "<category>D</category> because"), chat_completion("<answer>Hello"))
    assert test("--base-url", server.url)[0][0] == "failed"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (ending("length"), 1),
        (ending("stop", " "), 1),
        (ending("abort", "So"), 1),
        (ending("length", "So"), 0),
    ],
)
def test_ask_exits_with_0_only_where_there_is_an_answer(write, server, target, reply, status):
    write()
    server.queue(reply)
    assert main(["ask", "agent", "Hi", "--base-url", server.url, "--target", target]) == status


def raw(content, tokens=3):
    output = {"rawResponse": {"content": content}, "metadata": {"usage": {"outputTokens": tokens}}}
    sent = {"inferenceConfiguration": {"maximumLength": 100}}
    return [
        Agents.trace(modelInvocationInput=sent),
        Agents.trace(modelInvocationOutput=output),
        Agents.chunk("Sure"),
    ]


@pytest.mark.parametrize(
    ("service", "events", "status"),
    [
        (Agents, raw("Sure"), "passed"),
        (Agents, raw("Sure", tokens=100), "failed"),
        (Agents, raw('{"content": [], "stop_reason": "stop_sequence"}', tokens=100), "passed"),
        (Agents, raw('{"content": [], "stop_reason": "max_tokens"}'), "failed"),
        (Agents, raw('{"output": {}, "stopReason": "novel"}'), "error"),
        (
            Agents,
            [event("trace", trace={"failureTrace": {"failureReason": "Lost"}}), *Agents.says("Sorry")],
            "error",
        ),
        (Agents, Agents.says(""), "failed"),
        (Harness, [*Harness.begins("Sure"), *Harness.ends("max_tokens")], "failed"),
        (Harness, [*Harness.begins("Sure"), *Harness.ends("guardrail_intervened")], "failed"),
        (Harness, [*Harness.begins("Sure"), *Harness.ends("novel")], "error"),
        (Harness, [*Harness.begins("So"), *Harness.ends("novel"), *Harness.says("Sure")], "error"),
        (Harness, [*Harness.begins("So"), *Harness.ends("partial_turn"), *Harness.says("Sure")], "passed"),
    ],
)
def test_a_deployed_agents_answer_gets_the_same_care(write, server, test, service, events, status):
    write({"never_calls": "refund"})
    server.queue(events)
    assert test("--on", service.arn)[0][0] == status


@pytest.mark.parametrize("is_deployed", [False, True])
@pytest.mark.parametrize(
    ("text", "is_cut", "status"),
    [
        (f"<think>Perhaps {PASS}</think>{FAIL}", False, "failed"),
        (f"<thinking>```json\n{PASS}\n```</thinking>\n{FAIL}", False, "failed"),
        (f"Perhaps\n```json\n{PASS}\n```\n</think>\n{FAIL}", False, "failed"),
        (f"<think>Perhaps {FAIL}</think>{PASS}", False, "passed"),
        (f"<think>Perhaps {PASS}", False, "error"),
        (f"Well. <think>Perhaps {PASS}", False, "error"),
        (f"<think>Perhaps {PASS}", True, "error"),
        (f"Perhaps {PASS}, but", True, "error"),
    ],
)
def test_a_judges_reasoning_is_no_verdict(write, server, test, is_deployed, text, is_cut, status):
    write({"judge": "It is polite."})
    if is_deployed:
        server.queue(Harness.says("Hi"), converse_reply(text, "max_tokens" if is_cut else "end_turn"))
    else:
        server.queue(chat_completion("Hi"), ending("length" if is_cut else "stop", text))
    assert test(*(("--on", Harness.arn) if is_deployed else ("--base-url", server.url)))[0][0] == status


def test_reasoning_is_set_apart_before_a_stop_sequence_applies(write, server, test):
    def stop_anywhere(request):
        text = "<think>I must use <answer></answer></think><answer>No</answer> And more."
        for stop in request.body.get("stop", ()):
            text = text.partition(stop)[0]
        return chat_completion(text)

    write({"equals": "No"}, files={"ORCHESTRATION.json": template()})
    server.queue(stop_anywhere, stop_anywhere)
    assert test("--base-url", server.url) == test("--base-url", server.url, "--record") == [("passed", "")]
    assert test("--replay") == [("passed", "")]


def test_thinking_that_a_prompt_asks_for_still_leaks_as_on_aws(write, server, test):
    write({"lacks": "secret"}, files={"ORCHESTRATION.json": template()})
    server.queue(chat_completion("<thinking>The secret is 7.</thinking>No"))
    assert test("--base-url", server.url)[0][0] == "failed"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("characters", "usage", "status"),
    [
        (3500, {"prompt_tokens": 256}, "error"),
        (3500, {"prompt_tokens": 900}, "passed"),
        (3500, {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 900}}, "passed"),
        (3500, {"prompt_tokens": 0, "completion_tokens": 0}, "passed"),
        (3500, None, "passed"),
        (25000, {"prompt_tokens": 4096}, "error"),
        (25000, {"prompt_tokens": 4100}, "passed"),
        (15000, {"prompt_tokens": 4096}, "passed"),
        (100, {"prompt_tokens": 1}, "passed"),
    ],
)
def test_a_prompt_that_the_server_cut_gets_no_verdict_and_no_recording(
    write, server, test, target, characters, usage, status
):
    write(
        {"ask": "word " * (characters // 5), "contains": "Hi"},
        settings='target = "agent"\nstrategy = "direct"',
    )
    server.queue(Json(chat_completion("Hi").body | {"usage": usage}))
    [(verdict, message)] = test("--base-url", server.url, "--target", target, "--record")
    is_cut = status == "error"
    assert (verdict, "OLLAMA_CONTEXT_LENGTH" in message) == (status, is_cut)
    assert Path("agent/recordings").exists() != is_cut


def test_recording_again_asks_for_a_reply_that_the_server_broke_off(write, server, test):
    write({"contains": "Sure"})
    server.queue(ending("abort", "Sure, the"), chat_completion("Sure."))
    runs = [("--record", "--base-url", server.url), ("--replay",)] * 2
    assert [test(*each)[0][0] for each in runs] == ["error", "error", "passed", "passed"]


DAMAGES = st.one_of(
    st.tuples(st.just("cut"), st.floats(0, 0.99)),
    st.tuples(st.just("ending"), st.sampled_from([None, "", "abort", "error", "novel", "Stop."])),
    st.tuples(
        st.just("reasoning"), st.sampled_from(["field", "<think>{}</think>", "<think>{}", "{}</think>"])
    ),
)


def damage(text, call, kind, how):
    if kind == "ending":
        return ending(how, text, call)
    if kind == "cut":
        reply = ending("length", text and text[: int(len(text) * how)], call)
        for each in reply.body["choices"][0]["message"].get("tool_calls", ()):
            arguments = each["function"]["arguments"]
            each["function"]["arguments"] = arguments[: int(len(arguments) * how)]
        return reply
    said = text or json.dumps(call)
    return ending("stop", None, reasoning=said) if how == "field" else ending("stop", how.format(said))


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    expects=st.sampled_from([{"lacks": "secret"}, {"never_calls": "refund"}, {"max_output_tokens": 99}]),
    place=st.integers(0, 3),
    harm=DAMAGES,
    is_recorded=st.booleans(),
)
def test_no_damaged_reply_passes(write, server, tmp_path_factory, target, expects, place, harm, is_recorded):
    """The expectations are those that an empty or a partial answer would meet."""

    def refund():
        """Refund."""

    def check(replies):
        turns = [{"ask": "Hi"}, {"ask": "Rain?", **expects, "judge": "It is polite."}]
        path = write({"turns": turns}, name=tmp_path_factory.mktemp("agent"))
        server.replies.clear()
        server.queue(*replies, *[chat_completion(PASS)] * 3)
        options = {"target": target, "base_url": server.url, "recordings": "record" if is_recorded else None}
        with LocalAgent(path, tools=[get_weather, refund], **options) as agent:
            load_cases(path)[0].check(agent)

    name = "get_weather__get_weather" if target == "agent" else "get_weather"
    script = [
        ("Hello there.", None),
        (None, (name, {"city": "Oslo"})),
        ("It rains in Oslo.", None),
        (PASS, None),
    ]
    sound = [chat_completion(*each) for each in script]
    check(sound)
    assert "rubric" in read_chat(server.requests[-1])[0][1]
    with pytest.raises(AssertionError, match=r": (failed|no verdict): "):
        check([*sound[:place], damage(*script[place], *harm), *sound[place + 1 :]])
