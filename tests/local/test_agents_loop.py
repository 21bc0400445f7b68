"""Each rule of Bedrock Agents' loop, in our copy of it."""

import json

import pytest

from helpers import CLAUDE_3_5, INSTRUCTION, NOVA, SAFETY, SONNET, template
from prompted_agent import ClientTools, Inference, Step, ToolSpec
from prompted_agent.runtime import (
    ConfigurationError,
    ConfirmationRequired,
    IncompleteAnswerError,
    ThrottledError,
    ToolContext,
    Usage,
    needs_approval,
    tool_handler,
)
from runtime_support import (
    BUSY,
    chat_completion,
    chat_stream,
    converse_calls,
    converse_reply,
    read_chat,
    read_converse,
)
from synthesis import get_weather

CLAUDE_3 = "anthropic.claude-3-haiku-20240307-v1:0"
WHOLE = {"ORCHESTRATION.json": template()}
DONE = converse_reply("<answer>Done")
WEATHER = "get_weather__get_weather"


def xml_call(name, arguments="", thought=""):
    call = f"<invoke><tool_name>{name}</tool_name><parameters>{arguments}</parameters>"
    return converse_reply(f"{thought}<function_calls>{call}")


def system_of(request):
    return request.body["system"][0]["text"]


def list_tools(request):
    return [tool["toolSpec"]["name"] for tool in request.body.get("toolConfig", {}).get("tools", ())]


def test_each_step_is_sent_with_its_own_model_and_settings(server, loop):
    files = WHOLE | {"PRE_PROCESSING/prefix.md": "Sort it.", "POST_PROCESSING/prefix.md": "Polish it."}
    settings = f"""
        inference = {{ top_k = 7, max_tokens = 99 }}
        steps.ORCHESTRATION.request_fields.anthropic_beta = ["x"]
        steps.PRE_PROCESSING = {{ model = "{NOVA}", inference = {{ top_k = 2 }} }}"""
    server.queue(
        converse_reply("<category>D</category>"),
        converse_reply("<answer>Draft"),
        converse_reply("<final_response>Final</final_response>"),
    )
    steps = {"POST_PROCESSING": Step(inference=Inference(temperature=0.5))}
    answer = loop(files, settings, steps=steps).ask("Hi")
    assert (answer.text, answer.usage) == ("Final", Usage(30, 9))
    assert [
        (each.path, each.body.get("inferenceConfig"), each.body.get("additionalModelRequestFields"))
        for each in server.requests
    ] == [
        (f"/model/{NOVA}/converse", None, {"inferenceConfig": {"topK": 2}}),
        (
            f"/model/{SONNET}/converse",
            {"temperature": 1, "maxTokens": 99, "stopSequences": ["</answer>"]},
            {"top_k": 7, "anthropic_beta": ["x"]},
        ),
        (f"/model/{SONNET}/converse", {"temperature": 0.5}, None),
    ]
    assert read_converse(server.requests[2]) == [
        ("user", "<question>Hi</question>\n<steps></steps>\n<draft>Draft</draft>")
    ]
    stages = [step.stage for step in answer.trace if step.kind == "prompt"]
    assert stages == ["PRE_PROCESSING", "ORCHESTRATION", "POST_PROCESSING"]


@pytest.mark.parametrize(
    ("reply", "answer", "thought"),
    [
        ("<thinking>Hm.</thinking>\n<answer>\n Yes ", "Yes ", "Hm."),
        ("<thinking>\nHm.\n</thinking>\n\nYes", "\nHm.\n\n\nYes", "Hm."),
        ("Hm.</thinking><answer>Yes", "Yes", "Hm."),
        ("Well. <answer>Yes", "Yes", "Well."),
        ("<thinking>A</thinking> <thinking>B</thinking><answer>Yes", "Yes", "A</thinking> <thinking>B"),
        (
            "<answer><answer_part><text>Yes</text><sources><source>1</source></sources></answer_part>",
            "Yes",
            "",
        ),
    ],
)
def test_a_reply_is_parsed_as_the_service_parses_it(server, loop, reply, answer, thought):
    server.queue(converse_reply(reply))
    found = loop(WHOLE).ask("Hi")
    assert (found.text, found.trace.reasoning) == (answer, thought)


