"""Real clients against `prompted-agent serve`."""

import asyncio
import json
import re
import signal
import socket
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.validate import ParamValidator
from fastapi.testclient import TestClient

from helpers import INSTRUCTION, ROOT, agent_files, read_page
from prompted_agent.cli import main
from prompted_agent.runtime import (
    AgentClient,
    AsyncAgentClient,
    ConfirmationRequired,
    MissingToolError,
    ServiceError,
    TextDelta,
    ThrottledError,
)
from runtime_support import chat_completion, chat_stream, read_chat, refusal


def calls(name, **arguments):
    def reply(request):
        offered = (tool["function"]["name"] for tool in request.body["tools"])
        return chat_completion(None, (next(each for each in offered if each.endswith(name)), arguments))

    return reply


def repeats(request):
    return chat_completion(read_chat(request)[-1][1])


def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


@pytest.fixture
def invoke(boto_session):
    """One call by plain boto3, in one session. It gives the events, each held to botocore's model."""
    session = str(uuid.uuid4())

    def call(served, text=None, **parameters):
        config = Config(retries={"total_max_attempts": 1}, parameter_validation=False)
        if "harness" in served.arn:
            client, name = boto_session.client("bedrock-agentcore", config=config), "InvokeHarness"
            given = {"harnessArn": served.arn, "runtimeSessionId": session}
            given["messages"] = [{"role": "user", "content": [{"text": text}]}]
            events = list(client.invoke_harness(**given | parameters)["stream"])
        else:
            client, name = boto_session.client("bedrock-agent-runtime", config=config), "InvokeAgent"
            given = {"agentId": "ANY", "agentAliasId": "TSTALIASID", "sessionId": session, "inputText": text}
            response = client.invoke_agent(**given | parameters)
            assert response["sessionId"] == (given | parameters)["sessionId"]
            events = list(response["completion"])
        shape = client.meta.service_model.operation_model(name).get_event_stream_output()
        assert [ParamValidator().validate(each, shape).generate_report() for each in events] == [""] * len(
            events
        )
        return events

    return call


def text_of(events):
    parts = (
        each.get("chunk", {}).get("bytes", b"").decode()
        or each.get("contentBlockDelta", {}).get("delta", {}).get("text", "")
        for each in events
    )
    return "".join(parts)


def refused(invoke, *arguments, **parameters):
    with pytest.raises(ClientError) as caught:
        invoke(*arguments, **parameters)
    return "{Code}: {Message}".format(**caught.value.response["Error"])


def test_boto3_has_a_session_whose_tool_runs_in_the_server(served, invoke):
    served.model.queue(calls("find", order=7), repeats, calls("find", order=8), repeats)
    assert text_of(first := invoke(served, "返品?")) == "seen 7"
    assert text_of(invoke(served, "And 8?")) == ("seen 8" if "harness" in served.arn else "seen 78")
    assert ("user", "返品?") in read_chat(served.model.requests[2])
    assert not any("trace" in each for each in first)


def test_an_agents_trace_shows_its_tool_as_a_lambda_function(as_agent, invoke):
    as_agent.model.queue(calls("find", order=7), repeats)
    traces = [each["trace"] for each in invoke(as_agent, "Hi", enableTrace=True) if "trace" in each]
    parts = {name: part for each in traces[:4] for name, part in each["trace"]["orchestrationTrace"].items()}
    assert {(each["agentId"], each["agentAliasId"]) for each in traces} == {("ANY", "TSTALIASID")}
    assert parts["invocationInput"]["actionGroupInvocationInput"]["executionType"] == "LAMBDA"
    assert parts["observation"]["actionGroupInvocationOutput"]["text"] == "seen 7"


