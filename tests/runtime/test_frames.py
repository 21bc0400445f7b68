"""Events are read as botocore's own stream reads them, wherever the bytes are cut."""

from functools import cache
from types import SimpleNamespace

import botocore.session
import pytest
from botocore.eventstream import EventStream
from botocore.parsers import EventStreamJSONParser
from hypothesis import given
from hypothesis import strategies as st

from prompted_agent.runtime import AgentConnectionError
from prompted_agent.runtime.backends._frames import FrameReader
from runtime_support import Agents, Harness, event

OPERATIONS = {
    Agents: ("bedrock-agent-runtime", "InvokeAgent"),
    Harness: ("bedrock-agentcore", "InvokeHarness"),
}
OTHERS = {
    Agents: [
        event("chunk", bytes="YQ==", attribution={"citations": []}),
        event("chunk"),
        event("novel", a=1),
    ],
    Harness: [Harness.delta(reasoningContent={"redactedContent": "YQ=="}), *Harness.tool_result("1", "a")],
}


@cache
def find_operation(service):
    name, operation = OPERATIONS[service]
    return botocore.session.Session().get_service_model(name).operation_model(operation)


@pytest.mark.parametrize("service", OPERATIONS)
@given(texts=st.lists(st.text(), max_size=4), size=st.integers(1, 400))
def test_the_events_are_botocores(service, texts, size):
    operation, data = find_operation(service), b"".join([*service.says(*texts), *OTHERS[service]])
    body = SimpleNamespace(stream=lambda: [data])
    expected = list(EventStream(body, operation.get_event_stream_output(), EventStreamJSONParser(), ""))
    frames = FrameReader(operation)
    assert list(frames.read(data[start : start + size] for start in range(0, len(data), size))) == expected
    frames.finish()
    list(frames.read([data[:20]]))
    with pytest.raises(AgentConnectionError, match="in the middle of an event"):
        frames.finish()


def test_a_response_that_ends_inside_a_frame_is_no_answer(server, service, connect):
    server.queue([*service.says("So far"), service.says("more")[-1][:20]])
    with pytest.raises(AgentConnectionError, match="in the middle of an event") as failure:
        connect(service).ask("Hi")
    assert failure.value.text == "So far"