def test_on_claude_3_the_thought_is_the_first_block(server, loop):
    server.queue(converse_reply("<thinking>A</thinking> <thinking>B</thinking><answer>Yes"))
    assert loop(model=CLAUDE_3).ask("Hi").trace.reasoning == "A"


def test_a_reply_is_cut_at_a_stop_sequence_that_the_server_is_not_sent(server, loop):
    server.queue(chat_completion("<answer>One. END Two.", (WEATHER, {"city": "Oslo"})))
    client = loop(
        WHOLE, 'inference.stop_sequences = ["Two", "END"]', base_url=server.url, tools=[get_weather]
    )
    assert (client.ask("Hi").text, "stop" in server.requests[0].body) == ("One. ", False)


def test_a_native_call_is_written_anew_and_the_rest_of_the_reply_is_dropped(server, loop):
    calls = (WEATHER, {"city": "Oslo"}), (WEATHER, {"city": "  A\nB"})
    server.queue(converse_calls("Sure! <thinking>Look.</thinking> One moment.", *calls), DONE)
    assert loop(WHOLE, tools=[get_weather]).ask("Rain?").text == "Done"

    def use(number):
        return {"toolUse": {"toolUseId": f"use-{number}", "name": WEATHER, "input": calls[number][1]}}

    def result(number, text):
        return {
            "toolResult": {"toolUseId": f"use-{number}", "content": [{"text": text}], "status": "success"}
        }

    assert server.requests[1].body["messages"] == [
        {"role": "user", "content": [{"text": "Rain?"}]},
        {"role": "assistant", "content": [{"text": "<thinking>Look.</thinking>"}, use(0)]},
        {"role": "user", "content": [result(0, "Rain in Oslo")]},
        {"role": "assistant", "content": [use(1)]},
        {"role": "user", "content": [result(1, "Rain in   A\\nB")]},
    ]


def test_more_calls_than_one_return_of_control_holds_are_all_run(server, loop):
    server.queue(converse_calls("", *[(WEATHER, {"city": str(n)}) for n in range(7)]), DONE)
    trace = loop(WHOLE, tools=[get_weather]).ask("Rain?").trace
    kinds = [step.kind for step in trace if step.kind.startswith("tool")]
    assert kinds == [*["tool_call"] * 5, *["tool_result"] * 5, *["tool_call"] * 2, *["tool_result"] * 2]
    assert len(server.requests[1].body["messages"]) == 15


def test_a_models_own_reasoning_goes_back_with_its_signature(server, loop):
    reasoning = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}}
    use = {"toolUse": {"toolUseId": "u", "name": WEATHER, "input": {"city": "Oslo"}}}
    server.queue(converse_reply("", "tool_use", reasoning, use), DONE)
    assert loop(WHOLE, tools=[get_weather]).ask("Rain?").trace.reasoning == "Hm."
    assert server.requests[1].body["messages"][1]["content"] == [reasoning, use]


def test_a_prefill_is_the_last_message_of_every_round_and_opens_each_thought(server, loop):
    server.queue(converse_calls("Look.\n</thinking>", (WEATHER, {"city": "Oslo"})), DONE)
    loop(settings='strategy = "react"', model=NOVA, tools=[get_weather]).ask("Rain?")
    assert read_converse(server.requests[0]) == [("user", "Rain?"), ("assistant", "<thinking>")]
    assert read_converse(server.requests[1])[1:] == [
        ("assistant", "<thinking>Look.</thinking>"),
        ("user", ""),
        ("assistant", "<thinking>"),
    ]


def book(start_date: str, end_date: str, guests: list[int], pets: bool = False):
    """Book a room.

    Args:
        start_date: The first night.
    """
    return f"{start_date}|{end_date}|{guests}|{pets}"


