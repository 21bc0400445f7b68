"""An answer has all of its text, its sources, its usage and its variants."""

import json
import logging

import pytest

from helpers import agent_files
from prompted_agent.cli import main
from prompted_agent.runtime import Source, TextDelta, Usage
from runtime_support import Agents, Harness, event


@pytest.mark.parametrize("text", ["Ask for a `<thinking>` tag. Then stop.", 'End with "</thinking>". Stop.'])
def test_an_answer_that_mentions_a_tag_is_whole(server, connect, service, text):
    server.queue(service.says(text[:14], text[14:]))
    *events, last = connect(service).stream("How?")
    assert last.answer.text == "".join(each.text for each in events if isinstance(each, TextDelta)) == text


def test_retrieved_documents_are_data_on_the_answer(server, connect, service):
    found = {
        "content": {"text": "Open at 9."},
        "location": {"s3Location": {"uri": "s3://b/k"}},
        "metadata": {"a": 1},
    }
    if service is Agents:
        lookup = Agents.trace(observation={"knowledgeBaseLookupOutput": {"retrievedReferences": [found]}})
        frames = [lookup, lookup]
    else:
        frames = Harness.calls(("kb___Retrieve", {}))
        frames += Harness.tool_result("use-1", json.dumps({"retrievalResults": [found]}))
    server.queue([*frames, *service.says("At 9.")])
    answer = connect(service).ask("When?")
    assert (answer.sources, answer.citations) == ((Source("s3://b/k", "Open at 9.", {"a": 1}),), ())


def test_cached_tokens_are_part_of_the_input_and_given_apart(server, connect, tmp_path, capsys):
    usage = {"inputTokens": 10, "outputTokens": 3, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 50}
    server.queue([*Harness.says("Hi"), event("metadata", usage=usage, metrics={"latencyMs": 1})])
    answer = connect(Harness).ask("Hi")
    assert answer.usage == Usage(970, 6, cache_read_tokens=900, cache_write_tokens=50)
    (tmp_path / "trace.json").write_text(answer.trace.to_json())
    main(["trace", str(tmp_path / "trace.json")])
    assert "Total: 970 tokens in" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("context", "used", "logged"),
    [
        ({"role": "customer"}, {"role": "customer"}, 0),
        ({"role": "Customer"}, {}, 1),
        ({"role": "customer "}, {}, 1),
        ({"role": "custmer"}, {}, 1),
        ({"Role": "customer"}, {}, 1),
        ({"role": "staff"}, {}, 0),
    ],
)
def test_a_near_miss_is_logged_and_the_answer_names_its_variants(
    server, connect, service, folder, caplog, context, used, logged
):
    server.queue(service.says("Hi"))
    server.deployed = Harness.has_versions("Sell.")
    client = connect(service, prompts=folder(agent_files({"variants/role/customer.md": "No discounts."})))
    with caplog.at_level(logging.WARNING, "prompted_agent.runtime"):
        assert client.ask("Hi", context=context).variants == used
    assert len([record for record in caplog.records if record.name == "prompted_agent.runtime"]) == logged
