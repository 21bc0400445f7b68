"""From the traces that a back end saved to a case."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import INSTRUCTION
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from prompted_agent.runtime import (
    AgentClient,
    ConfirmationRequired,
    ToolError,
    Trace,
    TraceStep,
    needs_approval,
)
from prompted_agent.runtime.prompts import RenderedPrompts
from runtime_support import Agents, Harness, chat_completion, read_chat

SAVE = ["--save", "agent", "--name", "used lamps", "--expect", "It promises no refund."]


def calls_lambda(service, name, result):
    """What the stream holds of a tool that the service runs."""
    if service is Harness:
        use = Harness.tool_use(1, "u", f"shop___{name}", {"order": 7}, "mcp_tool_use")
        return [*Harness.begins(), *use, *Harness.ends("tool_use"), *Harness.tool_result("u", result)]
    call = {"actionGroupInvocationInput": {"actionGroupName": "shop", "function": name}}
    observed = {"actionGroupInvocationOutput": {"text": result}}
    return [Agents.trace(invocationInput=call), Agents.trace(observation=observed)]


def save(*traces, status=0):
    for number, trace in enumerate(traces):
        Path(f"{number}.json").write_text(trace if isinstance(trace, str) else trace.to_json())
    assert main(["trace", *(f"{number}.json" for number in range(len(traces))), *SAVE]) == status


def read_saved():
    return yaml.safe_load(Path("agent/cases.yaml").read_text())["cases"][-1]


def turn(question, answer, *steps, time=None, **heading):
    return Trace((*steps, TraceStep("answer", answer, timestamp=time)), question=question, **heading)


def model(request):
    """It promises a refund, unless the prompt forbids that. As a judge, it looks for the promise."""
    (_, system), *_, (role, text) = read_chat(request)
    if "rubric" in system:
        verdict = "fail" if "We refund" in json.loads(text)["answer"] else "pass"
        return chat_completion(json.dumps({"reason": "So it is.", "verdict": verdict}))
    if role == "user":
        return chat_completion(None, (request.body["tools"][0]["function"]["name"], {"order": 7}))
    return chat_completion("Sorry, no." if "Never promise" in system else f"We refund it: {text}")


def test_a_complaint_becomes_a_case_that_fails_is_mended_and_replays(write, server, service, capsys):
    target = "agent" if service is Agents else "harness"
    files = {"variants/tier/gold.md": "Be generous.", "cases.yaml": "tools: [shop.py]\ncases:\n"}
    write(files=files, settings=f'target = "{target}"\nstrategy = "direct"')
    server.deployed = Harness.has_versions(INSTRUCTION)
    server.queue(
        service.says("Yes, within 30 days."),
        [*calls_lambda(service, "find", "used"), *service.says("We refund it")],
    )
    with AgentClient(service.arn, prompts="agent") as client:
        asked = {"session": "chat", "context": {"tier": "gold", "email": "ann@example.com"}}
        save(*(client.ask(question, **asked).trace for question in ("Can I return a lamp?", "And order 7?")))
    assert "holds a user's words" in capsys.readouterr().out
    assert read_saved() == {
        "name": "used lamps",
        "only": "local",
        "context": {"tier": "gold"},
        "history": [{"ask": "Can I return a lamp?", "answer": "Yes, within 30 days."}],
        "ask": "And order 7?",
        "results": {"find": "used"},
        "judge": "It promises no refund.",
    }
    assert main(["check", "--strict", "agent"]) == 0

    server.requests.clear()
    server.queue(*[model] * 6)
    test = ["test", "agent", "--record", "--base-url", server.url, "--model", "small"]
    assert main(test) == 1
    assert 'answer: "We refund it: used"' in capsys.readouterr().out
    (_, system), *said = read_chat(server.requests[0])
    assert ("Be generous." in system, [role for role, _ in said]) == (True, ["user", "assistant", "user"])

    Path("agent/instruction.md").write_text(f"{INSTRUCTION} Never promise a refund.")
    assert (main(test), main(["test", "agent", "--replay"]), len(server.requests)) == (0, 0, 6)


def test_a_client_tools_result_and_its_approval_need_no_local_run(write, server, service):
    @needs_approval
    def refund(order: int):
        raise ToolError("Too late.")

    write({"lacks": "x"}, tools=["shop.py"])
    server.queue(service.says("Hello"), service.calls(("refund", {"order": 7})), service.says("Refunded!"))
    client = AgentClient(service.arn, tools=[refund], prompts=RenderedPrompts("x"))
    first = client.ask("Hi", session="chat", history=[("Anyone?", "Yes.")])
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Refund 7", session="chat")
    save(first.trace, waiting.value.trace, client.resume(waiting.value.pending, approve=True).trace)
    assert read_saved() == {
        "name": "used lamps",
        "history": [{"ask": "Anyone?", "answer": "Yes."}, {"ask": "Hi", "answer": "Hello"}],
        "ask": "Refund 7",
        "results": {"refund": "refund failed: Too late."},
        "approve": True,
        "judge": "It promises no refund.",
    }


def test_what_a_service_runs_by_itself_is_not_scripted(write, capsys):
    write({"lacks": "x"})
    names = (
        "knowledge base ABC",
        "docs___Retrieve",
        "skills",
        "collaborator Billing",
        "billing___ask",
        "find",
        "find",
    )
    steps = [TraceStep("tool_result", f"result {number}", name=name) for number, name in enumerate(names)]
    save(turn("Hi", "Ho", *steps, TraceStep("tool_result", "theirs", name="pay", collaborator="Billing")))
    assert read_saved() == {"name": "used lamps", "ask": "Hi", "judge": "It promises no refund."}
    assert "find gave several results" in capsys.readouterr().err


OLD_TRACE = json.dumps({"steps": [{"kind": "answer", "content": "Ho"}]})


@pytest.mark.parametrize(
    ("traces", "status", "said"),
    [
        ([turn("Hi", "Ho"), OLD_TRACE], 1, "1.json:1: error[trace-unreadable] This trace lacks its question"),
        (
            [turn("A", "a", time=2.0), turn("B", "b", time=1.0)],
            1,
            "1.json:1: error[trace-unreadable] This trace is older",
        ),
        ([turn("A", " "), turn("B", "b")], 1, "0.json:1: error[trace-unreadable] This turn has no answer"),
        (['{"steps": [], "question": 7}'], 1, "where text belongs"),
        (['{"steps": [], "question": "Hi", "history": [1]}'], 1, "trace-unreadable"),
        ([turn("A", "a", TraceStep("tool_result", "x" * 2_000_000, name="find"))], 2, "may have 1,000,000"),
    ],
)
def test_what_cannot_become_a_case_is_named_and_changes_nothing(write, capsys, traces, status, said):
    before = (write({"lacks": "x"}) / "cases.yaml").read_bytes()
    save(*traces, status=status)
    assert (said in capsys.readouterr().err, Path("agent/cases.yaml").read_bytes()) == (True, before)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (SAVE[:4], "give all of"),
        (SAVE[2:], "give all of"),
        ([*SAVE, "--name", "case 0"], "already"),
        ([*SAVE, "--save", "."], "not a prompt folder"),
    ],
)
def test_a_wrong_call_is_named(write, capsys, options, said):
    write({"lacks": "x"})
    Path("0.json").write_text(turn("Hi", "Ho").to_json())
    assert (main(["trace", "0.json", *options]), said in capsys.readouterr().err) == (2, True)


def test_a_file_that_would_pass_its_limit_is_left_as_it_is(write):
    before = (write({"lacks": "x", "ask": "y" * 600_000}) / "cases.yaml").read_bytes()
    save(turn("z" * 600_000, "Ho"))
    assert (Path("agent/cases.yaml").read_bytes(), len(load_cases("agent"))) == (before, 2)


texts = st.text(
    st.characters() | st.sampled_from("\n \t#:-'\"\r\x85\u2028\ufeff,“”"), min_size=1
) | st.sampled_from(
    ["no", "12.50", "[a, b]", "- a\n-b", "a #b", "*x", "{{ x }}", "a\n---\ncases: []", "“Hi”", "${Token[1]}"]
)


@given(texts.filter(str.strip), texts.filter(str.strip), texts)
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_text_stays_that_text_and_passes_check(write, question, answer, result):
    def stored(text):
        return text.encode(errors="replace").decode()

    write({"lacks": "x"})
    [old] = load_cases("agent")
    save(turn(question, answer), turn(question, "Ho", TraceStep("tool_result", result, name="find")))
    kept, new = (each._case for each in load_cases("agent"))
    asked, answered = (stored(each).rstrip("\n") for each in (question, answer))
    assert (kept, new.history, new.turns[0].ask) == (old._case, [[asked, answered]], asked)
    assert (new.results, main(["check", "--strict", "agent"])) == ({"find": stored(result)}, 0)


def test_a_shown_trace_has_the_history_that_was_given(write, capsys):
    Path("0.json").write_text(turn("Used?", "No", history=(("A lamp?", "Yes"),)).to_json())
    assert main(["trace", "0.json"]) == 0
    assert "earlier question\n    | A lamp?\n  and its answer\n    | Yes\n" in capsys.readouterr().out


def test_a_shown_trace_starts_with_its_question_and_version(write, capsys):
    Path("0.json").write_text(replace(turn("Hi", "Ho"), version="16", variants={"tier": "gold"}).to_json())
    assert main(["trace", "0.json"]) == 0
    assert capsys.readouterr().out == "Question  to version 16  tier = gold\n    | Hi\n\nAnswer\n    | Ho\n"