def test_claude_3_has_its_tools_and_its_rounds_in_xml(server, loop):
    arguments = "<start_date>1\\n</start_date><end_date> 2 </end_date><guests>[3, 4]</guests>"
    server.queue(xml_call("rooms::book", arguments, "Sure. <thinking>Book.</thinking>"), DONE)
    loop(model=CLAUDE_3, tools=[ClientTools(functions=[book], name="rooms")]).ask("Book")
    first, second = server.requests
    assert "toolConfig" not in first.body
    assert "<tool_description>\n<tool_name>rooms::book</tool_name>\n<description>Book a" in system_of(first)
    assert (
        "<parameter>\n<name>start_date</name>\n<type>string</type>\n<description>The first night."
        "</description>\n<is_required>true</is_required>\n</parameter>\n</parameters>"
    ) in system_of(first)
    assert read_converse(second)[1:] == [
        (
            "assistant",
            "\n<thinking>Book.</thinking>\n\n<function_calls>\n<invoke>\n<tool_name>rooms::book</tool_name>\n"
            "<parameters>\n<end_date>2</end_date>\n<guests>[3, 4]</guests>\n<start_date>1</start_date>\n"
            "</parameters>\n</invoke>\n</function_calls>",
        ),
        (
            "user",
            "\n\n<function_results>\n<result>\n<tool_name>rooms::book</tool_name>\n"
            "<stdout>1|2|[3, 4]|False</stdout>\n</result>\n</function_results>",
        ),
    ]


def test_arguments_reach_the_caller_as_text_and_the_tool_as_its_hints_ask(server, loop):
    given = {"start_date": 1, "end_date": "2", "guests": [3, 4], "pets": True}
    server.queue(converse_calls("", ("book__book", given)), DONE)
    trace = loop(WHOLE, tools=[book]).ask("Book").trace
    call, result = (step for step in trace if step.kind.startswith("tool"))
    assert call.details == {"start_date": "1", "end_date": "2", "guests": "[3, 4]", "pets": "true"}
    assert (result.content, result.call_id) == ("1|2|[3, 4]|True", call.call_id)
    [tool] = server.requests[0].body["toolConfig"]["tools"]
    assert tool["toolSpec"]["inputSchema"]["json"]["required"] == ["start_date", "end_date", "guests"]


def test_each_handler_is_a_group_and_loose_functions_are_another(server, loop):
    def pay():
        """Pay."""

    def cancel():
        """Cancel."""

    server.queue(DONE)
    named = ClientTools(functions=[ToolSpec("ring", "Ring.")], name="desk")
    loop(WHOLE, tools=[pay, tool_handler(get_weather, book), cancel, book, named]).ask("Hi")
    assert list_tools(server.requests[0]) == [
        *("book__get_weather", "book__book", "cancel__pay", "cancel__cancel", "desk__ring")
    ]


def test_a_malformed_xml_call_is_shown_to_the_model_alone_and_later_becomes_a_result(server, loop):
    server.queue(xml_call("get_weather"), DONE, DONE)
    client = loop(model=CLAUDE_3, tools=[get_weather])
    assert not [step for step in client.ask("One", session="s1").trace if step.kind.startswith("tool")]
    client.ask("Two", session="s1")
    written = "<invoke><tool_name>get_weather</tool_name><parameters></parameters></invoke>"
    _, (_, call), (_, error) = read_converse(server.requests[1])
    assert call == f"\n<function_calls>\n{written}\n</function_calls>"
    assert error.startswith(
        f"\n\n<function_results>\n<error>\n<tool_name>{written}</tool_name>\n<stdout>406: "
    )
    assert "get_weather::get_weather" in error
    assert read_converse(server.requests[2])[2][1] == error.replace("error>", "result>").replace("406: ", "")


