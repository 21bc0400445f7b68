"""The form of an event that is safe to send to a browser."""

import json
from dataclasses import dataclass

from prompted_agent.runtime import File
from runtime_support import Agents, Harness


def document(name):
    return {
        "content": {"text": f"SECRET text of {name}"},
        "location": {"s3Location": {"uri": f"s3://SECRET/{name}"}},
        "metadata": {"owner": "SECRET"},
    }


def test_no_document_or_prompt_reaches_a_browser_cited_or_not(server, connect):
    found = {"knowledgeBaseLookupOutput": {"retrievedReferences": [document("cited"), document("other")]}}
    cited = {
        "generatedResponsePart": {"textResponsePart": {"text": "At nine"}},
        "retrievedReferences": [document("cited")],
    }
    server.queue(
        [
            Agents.trace(modelInvocationInput={"text": "SECRET prompt"}),
            Agents.trace(observation=found),
            Agents.chunk("At nine.", attribution={"citations": [cited]}),
        ]
    )
    events = list(connect(Agents).stream("When?", session="SECRET"))
    answer = {"text": "At nine.", "stop_reason": "end_turn", "output": None}
    assert [json.loads(event.to_browser_json()) for event in events] == [
        {"type": "trace_step", "kind": "prompt"},
        {"type": "trace_step", "kind": "tool_result"},
        {"type": "text_delta", "text": "At nine."},
        {"type": "citation", "passage": "At nine"},
        {"type": "finished", "answer": answer | {"citations": [{"passage": "At nine"}]}},
    ]
    assert "SECRET text of other" in events[-1].to_json()


@dataclass
class Opening:
    hour: int


def test_a_browser_gets_a_harnesss_typed_answer_without_what_it_retrieved(server, connect):
    server.queue(
        [
            *Harness.begins(),
            *Harness.tool_use(1, "a", "rules___Retrieve", {"query": "SECRET"}, "mcp_tool_use"),
            *Harness.ends("tool_use"),
            *Harness.tool_result("a", json.dumps({"retrievalResults": [document("hours")]})),
            *Harness.says('{"hour": 9}'),
        ]
    )
    events = list(connect(Harness).stream("When?", output=Opening))
    lines = [event.to_browser_json() for event in events]
    assert events[-1].answer.sources[0].location == "s3://SECRET/hours"
    assert "SECRET" not in "".join(lines)
    assert json.loads(lines[-1])["answer"]["output"] == {"hour": 9}


def test_a_browser_gets_the_whole_of_a_file():
    line = File("a.png", "image/png", b"\xff").to_browser_json()
    assert json.loads(line) == {"type": "file", "name": "a.png", "media_type": "image/png", "data": "/w=="}
