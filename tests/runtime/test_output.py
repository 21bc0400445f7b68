"""Typed answers, files and filters, and events as JSON."""

import json
from base64 import b64encode
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import pytest
from pydantic import BaseModel, Field

from prompted_agent.runtime import (
    Citation,
    ConfigurationError,
    ConfirmationRequired,
    File,
    InvalidOutputError,
    Source,
    Usage,
    needs_approval,
)
from runtime_support import Agents, Harness


@dataclass
class Receipt:
    order: int
    state: Literal["paid", "open"]


class Plain(TypedDict):
    order: int
    state: str


class Checked(BaseModel):
    order: int = Field(gt=0)
    state: str


GOOD = '{"order": 7, "state": "paid"}'


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (Receipt, GOOD, Receipt(7, "paid")),
        (Plain, f"Here it is:\n```json\n{GOOD}\n```\nAnything else?", {"order": 7, "state": "paid"}),
        (Checked, f"<thinking>{{}}</thinking>See [1]: {GOOD}.", Checked(order=7, state="paid")),
        (list[Receipt], f"[{GOOD}]", [Receipt(7, "paid")]),
    ],
)
def test_the_answer_is_a_value(server, connect, service, kind, text, value):
    server.queue(service.says(text))
    assert connect(service).ask("Order 7?", output=kind).output == value
    question, _, schema = service.question(server.requests[0]).partition("\n\n")
    assert question == "Order 7?"
    assert '"required": ["order", "state"]' in schema


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ('{"order": 7, "state": "lost"}', "answer.state must be one of"),
        ('{"order": 7}', "answer.state is required"),
        (f'{{"first": {GOOD}, "second": {{', "not whole"),
        (f"[{GOOD}, ", "not whole"),
        (f"{GOOD} or {GOOD}", "more than one"),
        ('{"order": NaN, "state": "paid"}', "NaN is not a number"),
        ("It is paid.", "holds no JSON"),
    ],
)
def test_a_wrong_answer_is_repaired_a_bounded_number_of_times(server, connect, service, text, mistake):
    server.queue(service.says(text), service.says(GOOD), *[service.says(text)] * 4)
    client = connect(service)
    answer = client.ask("Order 7?", output=Receipt)
    assert (answer.output, answer.text, answer.usage) == (Receipt(7, "paid"), GOOD, Usage(20, 6))
    assert mistake in service.question(server.requests[1])
    assert service.session(server.requests[1]) == answer.session
    with pytest.raises(InvalidOutputError, match=mistake):
        client.ask("Order 7?", output=Receipt)
    assert len(server.requests) == 2 + 3


@dataclass
class Release:
    name: str = ""
    is_stable: bool | None = True
    size: float = 0.0


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (Release, '{"is_stable": null}', Release(is_stable=None)),
        (Release, '{"name": null}', Release(name="", is_stable=True)),
        (Release, '{"name": 1.10, "size": 2.50}', Release("1.10", size=2.5)),
        (list[str], "[3.10, 1e3, 7]", ["3.10", "1e3", "7"]),
        (dict[str, Any], '{"a": [1.10]}', {"a": [1.1]}),
        (Release, '{"name": "a <think>b</think> c"}', Release("a <think>b</think> c")),
        (Release, '<think>x</think>{"size": 1, "name": "\\"</think>B"}', Release('"</think>B', size=1.0)),
        (list[str], '[\n  "<thinking>a</thinking>b"\n]', ["<thinking>a</thinking>b"]),
        (list[int], "[1]", [1]),
        (list[int], "It is [4, 5].", [4, 5]),
        (list[Release], '[{"name": "a"}], as [1] says.', [Release("a")]),
    ],
)
def test_the_value_is_the_one_that_the_model_wrote(server, connect, service, kind, text, value):
    server.queue(service.says(*text))
    assert connect(service).ask("Which?", output=kind).output == value


@pytest.mark.parametrize("text", ["As [1] says, it is [4, 5]", "There are none [2].", "See [1, 2]: [4, "])
def test_a_footnote_is_not_taken_for_the_list(server, connect, service, text):
    server.queue(service.says(text), service.says("[4, 5]"))
    assert connect(service).ask("Which?", output=list[int]).output == [4, 5]
    assert len(server.requests) == 2


def test_a_tool_gets_the_values_that_the_model_wrote_also_after_a_wait(server, connect):
    @needs_approval
    def install(version: str, notes: list, release: Release):
        return [version, type(notes[0]).__name__, release.is_stable]

    start, *_, stop = Harness.tool_use(1, "a", "install", {})
    written = Harness.delta(
        1, toolUse={"input": '{"version": 3.10, "notes": [1.50], "release": {"is_stable": null}}'}
    )
    server.queue([*Harness.begins(), start, written, stop, *Harness.ends("tool_use")], Harness.says("Done"))
    client = connect(Harness, tools=[install])
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Install")
    client.resume(waiting.value.pending, approve=True)
    assert Harness.results(server.requests[1]) == [('["3.10", "float", null]', False)]


def test_a_repair_runs_no_tool(server, connect, service):
    runs = []

    def pay():
        runs.append(1)

    server.queue(
        service.calls(("pay", {})), service.says("Paid."), service.calls(("pay", {})), service.says(GOOD)
    )
    assert connect(service, tools=[pay]).ask("Pay", output=Receipt).output.order == 7
    assert (runs, service.results(server.requests[3])[0][1]) == ([1], True)
    locked = [request.body.get("allowedTools") for request in server.requests]
    assert locked == ([None, None, ["@no_tools"], ["@no_tools"]] if service is Harness else [None] * 4)