def test_a_native_call_of_no_tool_or_with_broken_arguments_is_asked_for_again(server, loop):
    broken = chat_completion(None, (WEATHER, {}))
    broken.body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = '{"city": '
    server.queue(chat_completion(None, ("get_weather", {})), broken, chat_completion("<answer>Done"))
    assert loop(WHOLE, base_url=server.url, tools=[get_weather]).ask("Rain?").text == "Done"
    first, second = (text for role, text in read_chat(server.requests[2]) if role == "tool")
    assert (first.endswith(f"whole name: {WEATHER}."), "not one JSON object" in second) == (True, True)


@pytest.mark.parametrize(("model", "gap"), [(CLAUDE_3_5, ""), (CLAUDE_3, "\n")])
def test_earlier_turns_come_after_the_examples_and_before_the_question(server, loop, model, gap):
    server.queue(converse_reply("So: <thinking>Hm.</thinking><answer>A"), DONE, DONE, DONE)
    client = loop({"ORCHESTRATION/examples.md": "Human: Ping\nAI: Pong"}, model=model)
    for question, session in (("One", "s1"), ("Two", "s1"), ("Three", "s2")):
        client.ask(question, session=session)
    client.end_session("s1")
    client.ask("Four", session="s1")
    example = [("user", "Ping"), ("assistant", "<answer>Pong</answer>")]
    assert list(map(read_converse, server.requests[1:])) == [
        [
            *example,
            ("user", "One"),
            ("assistant", f"<thinking>Hm.</thinking>{gap}<answer>A</answer>"),
            ("user", "Two"),
        ],
        [*example, ("user", "Three")],
        [*example, ("user", "Four")],
    ]


def test_a_scratchpad_inside_the_users_message_gets_the_rounds_as_text(server, loop):
    server.queue(converse_calls("", (WEATHER, {"city": "Oslo"})), DONE)
    loop({"ORCHESTRATION/suffix.md": "Q: $question$\n$agent_scratchpad$"}, tools=[get_weather]).ask("Rain?")
    [(role, text)] = read_converse(server.requests[1])
    assert (role, text.startswith("Q: Rain?\n"), "<stdout>Rain in Oslo</stdout>" in text) == (
        "user",
        True,
        True,
    )


@pytest.mark.parametrize(
    ("model", "left"),
    [
        (NOVA, "$knowledge_base_guideline$|$tools$||$nonsense$"),
        (SONNET, "|$tools$||$nonsense$"),
        (CLAUDE_3, "|||$nonsense$"),
    ],
)
def test_a_feature_that_is_off_is_empty_and_a_name_that_the_family_lacks_stays(server, loop, model, left):
    server.queue(DONE)
    whole = template("$knowledge_base_guideline$|$tools$|$memory_content$|$nonsense$")
    loop({"ORCHESTRATION.json": whole}, 'ignore = ["placeholder-missing"]', model=model).ask("Hi")
    assert system_of(server.requests[0]) == left


def test_prompt_attributes_and_variants_are_in_every_round_of_their_turn_alone(server, loop):
    server.queue(converse_calls("", (WEATHER, {"city": "Oslo"})), DONE, DONE)
    files = {"variants/role/expert.md": "Be exact.", "ORCHESTRATION/suffix.md": "Be kind."}
    client = loop(files, tools=[get_weather])
    client.ask("One", session="s1", prompt_session_attributes={"today": "Monday"}, context={"role": "expert"})
    client.ask("Two", session="s1")
    first, second, third = map(system_of, server.requests)
    assert "<provided_argument_values>\ntoday : Monday\nrequest_instructions : " in first
    assert ("Be exact.\n</provided_argument_values>" in first, first == second) == (True, True)
    assert "provided_argument_values" not in third


def test_session_attributes_reach_tools_in_later_turns_and_never_the_model(server, loop):
    def count(context: ToolContext):
        context.session_attributes["seen"] = context.session_attributes.get("seen", "") + "x"
        return json.dumps(sorted(context.session_attributes)) + context.session_attributes["seen"]

    server.queue(*[converse_calls("", ("count__count", {})), DONE] * 3)
    client = loop(WHOLE, tools=[count])
    asked = [{"session": "s1", "session_attributes": {"who": "c-17"}}, {"session": "s1"}, {"session": "s2"}]
    results = [s.content for each in asked for s in client.ask("Hi", **each).trace if s.kind == "tool_result"]
    assert results == ['["seen", "who"]x', '["seen", "who"]xx', '["seen"]x']
    assert not any("c-17" in json.dumps(request.body) for request in server.requests)


