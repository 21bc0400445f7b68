"""Our loop against what the service itself did, in traces that others recorded. They skip without those."""

import hashlib
import json
import re
from base64 import b64decode

import pytest

from helpers import CLAUDE_3_5, NOVA, template
from prompted_agent import ClientTools, ToolSpec
from prompted_agent.cli import main
from prompted_agent.prompts import PLACEHOLDERS
from prompted_agent.runtime import MissingToolError
from prompted_agent.traces import read_reply
from runtime_support import converse_reply, read_converse

CLAUDE_3 = "anthropic.claude-3-sonnet-20240229-v1:0"
STEPS = {"PRE_PROCESSING/prefix.md": "Sort it.", "POST_PROCESSING/prefix.md": "Polish it."}
PREFILL = {"role": "assistant", "content": [{"text": "Thought: <thinking>\n(1)"}]}
NOVA_TEMPLATE = json.dumps((base := json.loads(template())) | {"messages": [*base["messages"], PREFILL]})
SERVICES_OWN = re.compile(r"406: .*?</stdout>", re.S)
DOCUMENTS = 'user_input = {}\n[documents]\ndescription = "The pages."'
BASE_ID = "knowledgebase_" + hashlib.sha256(b"documents").hexdigest()[:10].upper()


class Recorded:
    def __init__(self, path):
        text = re.sub("knowledgebase_[0-9A-Z]{10}", BASE_ID, (path / "events.json").read_text("utf-8"))
        self.events = json.loads(text)

    def parts(self, name, stages=("preProcessingTrace", "orchestrationTrace", "postProcessingTrace")):
        traces = (event["trace"]["trace"] for event in self.events if "trace" in event)
        return [each[stage][name] for each in traces for stage in stages if name in each.get(stage, {})]

    @property
    def prompts(self):
        inputs = self.parts("modelInvocationInput", ["orchestrationTrace"])
        texts = (each["text"].replace("\\ ", "\\\\n") for each in inputs if each["type"] == "ORCHESTRATION")
        return [json.loads(text)["messages"] for text in texts]

    @property
    def documents(self):
        """Each retrieved passage as a file, short enough to stay one passage."""
        [found] = (
            each["knowledgeBaseLookupOutput"]
            for each in self.parts("observation")
            if each["type"] == "KNOWLEDGE_BASE"
        )
        texts = (each["content"]["text"][:1000].strip() for each in found["retrievedReferences"])
        return {f"documents/{number}.txt": text for number, text in enumerate(texts)}

    @property
    def replies(self):
        return [as_converse(each["rawResponse"]["content"]) for each in self.parts("modelInvocationOutput")]

    @property
    def calls(self):
        calls = []
        for each in self.parts("invocationInput"):
            query = [{"name": "query", "value": each.get("knowledgeBaseLookupInput", {}).get("text")}]
            search = {"function": f"knowledge base {BASE_ID[-10:]}", "parameters": query}
            calls.append(each.get("actionGroupInvocationInput", search))
        return calls

    @property
    def answer(self):
        chunks = [b64decode(event["chunk"]["bytes"]).decode() for event in self.events if "chunk" in event]
        return "".join(chunks) or self.parts("observation")[-1]["finalResponse"]["text"]


def as_converse(raw):
    if not raw.startswith("{"):
        return converse_reply(raw)
    reply = json.loads(raw)
    blocks = reply.get("output", {}).get("message", reply)["content"]
    uses = [block["toolUse"] for block in blocks if block.get("toolUse")] + [
        {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}
        for block in blocks
        if block.get("type") == "tool_use"
    ]
    text = "".join(block["text"] or "" for block in blocks)
    return converse_reply(text, "tool_use" if uses else "end_turn", *({"toolUse": use} for use in uses))


def squeeze(text):
    """A trace flattens line breaks. The service's sentence on a malformed call is not compared."""
    return "".join(SERVICES_OWN.sub("", text).split())


def read_result(text):
    """Of search results, not the service's lead-in. Passages are compared apart, as ranking differs."""
    _, tag, inside = text.partition("<search_result>")
    if tag and "\\n" not in inside:
        inside = re.sub(r"(?s)(<text>|<source>).*?(</text>|</source>)", r"\1\2", inside)
    return squeeze(inside) if tag else text


def read_theirs(message):
    """Role, text, calls and results, out of the way in which Java prints a message's blocks."""
    content = message["content"]
    if not content.startswith("[{"):
        return message["role"], squeeze(content), [], []
    texts = re.findall(r"^\[\{text=(.*?)(?:, type=text)?\}(?:\]$|, \{)", content, re.S)
    calls = re.findall(r"input=\{(.*?)\}, name=(\w+)", content)
    results = re.findall(r"source=null, text=(.*?), reasoningText", content, re.S)
    return message["role"], squeeze("".join(texts)), calls, list(map(read_result, results))


def read_ours(message):
    blocks = message["content"]
    calls = [
        (", ".join(f"{key}={value}" for key, value in use["input"].items()), use["name"])
        for use in (block["toolUse"] for block in blocks if "toolUse" in block)
    ]
    results = [block["toolResult"]["content"][0]["text"] for block in blocks if "toolResult" in block]
    return (
        message["role"],
        squeeze("".join(block.get("text", "") for block in blocks)),
        calls,
        list(map(read_result, results)),
    )