def test_an_agent_returns_control_and_takes_only_the_results_that_it_waits_for(as_agent, invoke):
    as_agent.model.queue(calls("refund", order_id=7), repeats)
    [control] = (each["returnControl"] for each in invoke(as_agent, "Refund"))
    [call] = (each["functionInvocationInput"] for each in control["invocationInputs"])
    assert (call["actionGroup"], call["actionInvocationType"]) == ("refund", "USER_CONFIRMATION_AND_RESULT")

    def state(id=control["invocationId"], **more):
        result = {"actionGroup": "refund", "function": "refund", "responseBody": {"TEXT": {"body": "Done"}}}
        return {"invocationId": id, "returnControlInvocationResults": [{"functionResult": result | more}]}

    assert "not the results" in refused(invoke, as_agent, sessionState=state("other"))
    assert "not the results" in refused(invoke, as_agent, sessionState=state(function="find"))
    assert "needs a confirmationState" in refused(invoke, as_agent, sessionState=state())
    assert text_of(invoke(as_agent, sessionState=state(confirmationState="CONFIRM"))) == "Done"


def give_refund(events):
    [control] = (each["returnControl"] for each in events if "returnControl" in each)
    result = {"actionGroup": "refund", "function": "refund", "confirmationState": "CONFIRM"}
    results = [{"functionResult": result | {"responseBody": {"TEXT": {"body": "Done"}}}}]
    return {"invocationId": control["invocationId"], "returnControlInvocationResults": results}


def test_a_tool_of_the_server_waits_for_the_callers_tool_before_it(as_agent, invoke):
    def run_here(events):
        traces = (each["trace"]["trace"]["orchestrationTrace"] for each in events if "trace" in each)
        observed = (each.get("observation", {}).get("actionGroupInvocationOutput") for each in traces)
        return [each["text"] for each in observed if each]

    as_agent.model.queue(
        chat_stream(("refund__refund", {"order_id": 7}), ("find__find", {"order": 7})), repeats
    )
    first = invoke(as_agent, "Refund", enableTrace=True)
    second = invoke(as_agent, sessionState=give_refund(first), enableTrace=True)
    assert (run_here(first), run_here(second)) == ([], ["seen 7"])


def test_prompt_attributes_last_until_the_questions_answer(as_agent, invoke):
    as_agent.model.queue(calls("refund", order_id=7), repeats, repeats)
    first = invoke(as_agent, "Refund", sessionState={"promptSessionAttributes": {"tier": "gold"}})
    invoke(as_agent, sessionState=give_refund(first))
    invoke(as_agent, "Thanks")
    assert ["tier : gold" in read_chat(each)[0][1] for each in as_agent.model.requests] == [True, True, False]


@pytest.mark.parametrize(("approve", "said"), [(True, "cancelled 7"), (False, "did not approve")])
def test_a_tool_of_the_server_waits_for_its_callers_approval(as_agent, approve, said):
    as_agent.model.queue(calls("cancel", order=7), repeats)
    with pytest.raises(ConfirmationRequired) as waiting:
        AgentClient(as_agent.arn).ask("Cancel")
    assert said in AgentClient(as_agent.arn).resume(waiting.value.pending, approve=approve).text


@pytest.mark.parametrize("repeats_the_call", [False, True])
def test_a_harness_takes_a_result_with_or_without_its_call(as_harness, invoke, repeats_the_call):
    as_harness.model.queue(calls("refund", order_id=7), repeats)
    events = invoke(as_harness, "Refund")
    [use] = (each["contentBlockStart"]["start"]["toolUse"] for each in events if "contentBlockStart" in each)
    assert f"missing toolUseId '{use['toolUseId']}'" in refused(invoke, as_harness, "Something else")
    call = {"role": "assistant", "content": [{"toolUse": {**use, "input": {"order_id": 7}}}]}
    result = {
        "role": "user",
        "content": [{"toolResult": {"toolUseId": use["toolUseId"], "content": [{"text": "Done"}]}}],
    }
    assert text_of(invoke(as_harness, messages=[call, result] if repeats_the_call else [result])) == "Done"
    assert [role for role, _ in read_chat(as_harness.model.requests[1])] == [
        "system",
        "user",
        "assistant",
        "tool",
    ]
    assert "not the results" in refused(invoke, as_harness, messages=[result])


