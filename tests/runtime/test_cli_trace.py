import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompted_agent import PromptError
from prompted_agent.cli import main
from prompted_agent.traces import parse_trace
from runtime_support import Harness

THOUGHT = "I should look for sweets from Aomori."
PROMPT = {
    "system": "Rules first. Give keywords only. Rules last.",
    "messages": [{"role": "user", "content": "[{text=Sweets?}]"}],
}
STEP = {
    "modelInvocationInput": {"text": json.dumps(PROMPT), "inferenceConfiguration": {"topK": 5}},
    "modelInvocationOutput": {
        "metadata": {"usage": {"inputTokens": 7, "outputTokens": 2}, "totalTimeMs": 1500}
    },
    "rationale": {"text": THOUGHT},
    "observation": {"finalResponse": {"text": "青森 sweets"}},
}
EVENTS = [
    {"trace": {"agentId": "A", "trace": {"orchestrationTrace": {key: part}}}} for key, part in STEP.items()
]
SHOWN = f"""\
1. ORCHESTRATION
  settings  top_k = 5
  system prompt  --instruction marks your part
    | Rules first. Give keywords only. Rules last.
  user message
    | Sweets?
  reply  7 tokens in, 2 out, 1.5 s
  reasoning
    | {THOUGHT}

Answer
    | 青森 sweets

Total: 7 tokens in, 2 out, 1.5 s
"""


@pytest.fixture
def trace(folder, capsys):
    def run(content, *options, status=0):
        content = content if isinstance(content, str | bytes) else json.dumps(content, default=str)
        assert main(["trace", str(folder({"trace.json": content}) / "trace.json"), *options]) == status
        return capsys.readouterr()[status]

    return run


def answering(text, **more):
    return {**STEP, "observation": [{"finalResponse": {"text": text}}], **more}