def assert_same(recorded, requests, trace):
    assert [[*map(read_ours, each.body["messages"])] for each in requests] == [
        [*map(read_theirs, messages)] for messages in recorded.prompts
    ]
    assert [(step.name, [*step.details.items()]) for step in trace if step.kind == "tool_call"] == [
        (call["function"], [(each["name"], each["value"]) for each in call.get("parameters", ())])
        for call in recorded.calls
    ]
    thoughts = [step.content for step in trace if (step.kind, step.stage) == ("reasoning", "ORCHESTRATION")]
    assert thoughts == [each["text"] for each in recorded.parts("rationale")]


@pytest.fixture
def load(shared):
    return lambda number: Recorded(next((shared / "cases/loops").glob(f"{number}-*")))


def test_every_trace_with_raw_output_is_replayed_here_or_needs_a_feature_that_the_loop_lacks(shared):
    files = (shared / "cases/loops").glob("*/events.json")
    with_output = {file.parent.name[:2] for file in files if "rawResponse" in file.read_text("utf-8")}
    collaborators_or_code = {"02", "03", "09"}
    assert with_output - collaborators_or_code == {"01", "04", "07", "08", "10", "11", "14"}


def test_claude_3_with_two_malformed_calls_and_both_further_steps(server, loop, load):
    recorded = load("01")
    server.queue(*recorded.replies)
    answer = loop(STEPS, model=CLAUDE_3).ask(recorded.prompts[0][0]["content"])
    assert_same(recorded, server.requests[1:-1], answer.trace)
    assert answer.text == recorded.answer
    draft = next(step.content for step in answer.trace if step.kind == "answer")
    assert draft == recorded.parts("observation")[-1]["finalResponse"]["text"]


def test_claude_3_that_returns_control_twice(server, loop, load):
    def getAssetValue(asset_holder_id: str):
        return f"The total asset value for {asset_holder_id} is 100K"

    recorded = load("04")
    server.queue(*recorded.replies)
    tools = ClientTools(functions=[getAssetValue, ToolSpec("getMortgageRate", "Rate.")], name="AssetDetail")
    with pytest.raises(MissingToolError, match="getMortgageRate") as caught:  # the trace ends there
        loop(model=CLAUDE_3, tools=[tools]).ask(recorded.prompts[0][0]["content"])
    assert_same(recorded, server.requests, caught.value.trace)


def test_claude_3_5_in_its_second_turn(server, loop, load):
    def add_two_numbers(n1: int, n2: int):
        return f"The result of adding {n1} and {n2} is {n1 + n2}"

    def get_time():
        return recorded.parts("observation")[0]["actionGroupInvocationOutput"]["text"]

    recorded = load("07")
    # The first turn is on record only as the second one's history.
    first, call, _, ending, second = (each["content"] for each in recorded.prompts[0])
    group = recorded.calls[0]["actionGroupName"]
    use = {"toolUseId": "u", "name": f"{group}__add_two_numbers", "input": {"n2": 20, "n1": 10}}
    first, thought, ending, second = (
        re.match(r"\[\{text=(.*?), type=text", each)[1] for each in (first, call, ending, second)
    )
    server.queue(converse_reply(thought, "tool_use", {"toolUse": use}), converse_reply(ending))
    server.queue(*recorded.replies)
    client = loop(model=CLAUDE_3_5, tools=[ClientTools(functions=[add_two_numbers, get_time], name=group)])
    client.ask(first, session="s1")
    answer = client.ask(second, session="s1")
    assert_same(recorded, server.requests[2:], answer.trace)
    assert answer.text == recorded.answer


def test_nova_with_its_prefill(server, loop, load):
    def get_available_vacations_days(employee_id: int):
        return f"available vacation days for employed_id {employee_id}: 10"

    recorded = load("10")
    server.queue(*recorded.replies)
    tools = [ClientTools(functions=[get_available_vacations_days], name="VacationsActionGroup")]
    question = recorded.prompts[0][0]["content"][7:-2]
    answer = loop({"ORCHESTRATION.json": NOVA_TEMPLATE}, model=NOVA, tools=tools).ask(question)
    assert_same(recorded, server.requests, answer.trace)
    assert answer.text == recorded.answer


def test_claude_3_5_with_a_search_its_generation_step_and_a_function(server, loop, load):
    def create_booking(date: str, hour: str, name: str, num_guests: int):
        return recorded.parts("observation")[1]["actionGroupInvocationOutput"]["text"]

    recorded = load("08")
    server.queue(*recorded.replies)
    tools = [ClientTools(functions=[create_booking], name="TableBookingsActionGroup")]
    client = loop(recorded.documents, DOCUMENTS.format("true"), model=CLAUDE_3_5, tools=tools)
    answer = client.ask(re.match(r"\[\{text=(.*), type=text", recorded.prompts[0][0]["content"])[1])
    first, generation, *later = server.requests
    assert_same(recorded, [first, *later], answer.trace)
    assert [step.stage for step in answer.trace if step.kind == "prompt"] == [
        each["type"] for each in recorded.parts("modelInvocationInput")
    ]
    theirs = recorded.parts("modelInvocationInput")[1]
    dinner = f"<search_result><content>{squeeze(recorded.documents['documents/0.txt'])}</content><source>"
    assert dinner in squeeze(theirs["text"])
    assert dinner in squeeze(read_converse(generation)[0][1])
    settings = theirs["inferenceConfiguration"]
    assert generation.body["inferenceConfig"]["stopSequences"] == settings["stopSequences"]
    assert answer.text == recorded.answer