def test_a_harnesss_overrides_hold_for_one_call(as_harness, invoke):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 3}}}
    function = {"inlineFunction": {"description": "Count.", "inputSchema": schema}}
    as_harness.model.queue(*[chat_completion("Yes")] * 3, calls("find", order=1))
    invoke(
        as_harness,
        "Hi",
        systemPrompt=[{"text": "Be brief."}],
        model={"bedrockModelConfig": {"modelId": "other", "temperature": 0.5}},
        tools=[{"type": "inline_function", "name": "count", "config": function}],
    )
    invoke(as_harness, "Hi", allowedTools=["@gateway/f*"])
    invoke(
        as_harness,
        messages=[{"role": role, "content": [{"text": role}]} for role in ("user", "assistant", "user")],
    )
    ending = invoke(as_harness, "Hi", maxIterations=1)[-1]
    first, second, third, _ = requests = as_harness.model.requests
    assert [offered(each) for each in requests[:3]] == [["count"], ["find"], ["refund", "find"]]
    assert (read_chat(first)[0][1], first.body["model"], first.body["temperature"]) == (
        "Be brief.",
        "other",
        0.5,
    )
    assert first.body["tools"][0]["function"]["parameters"]["properties"]["n"]["maximum"] == 3
    assert (read_chat(second)[0][1], "temperature" in second.body) == (INSTRUCTION, False)
    assert [text for _, text in read_chat(third)[-3:]] == ["user", "assistant", "user"]
    assert ending == {"messageStop": {"stopReason": "max_iterations_exceeded"}}


def test_both_of_our_clients_stream_run_their_own_tool_and_recover_a_session(served):
    def refund(order_id: int):
        return f"refunded {order_id}"

    async def ask():
        async with AsyncAgentClient(served.arn, tools=[refund], confirm=lambda call: True) as client:
            return await client.ask("Refund", session="async")

    served.model.queue(calls("refund", order_id=7), repeats, chat_stream("One", " two"))
    assert asyncio.run(ask()).text == "refunded 7"
    deltas = [each.text for each in AgentClient(served.arn).stream("Count") if isinstance(each, TextDelta)]
    assert deltas == (["One", " two"] if "harness" in served.arn else ["One two"])
    served.model.queue(calls("refund", order_id=7), *[chat_completion("Hello")] * 2)
    client = AgentClient(served.arn, confirm=lambda call: True)
    with pytest.raises(MissingToolError):
        client.ask("Refund", session="left")
    assert client.ask("Hello", session="left").text == "Hello"