def test_with_user_input_the_models_question_is_the_answer(server, loop):
    asks = converse_calls("", ("user__askuser", {"question": "Which city?"}))
    server.queue(converse_calls("", ("user__askuser", {})), asks, DONE)
    assert loop(user_input=True).ask("Rain?").text == "Which city?"
    loop().ask("Rain?")
    with_input, _, without = server.requests
    assert (list_tools(with_input), list_tools(without)) == (["user__askuser"], [])
    assert ("user__askuser" in system_of(with_input), "askuser" in system_of(without)) == (True, False)


@pytest.mark.parametrize("by_mark", [True, False])
@pytest.mark.parametrize("approve", [True, False])
def test_a_call_that_needs_approval_waits_for_it(server, loop, by_mark, approve):
    ran = []

    def refund(order: int):
        ran.append(order)
        return "refunded"

    tools = [needs_approval(refund)] if by_mark else [ClientTools(functions=[refund], confirm=["refund"])]
    server.queue(converse_calls("", ("refund__refund", {"order": 7})), DONE)
    client = loop(WHOLE, tools=tools)
    with pytest.raises(ConfirmationRequired) as caught:
        client.ask("Refund 7")
    assert (client.resume(caught.value.pending, approve=approve).text, ran) == ("Done", [7] * approve)
    [result] = server.requests[1].body["messages"][2]["content"][0]["toolResult"]["content"]
    assert result["text"].startswith("refunded" if approve else "The user did not approve")
    with pytest.raises(ConfigurationError, match="only once"):
        client.resume(caught.value.pending, approve=approve)


def test_a_result_that_the_model_did_not_get_is_sent_again_to_the_loop(server, loop):
    server.queue(chat_stream((WEATHER, {"city": "Oslo"})), *[BUSY] * 4, chat_stream("Rain."))
    client = loop(WHOLE, base_url=server.url, tools=[get_weather])
    with pytest.raises(ThrottledError, match="get_weather already ran") as caught:
        client.ask("Weather?")
    assert client.resume(caught.value.pending).text == "Rain."
    assert server.requests[5].body == server.requests[1].body


def test_qualified_names_and_names_with_an_underscore_are_redacted(server, loop):
    server.queue(converse_reply("<answer>rooms__book, rooms::book, get_weatherで; book rooms, get_weathers"))
    tools = [ClientTools(functions=[book, get_weather], name="rooms")]
    answer = loop(WHOLE, tools=tools).ask("Which tools?")
    assert answer.text == "<REDACTED>, <REDACTED>, <REDACTED>で; book rooms, get_weathers"
    assert next(step for step in answer.trace if step.kind == "answer").content.startswith("rooms__book")


@pytest.mark.parametrize(
    ("limit", "requests", "reason"),
    [
        ({}, 20, "max_iterations_exceeded"),
        ({"max_iterations": 3}, 3, "max_iterations_exceeded"),
        ({"max_tokens": 6}, 2, "max_output_tokens_exceeded"),
    ],
)
@pytest.mark.parametrize("name", [WEATHER, "invented"])
def test_the_rounds_of_the_agents_loop_are_bounded(server, loop, name, limit, requests, reason):
    server.queue(*[converse_calls("", (name, {"city": "Oslo"}))] * 30)
    with pytest.raises(IncompleteAnswerError, match=reason) as caught:
        loop(WHOLE, tools=[get_weather], **limit).ask("Rain?")
    assert (len(server.requests), caught.value.stop_reason) == (requests, reason)


