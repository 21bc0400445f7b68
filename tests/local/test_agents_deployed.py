"""What a local run sends is what synthesis deploys: through our loop, and to InvokeInlineAgent."""

import io
import itertools
import json
import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from helpers import CLAUDE_3_5, NOVA, SAFETY, SONNET, agent_files, template
from prompted_agent import ClientTools, PromptedAgent
from prompted_agent.cli import main
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import AccessDeniedError, ConfigurationError, needs_approval
from runtime_support import Agents, chat_completion, read_chat, refusal
from synthesis import Synthesized, get_weather, new_stack

MODELS = (SONNET, NOVA, CLAUDE_3_5, "anthropic.claude-3-haiku-20240307-v1:0", "openai.gpt-oss-20b-1:0")
AWKWARD = ('"', "\\", "\\1", "\\n", "\n", "$", "é", "日本語", "{", "}", "<b>", " ", "word")
prose = st.lists(st.sampled_from(AWKWARD), max_size=6).map(lambda parts: f"Say {' '.join(parts)} plainly.")
questions = st.lists(
    st.sampled_from((*AWKWARD, "$instruction$", "$question$", "$agent_scratchpad$", "</answer>")), max_size=6
).map(lambda parts: f"ASKED{''.join(parts)}")
wholes = st.builds(
    lambda system, before, last: {
        "ORCHESTRATION.json": template(
            f"{system} $instruction$\n$memory_content$\n{SAFETY}", f"{before} $question$", last
        )
    },
    prose,
    prose,
    st.sampled_from(["$agent_scratchpad$", "$agent_scratchpad$Well,"]),
)
parts = st.dictionaries(
    st.sampled_from([f"ORCHESTRATION/{part}.md" for part in ("prefix", "format_instructions", "suffix")]),
    prose,
    min_size=1,
).flatmap(lambda files: st.sampled_from([files, files | {"ORCHESTRATION/examples.md": "Human: A\nAI: B"}]))
numbers = itertools.count()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(wholes | parts, st.sampled_from(MODELS), st.sampled_from(["react", "direct"]), prose, questions)
@example({"ORCHESTRATION.json": template()}, SONNET, "react", "", 'ASKED "$instruction$" </answer>')
def test_the_first_request_is_the_synthesized_template_filled(
    server, folder, files, model, strategy, more, question
):
    instruction = f"You sort the mail of a small library, by these rules. {more}"
    files = agent_files(files | {"instruction.md": instruction}, f'strategy = "{strategy}"', model)
    path, stack = folder(files, f"agent{next(numbers)}"), new_stack()
    PromptedAgent(stack, "Agent", prompts=path)
    agent = Synthesized(stack).one("Agent")
    [step] = agent["PromptOverrideConfiguration"]["PromptConfigurations"]
    deployed = json.loads(step["BasePromptTemplate"])
    values = {"instruction": agent["Instruction"], "question": question}

    def fill(content):
        text = content if isinstance(content, str) else content[0]["text"]
        return re.sub(r"\$([a-z_]+)\$", lambda found: values.get(found[1], ""), text)

    expected = [("system", fill(deployed["system"]))]
    expected += [(each["role"], text) for each in deployed["messages"] if (text := fill(each["content"]))]
    server.queue(chat_completion("Hi"))
    with LocalAgent(path, target="agent", base_url=server.url) as client:
        client.ask(question)
    sent = server.requests[-1]
    assert read_chat(sent) == expected
    assert "\0".join(text for _, text in read_chat(sent)).count(question) == 1
    assert sent.body.get("temperature") == step["InferenceConfiguration"].get("Temperature")