def test_the_example_back_end_refunds_after_an_approval(served, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from examples.shop_backend import app

    served.model.queue(calls("refund", order_id=7), repeats)
    with TestClient(app, headers={"X-Customer": "ann"}) as shop:
        [key] = re.findall(
            r'"key": "(\w+)"', shop.post(f"/chats/{uuid.uuid4()}", json={"text": "Refund 7"}).text
        )
        last = shop.post(f"/approvals/{key}", json={"approve": True}).text.strip().splitlines()[-1]
    assert json.loads(last.removeprefix("data: "))["answer"]["text"] == "Order 7 of ann is refunded."


def test_the_javascript_sdk_gets_an_answer_and_an_error(served, javascript):
    page = read_page("serve.md")
    for_agent, for_harness = re.findall(r"```js\n(.*?)```", page, re.S)
    code = for_harness if "harness" in served.arn else for_agent
    served.model.queue(calls("find", order=7), repeats)
    assert javascript(code).strip() == "seen 7"
    wrong = re.sub(r"(?s)(const response.*)", r"try { \1 } catch (error) { console.log(error.name) }", code)
    assert javascript(wrong.replace("crypto.randomUUID()", '"a b"')).strip() == "ValidationException"


@pytest.mark.parametrize(
    ("target", "parameters", "said"),
    [
        ("agent", {"agentId": "ELEVENCHARS"}, "agentId must have a length of at most 10"),
        ("agent", {"sessionId": "a b"}, "sessionId must match"),
        ("agent", {"enableTrace": "yes"}, "enableTrace must be true or false"),
        ("agent", {"inputText": " "}, "inputText is required"),
        ("agent", {"sessionState": {"invocationId": "a"}}, "go together"),
        ("agent", {"sessionState": {"files": [{"name": "a"}]}}, "sessionState.files[0].source is required"),
        (
            "agent",
            {"promptCreationConfigurations": {"previousConversationTurnsToInclude": 0}},
            "does not reproduce prompt",
        ),
        (
            "agent",
            {
                "sessionState": {
                    "knowledgeBaseConfigurations": [{"knowledgeBaseId": "A", "retrievalConfiguration": {}}]
                }
            },
            "knowledgeBaseConf",
        ),
        ("harness", {"runtimeSessionId": "short"}, "a length of at least 33"),
        ("harness", {"harnessArn": "arn:aws:s3:::a"}, "harnessArn must match"),
        (
            "harness",
            {"messages": [{"role": "system", "content": [{"text": "a"}]}]},
            "must be one of user, assistant",
        ),
        ("harness", {"messages": [{"role": "user", "content": [{}]}]}, "exactly one of"),
        ("harness", {"messages": []}, "messages is empty"),
        ("harness", {"maxIterations": 0}, "at least 1"),
        (
            "harness",
            {"model": {"bedrockModelConfig": {"modelId": "a", "temperature": 3}}},
            "a value of at most 2",
        ),
        ("harness", {"model": {"liteLlmModelConfig": {"modelId": "a"}}}, "does not reproduce liteLlm"),
        ("harness", {"skills": [{"path": "/a"}]}, "does not reproduce skills"),
        ("harness", {"tools": [{"type": "agentcore_browser"}]}, "does not reproduce a tool of type"),
    ],
)
def test_what_aws_would_refuse_or_is_not_reproduced_calls_no_model(request, invoke, target, parameters, said):
    served = request.getfixturevalue(f"as_{target}")
    message = refused(invoke, served, "Hi", **parameters)
    assert (message.startswith("ValidationException: "), said in message, served.model.requests) == (
        True,
        True,
        [],
    )


def test_the_other_operation_is_told_which_to_call(as_agent, started, invoke, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_AGENTCORE", as_agent.url)
    assert "runs as a Bedrock agent. Call InvokeAgent" in refused(invoke, started["harness"], "Hi")


@pytest.mark.parametrize(("status", "kind"), [(400, ServiceError), (429, ThrottledError)])
def test_a_failure_of_the_model_arrives_in_the_stream_as_the_services_own(served, status, kind, monkeypatch):
    served.model.queue(calls("find", order=7), *[refusal(status, "Any", "It is out")] * 9)
    with pytest.raises(kind, match="It is out") as caught:
        AgentClient(served.arn).ask("Hi")
    assert [step.name for step in caught.value.trace if step.kind == "tool_call"] == ["find"]


def test_an_edit_counts_from_the_next_request_and_a_broken_one_is_named(served, invoke):
    served.model.queue(*[chat_completion("Yes")] * 2)
    invoke(served, "First")
    (served.path / "instruction.md").write_text(f"{INSTRUCTION} Be kind.")
    (broken := served.path / "ORCHESTRATOIN.json").write_text("{}")
    try:
        assert "ORCHESTRATOIN.json: error[file-misnamed]" in refused(invoke, served, "Second")
        broken.unlink()
        invoke(served, "Third")
    finally:
        (served.path / "instruction.md").write_text(INSTRUCTION)
    system, *said = read_chat(served.model.requests[1])
    assert ("Be kind." in system[1], [text for role, text in said if role == "user"]) == (
        True,
        ["First", "Third"],
    )


def test_sessions_run_at_once_and_one_takes_a_question_at_a_time(served):
    together, client = threading.Barrier(41), AgentClient(served.arn)

    def answer(request):
        together.wait(30)
        together.wait(30)
        return chat_completion(" ".join(text for role, text in read_chat(request) if role == "user"))

    served.model.queue(*[answer] * 40)
    with ThreadPoolExecutor(40) as pool:
        answers = pool.map(lambda name: client.ask(name, session=f"at-once-{name}").text, map(str, range(40)))
        together.wait(30)
        with pytest.raises(ServiceError, match="still answering"):
            AgentClient(served.arn).ask("Again", session="at-once-0")
        together.wait(30)
    assert list(answers) == list(map(str, range(40)))


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({"headers": {"Origin": "null"}}, 403, "no web page"),
        ({"headers": {"Host": "127.0.0.1.example.com"}}, 403, "no web page"),
        ({"content": b"[" * 100_000}, 400, "not a JSON object"),
        ({"content": b" " * 4_000_001}, 400, "larger than 4,000,000 bytes"),
        ({"content": iter([b" " * 1_000_000] * 5)}, 400, "larger than 4,000,000 bytes"),
        ({"method": "GET"}, 404, "Only InvokeAgent"),
    ],
    ids=["origin", "host", "deep", "large", "large in chunks", "GET"],
)
def test_a_web_page_and_a_request_past_the_limits_are_refused(as_agent, options, status, said):
    url = f"{as_agent.url}/agents/A/agentAliases/B/sessions/ss/text"
    response = httpx.request(**{"method": "POST", "url": url, "content": b'{"inputText": "Hi"}'} | options)
    assert (response.status_code, said in response.json()["message"], as_agent.model.requests) == (
        status,
        True,
        [],
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_logs_each_request_and_stops_cleanly_with_one_in_flight(start, server, folder, stop):
    asked, over = threading.Event(), threading.Event()
    server.queue(
        chat_completion("Yes"), lambda request: asked.set() or (over.wait(30) and chat_completion("No"))
    )
    with (
        start(folder(agent_files()), "--base-url", server.url, "--target", "agent") as served,
        ThreadPoolExecutor() as pool,
    ):
        url = f"{served.url}/agents/A/agentAliases/B/sessions/ss/text"
        httpx.post(url, json={"inputText": "Hi"})
        assert re.fullmatch(r"InvokeAgent ss \d+\.\d s ok\n", served.process.stdout.readline())
        pool.submit(httpx.post, url, json={"inputText": "Hi"})
        asked.wait(30)
        served.process.send_signal(stop)
        assert (served.process.wait(10), "Traceback" in served.process.stderr.read()) == (0, False)
        over.set()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--target", "harness", "--tools", "examples.shop_backend:refund"], "Give it with --client-tools"),
        (
            ["--tools", "examples.support_tools.orders", "--client-tools", "examples.support_tools.orders"],
            "both",
        ),
        ([], "cannot be used"),
    ],
)
def test_a_wrong_call_is_named(folder, capsys, monkeypatch, options, said):
    monkeypatch.syspath_prepend(ROOT)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            main(["serve", str(folder(agent_files())), "--port", str(taken.getsockname()[1]), *options]) == 2
        )
    assert said in capsys.readouterr().err


def test_it_answers_after_the_reader_of_its_log_has_gone(start, folder, server, invoke, monkeypatch):
    server.queue(chat_completion("Hello"))
    with start(folder(agent_files()), "--base-url", server.url, "--target", "agent") as served:
        served.process.stdout.close()
        for name, value in served.environment.items():
            monkeypatch.setenv(name, value)
        assert text_of(invoke(served, "Hi")) == "Hello"


def test_a_client_reads_the_served_prompt_to_add_its_own_text(as_harness):
    as_harness.model.queue(chat_stream("Yes"))
    with AgentClient(
        f"{as_harness.arn}/harness-endpoint/live", dynamic_prompt=lambda _: "Be brief."
    ) as client:
        client.ask("Hi")
    assert read_chat(as_harness.model.requests[0])[0] == ("system", f"{INSTRUCTION}\n\nBe brief.")