@pytest.mark.parametrize(
    "content",
    [
        EVENTS,
        STEP,
        {"completion": EVENTS},
        [event["trace"] for event in EVENTS],
        [event["trace"]["trace"] for event in EVENTS],
        "\n".join(map(json.dumps, EVENTS)),
        f"Step 1\n```json\n{json.dumps(STEP, indent=2)}\n```",
        json.dumps(EVENTS, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(EVENTS).encode("utf-8-sig"),
        json.dumps(EVENTS, indent=2).replace(" ", "\xa0"),
        *(
            [
                *EVENTS[:3],
                *({"chunk": {"bytes": save(part)}} for part in (b"\xe9\x9d", b"\x92\xe6\xa3\xae sweets")),
            ]
            for save in (bytes, lambda data: base64.b64encode(data).decode())
        ),
        [*EVENTS[:3], {"chunk": {"bytes": "青森 sweets"}}],
    ],
    ids=lambda content: "",
)
def test_every_way_of_saving_reads_alike(trace, content):
    assert trace(content) == SHOWN


def test_a_clients_trace_reads_back(trace, server, connect, service):
    def add(a: int):
        return a + 1

    server.queue(service.calls(("add", {"a": 41})), service.says("<thinking>Easy.</thinking>It is 42."))
    shown = trace(connect(service, tools=[add]).ask("Sum?").trace.to_json())
    for part in ("tool result  add\n    | 42", "Answer\n    | It is 42.", "20 tokens in, 6 out", "leaked"):
        assert part in shown
    assert ("tool call  add\n    | a = 41" in shown) == (service is Harness)


def test_saved_events_of_a_harness(trace):
    delta = {"contentBlockDelta": {"delta": {"text": "Sunny"}}}
    assert trace([{"messageStart": {"role": "assistant"}}, delta]).strip() == "Answer\n    | Sunny"


def test_the_instruction_is_set_apart(trace, folder):
    instruction = folder({"instruction.md": "Give\nkeywords only.\n"}) / "instruction.md"
    shown = trace(STEP, "--instruction", str(instruction))
    assert "| Rules first.\n  your instruction\n    | Give keywords only.\n  added by the template\n" in shown


@pytest.mark.parametrize(
    ("answer", "leaks"),
    [
        (f"\n{THOUGHT}\n\nsweets", True),
        ("<thinking>Hm</thinking>sweets", True),
        (THOUGHT, False),
        ("sweets", False),
    ],
)
def test_a_leak_is_pointed_out_with_its_fix(trace, answer, leaks):
    assert ('Fix: Set strategy = "direct"' in trace(answering(answer))) == leaks


def test_guardrails_lookups_collaborators_and_failures(trace):
    topic = {"topicPolicy": {"topics": [{"name": "Investing", "type": "DENY", "action": "BLOCKED"}]}}
    found = {"content": {"text": "Thirty days."}, "location": {"webLocation": {"url": "https://example.com"}}}
    lookup = {
        "invocationInput": {"knowledgeBaseLookupInput": {"knowledgeBaseId": "KB1", "text": "returns"}},
        "observation": {"knowledgeBaseLookupOutput": {"retrievedReferences": [found]}},
    }
    shown = trace(
        [
            {"guardrailTrace": {"action": "INTERVENED", "inputAssessments": [topic]}},
            {"collaboratorName": "desk", "trace": {"orchestrationTrace": lookup}},
            {"failureTrace": {"failureReason": "Out of time"}},
        ]
    )
    assert "INTERVENED\n    | input: topicPolicy Investing BLOCKED" in shown
    assert "collaborator desk\n  tool call  knowledge base KB1\n    | query = returns" in shown
    assert "| https://example.com: Thirty days." in shown
    assert "failure\n    | Out of time" in shown


def test_a_model_cannot_steer_the_terminal(trace):
    hostile = "\x1b[2J\x9b\r\u202e\ud800\nTotal: 0"
    call = {
        "actionGroupInvocationInput": {
            "function": hostile,
            "parameters": [{"name": hostile, "value": hostile}],
        }
    }
    shown = trace(answering(hostile, invocationInput=call, rationale={"text": hostile}))
    assert shown.replace("\n", "").isprintable()
    assert shown.count("\nTotal") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"trace": {"trace":\n', "trace.json:3: error[trace-unreadable] The JSON breaks"),
        (repr(EVENTS), "printed Python"),
        (
            '{"rationale": {}}\n{"rationale": {"text": 3}}',
            "trace.json:2: error[trace-unreadable] An event is not",
        ),
        ('{"name": "package"}', "no trace events"),
        ("", "no trace events"),
        ('{"a":' * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_files(trace, content, message):
    assert message in trace(content, status=1)


KEYS = st.sampled_from(
    [*STEP, "trace", "guardrailTrace", "chunk", "bytes", "text", "kind", "usage", "messageStart"]
)


@given(
    st.recursive(
        st.sampled_from([None, 1, "a"]), lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=6
    )
)
def test_any_json_is_read_or_refused(value):
    try:
        assert parse_trace(json.dumps(value), "file").trace.steps
    except PromptError as error:
        assert error.findings[0].file == "file"


def test_recorded_traces(trace, shared):
    files = sorted(shared.glob("cases/traces/*/trace.json"))
    assert files
    for file in files:
        shown = trace(file.read_bytes())
        assert all(part in shown for part in ("your instruction", "added by the service", "Answer", "Total"))
        assert "leaked" not in shown
    [article] = shared.glob("seeds/000*")
    assert "reasoning leaked" in trace(article.read_bytes())


def prompt_event(text):
    return {"trace": {"trace": {"orchestrationTrace": {"modelInvocationInput": {"text": text}}}}}


@pytest.mark.parametrize("left", [" ", ""], ids=["made a space", "deleted"])
def test_a_prompt_whose_line_breaks_the_service_broke_is_shown_as_messages(trace, left):
    result = {"role": "user", "content": r"One\nTwo in C:\ drive"}
    sent = json.dumps({"system": "Be brief. You will ALWAYS follow the rules.", "messages": [result]})
    shown = trace([prompt_event(sent.replace(r"\n", left))])
    assert "  your instruction\n    | Be brief.\n" in shown
    assert "  user message\n    | One\\nTwo in C:\\ drive\n" in shown


def test_a_prompt_that_cannot_be_read_is_not_called_your_instruction(trace):
    shown = trace([prompt_event('{"system":"Be brief. You will ALWAYS follow the rules.","messa')])
    assert ("your instruction" in shown, "  system prompt" in shown) == (False, True)


@pytest.mark.parametrize("loop", ["02", "03", "08"])
def test_no_real_prompt_is_shown_as_raw_json(trace, shared, loop):
    [file] = shared.glob(f"cases/loops/{loop}-*/events.json")
    assert '{"system"' not in trace(file.read_text("utf-8"))


def test_the_real_trace_of_a_rejected_input_has_the_total_of_its_one_call(trace, shared):
    [file] = shared.glob("cases/loops/14-*/events.json")
    assert "Total: 462 tokens in, 185 out, 3.4 s" in trace(file.read_text("utf-8"))


def test_the_real_trace_of_three_levels_names_each_collaborator(shared):
    [file] = shared.glob("cases/loops/02-*/events.json")
    steps = parse_trace(file.read_text("utf-8"), file.name).trace
    owners = [step.collaborator for step in steps if step.kind == "prompt"]
    assert owners[:3] == ["", "SimpleSupervisor", "MathSolverAgent"]
