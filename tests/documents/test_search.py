"""A local run's search, on both targets, and cases that expect `sources`."""

import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from documents.shop import ASKS, LISTED, PAGES, PDF
from helpers import INSTRUCTION, NOVA, agent_files, spec_of
from prompted_agent import Documents, KnowledgeBase, PromptError
from prompted_agent.cli import main
from prompted_agent.local.documents import LocalBase
from prompted_agent.local.documents._index import Index
from prompted_agent.runtime import ConfigurationError
from runtime_support import (
    Agents,
    chat_completion,
    converse_calls,
    converse_reply,
    read_chat,
    says_after_retrieving,
)

CLAUDE_3 = "anthropic.claude-3-sonnet-20240229-v1:0"
GENERATION = "KNOWLEDGE_BASE_RESPONSE_GENERATION"
TEXTS = {
    "returns": "Returned lamps are refunded. It is what we do.",
    "cafe": "The café opens at nine.",
    "返品": "商品の返品は三十日以内に受け付けます。",
    "配送": "配送は二日でできます。時間の指定もできますし、変更もできます。",
    "猫": "猫は店に入れません。りんごもありません。",
    "lamp": "ﾗﾝﾌﾟの保証は一年です。",
    "환불": "환불은 일주일 안에 됩니다.",
    "thai": "การคืนสินค้าภายในสามสิบวัน",
}
INDEX = Index(TEXTS.values())


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("Can I return a lamp?", ["returns"]),
        ('"CAFE" AND NOT (x* OR near:y', ["cafe"]),
        ("What is the zebra?", []),
        ("What is it?", ["returns"]),
        ("返品はできますか", ["返品"]),
        ("猫はいますか", ["猫"]),
        ("りんごは何円", ["猫"]),
        ("ランプについて", ["lamp"]),
        ("환불이 되나요", ["환불"]),
        ("คืนสินค้า", ["thai"]),
        ("?!", []),
    ],
)
def test_a_question_finds_the_texts_that_share_its_meaningful_words(question, found):
    assert [list(TEXTS)[number] for number in INDEX.rank(question, 5)] == found


@given(st.text(st.characters() | st.sampled_from('"*^:()\0\ud800 返は')))
def test_any_question_is_a_valid_query(question):
    assert 1 in INDEX.rank(f"café {question}", len(TEXTS))


def test_a_long_document_gives_its_best_five_passages_and_a_page_gives_its_text(folder):
    long = "\n\n".join(f"Part {number}. {'lamp ' * number}{'Other words here. ' * 50}" for number in range(9))
    page = "<style>p {color: red}</style><h1>Bulbs</h1>A <b>bulb</b> &amp; a cable"
    files = {"long.md": long, "a.html": page, "a.html.metadata.json": '{"metadataAttributes": {"year": 1}}'}
    path = folder(agent_files({f"documents/{name}": text for name, text in files.items()}, LISTED))
    base = LocalBase(spec_of(path).folder.documents[0])
    assert [each.text[:6] for each in base.search("lamps")] == [
        f"Part {number}" for number in (8, 7, 6, 5, 4)
    ]
    assert [(each.text.strip(), each.metadata) for each in base.search("bulb color")] == [
        ("Bulbs\nA bulb & a cable", {"year": 1})
    ]


def test_a_search_follows_an_edit_that_keeps_the_files_size(folder):
    def found():
        [documents] = spec_of(path).folder.documents
        return [passage.text for passage in LocalBase(documents).search("lamp")]

    page = (path := folder(agent_files(PAGES, LISTED))) / "documents/returns.md"
    assert found() == ["You can return a lamp within 30 days."]
    page.write_text("You can return a lamp within 14 days.")
    os.utime(page, (later := page.stat().st_mtime + 1, later))
    assert found() == ["You can return a lamp within 14 days."]


def search(request):
    tools = (tool["toolSpec"]["name"] for tool in request.body["toolConfig"]["tools"])
    [name] = (name for name in tools if re.fullmatch("GET__x_amz_knowledgebase_[0-9A-F]{10}__Search", name))
    return converse_calls("", (name, {"searchQuery": "return a lamp"}))


def cite(request):
    """Cites the last source that it was shown, and one that it made up."""
    source = re.findall(r"<source>(?:\\+n)?([0-9a-f]{4})", json.dumps(request.body))[-1]
    sources = f"<sources><source>{source}</source><source>none</source></sources>"
    return converse_reply(
        f"<answer><answer_part><text>Within 30 days.</text>{sources}</answer_part></answer>"
    )


def stages(answer):
    return [step.stage for step in answer.trace if step.kind == "prompt"]


def assert_cites_the_returns(answer):
    [citation] = answer.citations
    assert (answer.text, citation.passage) == ("Within 30 days.", "Within 30 days.")
    assert [(each.location, each.text) for each in citation.sources] == [
        ("local://documents/returns.md", PAGES["documents/returns.md"])
    ]
    assert answer.sources == citation.sources


def test_a_search_goes_through_the_folders_own_generation_step(server, loop):
    server.queue(search, cite, cite)
    answer = loop(PAGES | {f"{GENERATION}/prefix.md": "Be brief."}, LISTED).ask("Lamps?")
    first, generation, last = (json.dumps(request.body) for request in server.requests)
    assert stages(answer) == ["ORCHESTRATION", GENERATION, "ORCHESTRATION"]
    assert "<answer_part>" in first
    assert all(text in generation for text in ("Be brief.", "within 30 days", "<question>return a lamp"))
    assert ("Within 30 days." in last, "You can return" in last) == (True, False)
    assert_cites_the_returns(answer)