@pytest.mark.parametrize(
    ("call", "is_repaired"),
    [
        ({"actionGroupInvocationInput": {"function": "pay"}}, False),
        ({"knowledgeBaseLookupInput": {"text": "a"}}, True),
    ],
)
def test_bedrock_agents_is_not_asked_again_after_a_lambda_tool(server, connect, call, is_repaired):
    server.queue([Agents.trace(invocationInput=call), *Agents.says("Paid.")], Agents.says(GOOD))
    with nullcontext() if is_repaired else pytest.raises(InvalidOutputError, match="could repeat a tool"):
        connect(Agents).ask("Pay", output=Receipt)
    assert len(server.requests) == 1 + is_repaired


@pytest.mark.parametrize("reason", ["max_tokens", "guardrail_intervened"])
def test_an_answer_that_was_cut_is_no_value(server, connect, reason):
    server.queue([*Harness.begins(GOOD), *Harness.ends(reason)])
    with pytest.raises(InvalidOutputError, match=reason):
        connect(Harness).ask("Order 7?", output=Receipt)


@needs_approval
def pay(): ...


def test_the_type_is_passed_again_after_a_wait(server, connect, service):
    server.queue(service.calls(("pay", {})), service.says(GOOD))
    client = connect(service, tools=[pay])
    with pytest.raises(ConfirmationRequired) as caught:
        client.ask("Pay", output=Receipt)
    with pytest.raises(ConfigurationError, match="output=Receipt"):
        client.resume(caught.value.pending, approve=True)
    assert client.resume(caught.value.pending, approve=True, output=Receipt).output == Receipt(7, "paid")


FILTER = {"equals": {"key": "shop", "value": "north"}}


def test_files_go_once_and_a_filter_with_every_request(server, connect, tmp_path):
    (tmp_path / "bill.csv").write_bytes(b"a,b")
    files = [tmp_path / "bill.csv", File("a.pdf", "application/pdf", b"%PDF"), "s3://shelf/b.txt"]
    server.queue(Agents.calls(("pay", {})), Agents.says("Paid"))
    with pytest.raises(ConfirmationRequired) as caught:
        connect(Agents, tools=[pay]).ask(
            "Pay", files=files, files_for="code_interpreter", knowledge_base_filter={"KB12345678": FILTER}
        )
    connect(Agents, tools=[pay]).resume(caught.value.pending, approve=True)
    first, second = (request.body["sessionState"] for request in server.requests)
    assert [
        (each["name"], each["useCase"], each["source"].get("byteContent")) for each in first["files"]
    ] == [
        ("bill.csv", "CODE_INTERPRETER", {"mediaType": "text/csv", "data": b64encode(b"a,b").decode()}),
        ("a.pdf", "CODE_INTERPRETER", {"mediaType": "application/pdf", "data": b64encode(b"%PDF").decode()}),
        ("b.txt", "CODE_INTERPRETER", None),
    ]
    assert "files" not in second
    configured = {
        "knowledgeBaseId": "KB12345678",
        "retrievalConfiguration": {"vectorSearchConfiguration": {"filter": FILTER}},
    }
    assert first["knowledgeBaseConfigurations"] == second["knowledgeBaseConfigurations"] == [configured]


@pytest.mark.parametrize(
    ("service", "options", "cause"),
    [
        (Harness, {"files": ["s3://a/b"]}, "takes no files"),
        (Harness, {"knowledge_base_filter": {"KB12345678": FILTER}}, "takes no knowledge base filter"),
        (Agents, {"knowledge_base_filter": FILTER}, "for each knowledge base's id"),
        (Agents, {"knowledge_base_filter": {"KB12345678": {}}}, "for each knowledge base's id"),
        (Agents, {"knowledge_base_filter": {"KB12345678": {"shop": "north"}}}, "Unknown parameter"),
        (Agents, {"files": ["s3://a/b"] * 6}, "at most 5"),
        (Agents, {"files": [File("a", "text/plain", bytes(6_000_000))] * 2}, "pass 10 MB"),
        (Agents, {"files": ["nowhere.txt"]}, "cannot be read"),
        (Agents, {"output": str}, "a dataclass"),
        (Agents, {"output": bytes}, "output=bytes"),
    ],
)
def test_what_cannot_be_sent_is_refused(server, connect, service, options, cause):
    with pytest.raises(ConfigurationError, match=cause):
        connect(service).ask("Hi", **options)
    assert server.requests == []


def test_each_event_is_one_line_of_json(server, connect, service):
    server.queue(service.says("\u2028\n", GOOD))
    lines = [event.to_json() for event in connect(service).stream("Hi", output=Receipt, session="s")]
    lines += [File("a", "b", b"\xff").to_json(), Citation("c", (Source("d", "e", {}),)).to_json()]
    assert all(line.isascii() and "\n" not in line for line in lines)
    events = {event["type"]: event for event in map(json.loads, lines)}
    assert events["text_delta"] == {"type": "text_delta", "text": GOOD}
    assert events["trace_step"]["usage"]["input_tokens"] == 10
    answer = events["finished"]["answer"]
    assert (answer["output"], answer["session"], "trace" in answer) == (json.loads(GOOD), "s", False)
    assert (events["file"]["data"], events["citation"]["sources"][0]["location"]) == ("/w==", "d")