@pytest.mark.parametrize(
    ("reply", "goes_on"),
    [
        ("<category>D</category>", True),
        ("<category> e </category>", True),
        ("<category>C</category>", False),
        ("D", False),
        ("<category>D", False),
    ],
)
def test_pre_processing_lets_only_d_and_e_through(server, loop, reply, goes_on):
    server.queue(converse_reply(f"<thinking>SECRET</thinking>{reply}"), DONE)
    answer = loop({"PRE_PROCESSING/prefix.md": "Sort it."}).ask("Hi")
    assert answer.text == ("Done" if goes_on else "I am sorry, but I cannot help with that.")
    assert (len(server.requests), "SECRET" in json.dumps(server.requests[-1].body)) == (1 + goes_on, False)


def test_pre_processing_runs_once_for_a_turn_and_sees_the_tools_and_earlier_turns(server, loop):
    passes = converse_reply("<category>D</category>")
    server.queue(passes, converse_calls("", (WEATHER, {"city": "Oslo"})), DONE, passes, DONE)
    client = loop({"PRE_PROCESSING/prefix.md": "Sort it, given $tools$"}, tools=[get_weather])
    assert [client.ask(question, session="s1").text for question in ("One", "Two")] == ["Done", "Done"]
    second = server.requests[3]
    assert ("get_weather::get_weather" in system_of(second), list_tools(second)) == (True, [])
    assert read_converse(second) == [("user", "One"), ("assistant", "<answer>Done</answer>"), ("user", "Two")]


def test_with_orchestration_disabled_the_model_gets_the_bare_question(server, loop):
    server.queue(converse_reply("Hello"))
    assert loop(settings="steps.ORCHESTRATION.enabled = false", tools=[get_weather]).ask("Hi").text == "Hello"
    assert server.requests[0].body == {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}


def test_a_text_template_is_one_message_with_the_history_in_its_place(server, loop):
    server.queue(DONE, DONE)
    text = f"$instruction$ {SAFETY}\n$conversation_history$\nHuman: $question$\nAssistant:$agent_scratchpad$"
    client = loop({"ORCHESTRATION.txt": text}, model="anthropic.claude-v2:1")
    for question in ("One", "Two"):
        client.ask(question, session="s1")
    history = "<conversation_history>\n<user>One</user>\n<answer>Done</answer>\n</conversation_history>"
    assert read_converse(server.requests[1]) == [
        ("user", f"{INSTRUCTION} {SAFETY}\n{history}\nHuman: Two\nAssistant:")
    ]


def test_without_a_template_our_wording_runs_with_the_services_settings(server, loop):
    server.queue(DONE)
    client = loop(model=CLAUDE_3_5)
    client.ask("Hi")
    assert INSTRUCTION in system_of(server.requests[0])
    assert server.requests[0].body["inferenceConfig"]["stopSequences"] == [
        "</invoke>",
        "</answer>",
        "</error>",
    ]
    assert sum("own wording" in note for note in client.notes) == 1


def test_the_folders_model_decides_the_format_and_the_servers_only_answers(server, local):
    server.queue(*[chat_completion("Hi")] * 3)
    options = {"target": "agent", "tools": [get_weather]}
    local(folders_model=CLAUDE_3, model="qwen3", **options).ask("Hi")
    local(folders_model=None, model="qwen3", **options).ask("Hi")
    local(folders_model=None, model=CLAUDE_3, **options).ask("Hi")
    assert [(each.body["model"], "tools" in each.body) for each in server.requests] == [
        ("qwen3", False),
        ("qwen3", True),
        (CLAUDE_3, False),
    ]


def test_on_bedrock_a_named_model_also_replaces_that_of_orchestration(server, local):
    server.queue(DONE)
    local(WHOLE, f'steps.ORCHESTRATION.model = "{SONNET}"', model=NOVA, base_url=None, target="agent").ask(
        "Hi"
    )
    assert server.requests[0].path == f"/model/{NOVA}/converse"


def test_the_stand_in_for_the_services_own_prompt_is_react(server, loop):
    server.queue(DONE, DONE)
    loop().ask("Hi")
    loop(settings='strategy = "react"').ask("Hi")
    assert system_of(server.requests[0]) == system_of(server.requests[1])