@pytest.mark.parametrize(
    ("settings", "model"),
    [(f"{LISTED}[steps.{GENERATION}]\nenabled = false", NOVA), (ASKS, "us.meta.llama3-1-70b-instruct-v1:0")],
)
def test_without_the_generation_step_the_passages_are_the_result(server, loop, settings, model):
    server.queue(search, cite)
    answer = loop(PAGES, settings, model).ask("Lamps?")
    assert stages(answer) == ["ORCHESTRATION"] * 2
    assert_cites_the_returns(answer)


def test_claude_3_searches_in_xml(server, loop):
    def search_in_xml(request):
        name = re.search(r"GET::x_amz_knowledgebase_\w+::Search", request.body["system"][0]["text"])[0]
        call = f"<tool_name>{name}</tool_name><parameters><searchQuery>lamp</searchQuery></parameters>"
        return converse_reply(f"<function_calls><invoke>{call}")

    server.queue(search_in_xml, cite, cite)
    assert_cites_the_returns(loop(PAGES, ASKS, CLAUDE_3).ask("Lamps?"))


@pytest.mark.parametrize(("model", "stage"), [(CLAUDE_3, GENERATION), (NOVA, "ORCHESTRATION")])
def test_with_one_base_and_nothing_else_only_nova_gets_the_instruction(server, loop, model, stage):
    server.queue(cite)
    client = loop(PAGES, f'user_input = false\nignore = ["instruction-ignored"]\n{LISTED}', model)
    answer = client.ask("Can I return a lamp?")
    is_sent = INSTRUCTION in json.dumps(server.requests[0].body)
    assert (stages(answer), is_sent) == ([stage], model == NOVA)
    assert any("The instruction is not sent" in note for note in client.notes) != is_sent
    assert_cites_the_returns(answer)


def test_a_search_without_a_query_goes_back_to_the_model(server, loop):
    def forget(request):
        reply = search(request)
        reply.body["output"]["message"]["content"][1]["toolUse"]["input"] = {}
        return reply

    server.queue(forget, converse_reply("<answer>Sorry."))
    assert loop(PAGES, ASKS).ask("Lamps?").sources == ()
    assert "needs the argument searchQuery" in json.dumps(server.requests[1].body)


def test_a_harness_searches_by_its_gateways_tool_and_follows_an_edit(server, local, folder):
    handbook = folder({"returns.md": "Lamps go back.", "scan.pdf": PDF}, "hand book")
    client = local(knowledge_bases=[Documents(handbook, description="Rules.")])
    turn = [chat_completion(None, ("hand-book___Retrieve", {"query": "lamp"})), chat_completion("Yes.")]
    server.queue(*turn, *turn)
    assert [each.location for each in client.ask("Lamps?").sources] == ["local://hand book/returns.md"]
    assert "Lamps go back." in read_chat(server.requests[1])[-1][1]
    assert server.requests[0].body["tools"][0]["function"]["description"] == "Rules."
    assert client.notes[1:3] == [
        "Documents are searched by keyword here, and by meaning on AWS, so the ranking differs.",
        "These documents are not searched here: scan.pdf (is damaged).",
    ]
    (handbook / "returns.md").write_text("Lamps stay with you.")
    client.reload()
    assert [each.text for each in client.ask("Lamps?").sources] == ["Lamps stay with you."]


def test_what_a_local_run_cannot_search_is_refused(local):
    with pytest.raises(ConfigurationError, match="only Documents"):
        local(knowledge_bases=[KnowledgeBase("ABCDE12345", "Rules.")])
    with pytest.raises(PromptError, match=r"no directory documents\. Fix: Did you mean .*agent/documents\?"):
        local(PAGES, knowledge_bases=[Documents("documents", description="Rules.")])


def retrieves(service, key):
    found = [
        {
            "content": {"text": "Yes"},
            "location": {"type": "S3", "s3Location": {"uri": f"s3://any-bucket/{key}"}},
        }
    ]
    return says_after_retrieving(service, found)


@pytest.mark.parametrize("place", ["here", "deployed"])
def test_sources_have_the_same_names_here_and_on_a_deployed_agent(folder, server, service, capsys, place):
    expected = ["help/delivery.txt", r"help\delivery.txt", "returns.md", "delivery.txt", "scan.pdf"]
    cases = [{"name": name, "ask": "When?", "sources": name, "calls": "Retrieve"} for name in expected]
    files = PAGES | {"documents/scan.pdf": PDF, "cases.json": json.dumps({"cases": cases})}

    def model(request):
        if len(request.body["messages"]) > 2 or "tools" not in request.body:
            return chat_completion("Soon.")
        name = request.body["tools"][-1]["function"]["name"]
        return chat_completion(None, (name, {"query": "parcel", "searchQuery": "parcel"}))

    server.queue(*[model if place == "here" else retrieves(service, "help/delivery.txt")] * 9)
    here = ["--base-url", server.url, "--target", "agent" if service is Agents else "harness"]
    options = here if place == "here" else ["--on", service.arn]
    main(["test", str(folder(agent_files(files, ASKS))), "--format", "json", *options])
    results = json.loads(capsys.readouterr().out)["cases"]
    unknown = "error" if place == "here" else "failed"
    assert [each["status"] for each in results] == ["passed", "passed", "failed", unknown, unknown]
    assert 'that returns.md is retrieved, and the sources were ["help/delivery.txt"]' in results[2]["message"]