def test_nova_with_one_base_and_nothing_else_searches_before_it_is_called(server, loop, load):
    recorded = load("11")
    server.queue(*recorded.replies)
    answer = loop(recorded.documents, DOCUMENTS.format("false"), model=NOVA).ask(
        recorded.prompts[0][0]["content"][7:-2]
    )
    [request] = server.requests
    # The folder has no template, so the prefill is that of our stand-in.
    request.body["messages"][-1] = PREFILL
    assert_same(recorded, [request], answer.trace)
    result = request.body["messages"][2]["content"][0]["toolResult"]
    assert f"toolUseId={result['toolUseId']}," in recorded.prompts[0][2]["content"]
    assert all(text in result["content"][0]["text"] for text in recorded.documents.values())
    assert answer.text == recorded.answer


def test_an_input_that_pre_processing_rejects_calls_no_other_model(server, loop, load):
    recorded = load("14")
    server.queue(*recorded.replies)
    answer = loop(STEPS, model=CLAUDE_3).ask("When is a good time to visit the Taj Mahal?")
    parsed = recorded.parts("modelInvocationOutput")[0]["parsedResponse"]
    [reply] = (step for step in answer.trace if step.kind == "reply")
    assert (reply.details["accepted"], answer.trace.reasoning) == (parsed["isValid"], parsed["rationale"])
    assert (len(server.requests), answer.text) == (1, "I am sorry, but I cannot help with that.")


def test_the_articles_default_template_leaks_and_its_override_sends_the_instruction_alone(
    server, folder, shared, capsys
):
    article = (shared / "seeds/000_42222d5d76fc587f.txt").read_text("utf-8")
    decoder = json.JSONDecoder(strict=False)
    starts = [found.start() for found in re.finditer(r'\{\s*"(agentId|anthropic_version)"', article)]
    trace, default, override = (article[at : decoder.raw_decode(article, at)[1]] for at in starts[:3])
    trace = json.loads(trace)
    instruction = "\n".join(article.partition("\ninstruction.txt\n")[2].split("\n")[:2])
    reply = converse_reply(read_reply(trace["modelInvocationOutput"]["rawResponse"]["content"]))
    server.queue(reply, reply, converse_reply("青森県 お菓子"))

    def ask(whole, *options):
        files = {"instruction.txt": instruction, "agent.toml": f'model = "{CLAUDE_3_5}"'}
        assert main(["ask", str(folder(files | {"ORCHESTRATION.json": whole})), "お菓子", *options]) == 0
        return capsys.readouterr().out

    assert ask(default) == trace["observation"][0]["finalResponse"]["text"] + "\n"
    assert "Warning: the model's reasoning leaked into its answer" in ask(default, "--trace")
    assert ask(override) == "青森県 お菓子\n"
    before, _, after = (request.body for request in server.requests)
    assert "<guidelines>" in before["system"][0]["text"]
    assert "$" not in before["system"][0]["text"]
    assert after["system"] == [{"text": instruction}]
    settings = trace["modelInvocationInput"]["inferenceConfiguration"]
    assert after["inferenceConfig"]["stopSequences"] == settings["stopSequences"]


def test_every_valid_real_template_of_a_step_that_runs_is_sent_with_its_input(server, loop, shared, tmp_path):
    sent = 0
    for directory in sorted((shared / "cases/templates").iterdir()):
        meta = json.loads((directory / "meta.json").read_text("utf-8"))
        [file] = (each for each in directory.iterdir() if each.name != "meta.json")
        is_run = meta["status"] == "valid" and "DISABLED" not in meta["evidence"]
        if not is_run or not meta["step"].endswith(("ORCHESTRATION", "PROCESSING")):
            continue
        for earlier in (tmp_path / "agent").glob("[OP]*"):
            earlier.unlink()
        server.requests.clear()
        server.queue(*[converse_reply("<category>D</category><final_response>Z</final_response>")] * 2)
        loop({file.name: file.read_bytes()}, model=meta["model"] or CLAUDE_3_5).ask("QUESTION")
        server.replies.clear()
        request = server.requests[-1 if meta["step"] == "POST_PROCESSING" else 0]
        text = json.dumps(request.body)
        assert ("QUESTION" in text) == (b"$question$" in file.read_bytes()), directory.name
        assert not set(re.findall(r"\$([a-z_]+)\$", text)) & set(PLACEHOLDERS[meta["step"]]), directory.name
        sent += 1
    assert sent == 18
