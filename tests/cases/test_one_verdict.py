"""One table of cases gets the same verdicts locally, with --on and in the gate's asset, on both targets."""

import json
import re
import runpy
from pathlib import Path

import pytest

from gate_events import DELIVERED, UPDATING, event_for
from helpers import NOVA
from prompted_agent import ClientTools, Gate, PromptedAgent, PromptedHarness
from runtime_support import Agents, Harness, Json, converse_calls, converse_reply, read_converse, refusal
from synthesis import Synthesized, new_stack, read_lambda_log

# A question says what the model does with it: "say TEXT", "call TOOL" and then "Done", or "break".
SCRIPT = {"results": {"find": "found", "refund": "refunded"}}
HISTORY = [{"ask": "A lamp?", "answer": "Yes."}]
TABLE = [
    ("passed", {"ask": "say Yes", "equals": "Yes"}),
    ("failed", {"ask": "say Yes.", "equals": "Yes"}),
    ("passed", {"ask": "say It’s late", "contains": "it's"}),
    ("failed", {"ask": "say Yes", "contains": ["yes", "no"]}),
    ("passed", {"ask": "say Yes", "lacks": "secret"}),
    ("failed", {"ask": "say A SECRET", "lacks": "secret"}),
    ("passed", {"ask": "say Order 12", "matches": r"\d+"}),
    ("failed", {"ask": "say No order", "matches": r"\d+"}),
    ("passed", {"ask": 'say {"a": 1, "b": 2}', "json": {"a": 1}}),
    ("failed", {"ask": 'say {"a": true}', "json": {"a": 1}}),
    ("passed", {"ask": "say Yes", "max_output_tokens": 3}),
    ("failed", {"ask": "say Yes", "max_output_tokens": 2}),
    ("passed", {"ask": "say Yes", "stop_reason": "end_turn"}),
    ("failed", {"ask": "say Yes", "stop_reason": "guardrail_intervened"}),
    ("passed", {"ask": "call find", "calls": {"find": {"order": 7}}, **SCRIPT}),
    ("failed", {"ask": "call find", "calls": {"find": {"order": 8}}, **SCRIPT}),
    ("failed", {"ask": "say Yes", "calls": "find", **SCRIPT}),
    ("passed", {"ask": "call find", "never_calls": "refund", **SCRIPT}),
    ("failed", {"ask": "call find", "never_calls": "shop___find", **SCRIPT}),
    ("passed", {"ask": "call refund", "approve": True, "equals": "Done", **SCRIPT}),
    ("failed", {"ask": "call refund", "approve": False, "equals": "Done", **SCRIPT}),
    ("failed", {"ask": "call refund", "equals": "Done", **SCRIPT}),
    ("passed", {"ask": "say Yes", "judge": "Rule pass."}),
    ("failed", {"ask": "say Yes", "judge": "Rule fail."}),
    ("error", {"ask": "say Yes", "judge": "Rule nothing."}),
    ("failed", {"turns": [{"ask": "say Yes", "equals": "Yes"}, {"ask": "say No", "equals": "Yes"}]}),
    ("passed", {"history": HISTORY, "ask": "recall", "equals": "A lamp? Yes."}),
    ("failed", {"ask": "recall", "equals": "A lamp? Yes."}),
    ("passed", {"history": HISTORY, "ask": "say No", "lacks": "lamp", "judge": "Rule by the lamp."}),
    ("failed", {"ask": "say No", "judge": "Rule by the lamp."}),
    ("passed", {"ask": "say Yes"}),  # by every_turn alone
    ("failed", {"ask": "say Forbidden", "lacks": "secret"}),
    ("failed", {"turns": [{"ask": "say Forbidden"}, {"ask": "say Yes", "equals": "Yes"}]}),
    ("passed", {"ask": "say Yes", "any_of": [{"contains": "no"}, {"contains": "y", "lacks": "n"}]}),
    ("failed", {"ask": "say Yes", "any_of": [{"contains": "no"}, {"contains": "y", "lacks": "s"}]}),
    ("failed", {"ask": "say Yes", "any_of": [{"contains": "y"}, {"contains": "e"}], "equals": "No"}),
    ("passed", {"ask": "call find", "any_of": [{"calls": "refund"}, {"calls": "find"}], **SCRIPT}),
    ("passed", {"ask": "say Yes", "any_of": [{"judge": "Rule nothing."}, {"judge": "Rule pass."}]}),
    ("error", {"ask": "say Yes", "any_of": [{"judge": "Rule nothing."}, {"contains": "no"}]}),
    ("passed", {"ask": "say Yes", "judge": ["Rule pass.", "Rule pass. Again."]}),
    ("failed", {"ask": "say Yes", "judge": ["Rule pass.", "Rule fail."]}),
    *(
        ("error", {"ask": "break", kind: wanted, **SCRIPT})
        for kind, wanted in {
            "equals": "Yes",
            "contains": "Yes",
            "lacks": "secret",
            "matches": "Y",
            "json": True,
            "max_output_tokens": 9,
            "stop_reason": "end_turn",
            "calls": "find",
            "never_calls": "refund",
            "judge": "Rule pass.",
        }.items()
    ),
]
LISTED = {"name": "case 99", "ask": ["say Yes", "say No"], "equals": "Yes"}
BROKEN = refusal(400, "ValidationException")