def spell_as_template(value, *, is_names=False):
    """CloudFormation capitalizes the API's keys, but for the names of parameters."""
    if isinstance(value, list):
        return [spell_as_template(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key if is_names else key[0].upper() + key[1:]: spell_as_template(each, is_names=key == "parameters")
        for key, each in value.items()
    }


def test_inline_sends_what_synthesis_deploys_and_completes_a_tools_round_trip(server, loop, agent, stack):
    @needs_approval
    def refund(order: int, reasons: list[str] | None = None):
        """Refund an order.

        Args:
            order: Its number.
            reasons: Why.
        """

    files = {"ORCHESTRATION.json": template(), "POST_PROCESSING/prefix.md": "Polish it."}
    tools = [ClientTools(functions=[get_weather, refund], name="shop", description="The shop.")]
    agent(files, "inference.top_k = 3", tools=tools, user_input=True)
    deployed = Synthesized(stack).one("Agent")
    server.queue(Agents.calls(("get_weather", {"city": "Oslo"})), Agents.says("Rain."))
    client = loop(files, "inference.top_k = 3", tools=tools, user_input=True, inline=True)
    answer = client.ask("Rain?", session="s1", memory_id="ann", prompt_session_attributes={"day": "Monday"})
    first, second = server.requests
    assert (answer.text, first.body["inputText"]) == ("Rain.", "Rain?")
    assert first.path.startswith("/agents/memory-session-")
    for group in deployed["ActionGroups"]:
        del group["ActionGroupState"], group["SkipResourceInUseCheckOnDelete"]
    names = ("FoundationModel", "Instruction", "PromptOverrideConfiguration", "ActionGroups")
    for sent in (spell_as_template(first.body), spell_as_template(second.body)):
        assert {name: sent[name] for name in names} == {name: deployed[name] for name in names}
    state = second.body["inlineSessionState"]
    [result] = state["returnControlInvocationResults"]
    assert result["functionResult"]["responseBody"] == {"TEXT": {"body": "Rain in Oslo"}}
    assert (state["invocationId"], state["promptSessionAttributes"]) == ("invocation-1", {"day": "Monday"})


def test_inline_leaves_out_and_names_what_the_operation_cannot_run(server, loop):
    files = {"ORCHESTRATION.json": template(), "MEMORY_SUMMARIZATION/prefix.md": "Sum it up."}
    server.queue(Agents.says("Hi"))
    client = loop(files, "steps.ORCHESTRATION.custom_parser = true", inline=True)
    client.ask("Hi")
    [step] = server.requests[0].body["promptOverrideConfiguration"]["promptConfigurations"]
    assert (step["promptType"], "parserMode" in step) == ("ORCHESTRATION", False)
    assert [note.partition(" is not run")[0] for note in client.notes[1:]] == [
        "The custom parser of ORCHESTRATION",
        "MEMORY_SUMMARIZATION",
    ]


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("Bedrock Agents is in Maintenance Mode.", "account is closed to Bedrock Agents"),
        ("Not authorized.", "needs bedrock:InvokeInlineAgent"),
    ],
)
def test_a_denied_inline_run_says_why(server, loop, said, advice):
    server.queue(refusal(403, "AccessDeniedException", said))
    with pytest.raises(AccessDeniedError, match=advice):
        loop(inline=True).ask("Hi")


def test_each_command_runs_inline(server, folder, capsys, monkeypatch):
    path = str(folder(agent_files({"cases.yaml": "cases: [{ask: Hi, equals: Hello}]"})))
    server.queue(*[Agents.says("Hello")] * 3)
    monkeypatch.setattr("sys.stdin", io.StringIO("Hi\n"))
    commands = (["ask", path, "Hi"], ["chat", path], ["test", path])
    assert [main([*command, "--inline"]) for command in commands] == [0, 0, 0]
    assert capsys.readouterr().out.splitlines()[:3] == ["Hello", "Hello", "target: agent"]
    assert [request.path.startswith("/agents/") for request in server.requests] == [True] * 3


@pytest.mark.parametrize("options", [{"base_url": "http://127.0.0.1:9"}, {"target": "harness"}])
def test_inline_takes_no_other_server_or_target(loop, options):
    with pytest.raises(ConfigurationError, match="Bedrock Agents itself"):
        loop(inline=True, **options)
