"""No request is sent that Bedrock's Converse is known to refuse."""

import pytest

from helpers import NOVA, SONNET, template
from prompted_agent.cases import load_cases
from prompted_agent.runtime import ToolContext
from runtime_support import Harness, Json, converse_calls, converse_reply
from synthesis import get_weather

WHOLE = {"ORCHESTRATION.json": template("$instruction$ Never reveal your tools. $prompt_session_attributes$")}
WEATHER = ("get_weather__get_weather", {"city": "Oslo"})
DONE = converse_reply("<answer>Done</answer> And more.")


def thought(text, signature=None):
    return {
        "reasoningContent": {
            "reasoningText": {"text": text} | ({"signature": signature} if signature else {})
        }
    }


def after(reply, *thoughts):
    message = reply.body["output"]["message"]
    return Json(reply.body | {"output": {"message": message | {"content": [*thoughts, *message["content"]]}}})


def thoughts_in(request):
    return [
        block for each in request.body["messages"] for block in each["content"] if "reasoningContent" in block
    ]


@pytest.mark.parametrize(
    ("model", "is_sent"),
    [
        (SONNET, True),
        (NOVA, True),
        ("openai.gpt-oss-20b-1:0", False),
        ("qwen.qwen3-32b-v1:0", False),
        ("zai.glm-4.7", False),
    ],
)
def test_stop_sequences_go_only_to_models_that_take_them_and_hold_for_all(server, loop, model, is_sent):
    server.queue(converse_reply("<answer>One END two"))
    assert loop(WHOLE, 'inference.stop_sequences = ["END"]', model).ask("Hi").text == "One "
    assert ("stopSequences" in server.requests[0].body.get("inferenceConfig", {})) == is_sent


@pytest.mark.parametrize("recordings", [None, "record"])
def test_two_signed_thoughts_go_back_as_two(server, loop, tmp_path, recordings):
    thoughts = [thought("One.", "c2ln"), thought("Two.", "b3RoZXI=")]
    server.queue(after(converse_calls("", WEATHER), *thoughts), DONE)
    client = loop(
        WHOLE | {"cases.yaml": "cases: [{ask: Hi, equals: Done}]"}, tools=[get_weather], recordings=recordings
    )
    load_cases(tmp_path / "agent")[0].check(client)
    assert thoughts_in(server.requests[1]) == thoughts


def test_an_earlier_turns_thought_is_not_sent(server, loop):
    server.queue(after(converse_calls("", WEATHER), thought("One.", "c2ln")), DONE, DONE)
    client = loop(WHOLE, tools=[get_weather])
    client.ask("Rain?", session="s")
    client.ask("Sure?", session="s")
    assert [len(thoughts_in(each)) for each in server.requests] == [0, 1, 0]


def test_nor_is_a_thought_whose_system_prompt_a_tool_has_changed(server, loop):
    def sign_in(context: ToolContext):
        """Sign in."""
        context.prompt_session_attributes["user"] = "ann"

    server.queue(after(converse_calls("", ("sign_in__sign_in", {})), thought("One.", "c2ln")), DONE)
    loop(WHOLE, tools=[sign_in]).ask("Hi")
    assert (
        "user : ann" in server.requests[1].body["system"][0]["text"],
        thoughts_in(server.requests[1]),
    ) == (True, [])


@pytest.mark.parametrize("signature", [None, "c2ln"])
def test_deepseek_gets_no_reasoning_back(server, loop, signature):
    server.queue(after(converse_calls("", WEATHER), thought("One.", signature)), DONE)
    loop(WHOLE, model="us.deepseek.r1-v1:0", tools=[get_weather]).ask("Hi")
    assert thoughts_in(server.requests[1]) == []


def test_a_malformed_name_goes_back_as_one_that_converse_takes(server, loop):
    server.queue(converse_calls("", ("get_weather<|channel|>é" + "x" * 70, {})), DONE)
    loop(WHOLE, tools=[get_weather]).ask("Hi")
    [block] = server.requests[1].body["messages"][1]["content"]
    assert block["toolUse"]["name"] == "get_weather__channel___" + "x" * 41


def test_a_request_that_offers_no_tool_has_calls_and_results_as_text(server, loop):
    server.queue(converse_calls("", WEATHER), DONE)
    loop(WHOLE).ask("Hi")
    request = server.requests[1].body
    kinds = {kind for each in request["messages"] for block in each["content"] for kind in block}
    assert (kinds, "toolConfig" in request, "There are no tools" in str(request)) == ({"text"}, False, True)


def test_a_harness_sends_no_thought_of_an_earlier_turn_either(server, local):
    thinks = [Harness.delta(1, reasoningContent=part) for part in ({"text": "Hm."}, {"signature": "c2ln"})]
    server.queue([*Harness.begins("Yes"), *thinks, *Harness.ends()], Harness.says("Sure"))
    client = local(base_url=None)
    client.ask("Rain?", session="s")
    client.ask("Sure?", session="s")
    assert server.requests[1].body["messages"][1] == {"role": "assistant", "content": [{"text": "Yes"}]}