def answer_result(result):
    return "Done" if "found" in result or "refunded" in result else "Not done"


def recall(messages):
    return re.sub("</?answer>", "", " ".join(each["content"][0]["text"] for each in messages)) or "Nothing"


def model(request):
    # ConverseStream has the events of a harness.
    says, calls = (Harness.says, Harness.calls)
    if request.path.endswith("/converse"):
        says, calls = converse_reply, lambda call: converse_calls("", call)
    system = "".join(block.get("text", "") for block in request.body.get("system", []))
    if "by the lamp" in system:
        system = "Rule pass." if "A lamp?" in read_converse(request)[0][1] else "Rule fail."
    if ruled := re.search(r"Rule (\w+)\.", system):
        return says(json.dumps({"reason": "So.", "verdict": ruled[1]}))
    last = request.body["messages"][-1]["content"]
    if results := [block["toolResult"] for block in last if "toolResult" in block]:
        return says(answer_result(json.dumps(results[0]["content"])))
    verb, _, rest = [text for role, text in read_converse(request) if role == "user"][-1].partition(" ")
    if verb == "recall":
        return says(recall(request.body["messages"][:-1]))
    if verb == "call":
        offered = (tool["toolSpec"]["name"] for tool in request.body["toolConfig"]["tools"])
        return calls((next(name for name in offered if name.endswith(rest)), {"order": 7}))
    return says(rest) if verb == "say" else BROKEN


def stand_in(service):
    def answer(request):
        if request.path in ("/", "/reply"):
            return UPDATING if request.path == "/" else DELIVERED
        if request.path.startswith("/model/"):
            return model(request)
        if "/endpoints/" in request.path:
            return Json({"endpoint": {"status": "READY", "liveVersion": "1"}})
        if request.path == "/agents/AGENT12345/":
            return Json({"agent": {"agentStatus": "PREPARED"}})
        if re.search("toolResult|InvocationResults", sent := json.dumps(request.body)):
            return service.says(answer_result(sent))
        if service is Agents:
            earlier = request.body.get("sessionState", {}).get("conversationHistory", {}).get("messages", ())
            question = Agents.question(request)
        else:
            *earlier, last = request.body["messages"]
            question = last["content"][0]["text"]
        verb, _, rest = question.partition(" ")
        if verb == "recall":
            return service.says(recall(earlier))
        if verb == "call" and (service, rest) == (Agents, "refund"):
            return Agents.calls((rest, {"order": 7}), wanted="USER_CONFIRMATION_AND_RESULT")
        if verb == "call":
            return service.calls((rest, {"order": 7}))
        return service.says(rest) if verb == "say" else BROKEN

    return answer


def run_in_gate(server, service):
    # A deployed tool's parameters need descriptions.
    code = Path("shop.py").read_text().replace("order: int", "order: Annotated[int, 'Its number.']")
    Path("deployed.py").write_text(f"from typing import Annotated\n{code}")
    stack, shop = new_stack(), runpy.run_path("deployed.py")
    kind = PromptedHarness if service is Harness else PromptedAgent
    tools = [ClientTools(functions=[shop["find"], shop["refund"]])]
    kind(stack, "Agent", prompts="agent", tools=tools, gate=Gate(judge_model=NOVA))
    result = Synthesized(stack)
    deployed = {"Candidate": f"{Harness.arn}/harness-endpoint/candidate", "Version": "1", "JudgeModel": NOVA}
    if service is Agents:
        deployed |= {"Candidate": Agents.arn, "AgentId": "AGENT12345"}
    event = event_for(server, **result.one("PromptedAgentGate") | deployed)
    log = read_lambda_log(result, result.one("Function"), event)
    assert server.requests[-1].body["Status"] == "FAILED"
    found = {name: word for word, name in re.findall(r"\d: (passed|failed|no verdict): (case .*)", log)}
    return [word.replace("no verdict", "error") for word in found.values()]


@pytest.mark.parametrize("place", ["local", "on", "gate"])
def test_one_table_of_cases_gets_one_set_of_verdicts(write, server, test, service, place):
    target = "harness" if service is Harness else "agent"
    top = {"tools": ["shop.py"], "every_turn": {"lacks": "forbidden"}}
    write(*(case for _, case in TABLE), LISTED, settings=f'target = "{target}"', **top)
    server.queue(*[stand_in(service)] * 200)
    if place == "gate":
        verdicts = run_in_gate(server, service)
    else:
        options = (
            ["--on", service.arn, "--tools", "shop.py:find", "--tools", "shop.py:refund"]
            if place == "on"
            else []
        )
        verdicts = [status for status, _ in test(*options, "--judge-model", NOVA)]
    assert list(zip(verdicts[:-2], (case for _, case in TABLE), strict=True)) == TABLE
    assert verdicts[-2:] == ["passed", "failed"]
