"""Spans, read back from the OpenTelemetry SDK."""

import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from prompted_agent.runtime import AgentError, needs_approval
from prompted_agent.runtime.prompts import RenderedPrompts
from runtime_support import Agents, Harness, event, refusal


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # The global provider can be set only once in a process.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return lambda: {span.name: span for span in exporter.get_finished_spans()}


def find(secret: str):
    with trace.get_tracer("shop").start_as_current_span("query"):
        raise KeyError(secret)


def test_a_question_and_its_tools_are_spans_of_the_callers_trace(server, connect, service, spans):
    server.queue(service.calls(("find", {"secret": "SECRET"})), service.says("SECRET"))
    client = connect(service, tools=[find], prompts=RenderedPrompts("SECRET", {"role": {"expert": "SECRET"}}))
    with trace.get_tracer("shop").start_as_current_span("request"):
        client.ask("SECRET", session="chat", context={"role": "expert"})
    name = "weather" if service is Harness else "AGENT12345"
    request, agent, tool, query = (
        spans()[each] for each in ("request", f"invoke_agent {name}", "execute_tool find", "query")
    )
    assert [each.parent.span_id for each in (agent, tool, query)] == [
        each.context.span_id for each in (request, agent, tool)
    ]
    assert (agent.kind.name, tool.kind.name) == ("CLIENT", "INTERNAL")
    assert dict(agent.attributes) == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "aws.bedrock",
        "gen_ai.agent.name": name,
        "gen_ai.agent.id": service.arn,
        "gen_ai.conversation.id": "chat",
        "session.id": service.session(server.requests[0]),
        "prompted_agent.prompt.digest": "0917b13a9091915d",
        "gen_ai.output.type": "text",
        "gen_ai.response.finish_reasons": ("end_turn",),
        "gen_ai.usage.input_tokens": 20,
        "gen_ai.usage.output_tokens": 6,
        "gen_ai.usage.cache_read.input_tokens": 0,
        "gen_ai.usage.cache_write.input_tokens": 0,
        "prompted_agent.variant.role": "expert",
    }
    assert [tool.attributes[key] for key in ("gen_ai.tool.type", "error.type")] == ["function", "tool_error"]
    assert "SECRET" not in agent.to_json() + tool.to_json()
    assert len(spans()) == 4
    sent = f"00-{agent.context.trace_id:032x}-{agent.context.span_id:016x}" if service is Harness else ""
    assert [each.headers.get("traceparent", "")[:52] for each in server.requests] == [sent] * 2


def test_text_is_recorded_when_asked_for(server, connect, spans):
    frames = [*Harness.calls(("shop___find", {"id": 7})), *Harness.tool_result("use-1", "Found")]
    server.queue([*frames, *Harness.says("Here.")])
    connect(Harness, record_text=True).ask("Where?")
    agent, tool = spans()["invoke_agent weather"].attributes, spans()["execute_tool shop___find"].attributes
    said = [
        json.loads(agent[f"gen_ai.{side}.messages"])[0]["parts"][0]["content"] for side in ("input", "output")
    ]
    assert said == ["Where?", "Here."]
    assert [tool[f"gen_ai.tool.{key}"] for key in ("type", "call.id", "call.arguments", "call.result")] == [
        "extension",
        "use-1",
        '{"id": 7}',
        "Found",
    ]


@needs_approval
def pay(): ...


@pytest.mark.parametrize(
    ("reply", "reason", "error"),
    [
        (refusal(403, "AccessDeniedException", "SECRET"), "error", "AccessDeniedException"),
        (Agents.calls(("pay", {})), "approval_required", None),
    ],
)
def test_a_failure_has_its_type_and_a_wait_is_no_failure(server, connect, spans, reply, reason, error):
    server.queue(reply)
    with pytest.raises(AgentError):
        connect(Agents, tools=[pay]).ask("Hi")
    [span] = spans().values()
    assert (span.attributes["gen_ai.response.finish_reasons"], span.attributes.get("error.type")) == (
        (reason,),
        error,
    )
    assert (span.status.is_ok, "SECRET" in span.to_json()) == (error is None, False)


def test_an_abandoned_stream_ends_its_span_and_leaks_no_context(server, connect, service, spans):
    server.queue(service.says("a", "b"))
    events = connect(service).stream("Hi")
    next(events)
    assert trace.get_current_span() is trace.INVALID_SPAN
    events.close()
    [span] = spans().values()
    assert span.attributes["gen_ai.response.finish_reasons"] == ("cancelled",)


def test_the_span_names_the_version_that_answered(server, connect, spans):
    server.queue([event("trace", agentVersion="16"), *Agents.says("Yes")])
    connect(Agents).ask("Hi")
    assert spans()["invoke_agent AGENT12345"].attributes["gen_ai.agent.version"] == "16"
