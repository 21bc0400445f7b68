"""`init --template`, `--from`, and `--strategy` for a folder that is there."""

import json
from pathlib import Path

import pytest

from helpers import CLAUDE_3_5, INSTRUCTION, NOVA, SAFETY, SONNET, agent_files, spec_of, template
from prompted_agent import ClientTools, Memory, PromptedAgent
from prompted_agent.local import LocalAgent
from prompted_agent.prompts import STEPS, STRATEGIES
from runtime_support import Json, chat_completion, refusal
from synthesis import Synthesized, get_weather

MODELS = [
    SONNET,
    CLAUDE_3_5,
    NOVA,
    "anthropic.claude-3-haiku-20240307-v1:0",
    "us.meta.llama3-1-70b-instruct-v1:0",
]
FEATURES = {"variants/role/expert.md": "Be exact.", "documents/hours.md": "We open at nine."}
SETTINGS = 'user_input = true\nai_prefix = "Desk"\n{}\n[documents]\ndescription = "Hours."'


def read_all(path="."):
    return {each: each.read_bytes() for each in Path(path).rglob("*") if each.is_file()}


def list_findings(run, path="agent"):
    return [each["rule"] for each in json.loads(run("check", path, "--format", "json")[1])["findings"]]


@pytest.fixture
def sent(server):
    def ask():
        server.queue(chat_completion("<answer>Yes"))
        with LocalAgent("agent", base_url=server.url, tools=[get_weather]) as agent:
            agent.ask("Open?", context={"role": "expert"}, history=[("Hi", "Hello")])
        return server.requests[-1].body

    return ask


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "setting", ["", 'strategy = "direct"', 'strategy = "conversational"\ninference.max_tokens = 99']
)
def test_the_model_is_sent_what_it_was_and_check_finds_nothing_new(run, folder, sent, model, setting):
    folder(agent_files(FEATURES, SETTINGS.format(setting), model))
    files, request, findings = read_all(), sent(), list_findings(run)
    assert run("init", "agent", "--template")[0] == 0
    assert read_all().items() - files.items() == {
        (path := Path("agent/ORCHESTRATION.json"), path.read_bytes())
    }
    assert (sent(), list_findings(run)) == (request, findings)
    assert all(rule.startswith("model-") for rule in findings)
    assert ("anthropic_version" in json.loads(path.read_text())) == (model not in (SONNET, NOVA))


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("model", [*MODELS, "anthropic.claude-v2:1", "amazon.titan-text-premier-v1:0"])
def test_every_step_of_every_family_has_a_sound_template(run, step, model):
    status, out, _ = run("init", "agent", "--template", "--step", step.lower(), "--model", model)
    assert (status, [rule for rule in list_findings(run) if not rule.startswith("model-")]) == (0, [])
    assert spec_of("agent").steps[step].whole is not None
    assert ("With a template it runs" in out) == step.endswith("PROCESSING")


def test_it_carries_what_code_adds_and_an_edit_is_deployed(run, stack):
    assert run("init", "agent", "--template")[0] == run("check", "agent", "--strict")[0] == 0
    path = Path("agent/ORCHESTRATION.json")
    path.write_text(path.read_text().replace("$instruction$", "$instruction$ Rhyme."))
    added = {"tools": [ClientTools(functions=[get_weather])], "memory": Memory(), "code_interpreter": True}
    PromptedAgent(stack, "Agent", prompts=str(path.parent.resolve()), user_input=True, **added)
    [step] = (result := Synthesized(stack)).one("Agent")["PromptOverrideConfiguration"][
        "PromptConfigurations"
    ]
    assert (step["PromptCreationMode"], "Rhyme." in step["BasePromptTemplate"], result.messages) == (
        "OVERRIDDEN",
        True,
        [],
    )


def test_a_strategy_whose_words_have_all_gone_from_the_template_is_unused(run, folder):
    folder(agent_files({"ORCHESTRATION.json": template()}, 'strategy = "direct"'))
    assert list_findings(run) == ["strategy-unused"]


@pytest.mark.parametrize(
    "base",
    [
        {
            "ORCHESTRATION/safety.md.j2": f"{SAFETY} Ask {{{{ firm }}}}.",
            "ORCHESTRATION/examples.md": "Human: A\nAI: B",
        },
        {
            "ORCHESTRATION.json.j2": template(
                f"$instruction$ {SAFETY} {{{{ firm }}}} $prompt_session_attributes$"
            )
        },
    ],
)
def test_a_lower_layers_text_is_in_the_template(run, folder, sent, base):
    locked = 'locked = ["ORCHESTRATION/safety.md"]\n' * ("ORCHESTRATION/examples.md" in base)
    folder({"agent.toml": locked + '[variables]\nfirm = "A \\"B\\""', **base}, "base")
    folder(agent_files(settings='extends = "../base"'))
    request = sent()
    status, out, _ = run("init", "agent", "--template")
    assert (status, "later edits there will not reach it" in out, sent(), list_findings(run)) == (
        0,
        True,
        request,
        [],
    )


@pytest.mark.parametrize(
    ("files", "settings", "options", "status", "said"),
    [
        (
            {"ORCHESTRATION/suffix.md": "Rhyme."},
            "",
            "--template",
            1,
            "suffix.md: error[not-written] ORCHESTRATION is built from parts",
        ),
        (
            {"orchestration.txt": template()},
            "",
            "--template",
            1,
            "orchestration.txt: error[not-written] ORCHESTRATION has a template",
        ),
        ({"ORCHESTRATION.json": "{"}, "", "--template", 1, "has a template already"),
        ({"ORCHESTRATION.json": template()}, "", "--strategy direct", 1, "which parts cannot add to"),
        (
            {"ORCHESTRATION/Prefix.txt": "Mine."},
            "",
            "--strategy direct",
            1,
            "Prefix.txt: error[not-written] The folder has this part",
        ),
        ({}, 'target = "harness"', "--template", 2, "takes no template"),
        ({}, "", "--template --target harness", 2, "takes no template"),
        ({"agent.toml": None}, "", "--template", 2, "pass --model"),
        ({}, "", "--template --model vendor.unknown-v1", 2, "base_model"),
        ({}, "", "--template --step orchestraton", 2, "Did you mean ORCHESTRATION?"),
        ({}, "", "--step ORCHESTRATION", 2, "go with --template"),
        ({}, "", "--template --strategy direct --step POST_PROCESSING", 2, "Leave it out"),
        ({}, "", "--template --from nowhere.json", 2, "neither a file nor"),
        ({}, "", "--template --from agent/agent.toml", 1, "agent.toml"),
        ({}, "", "", 1, "exists already"),
    ],
)
def test_a_clash_is_named_and_nothing_is_written(run, folder, files, settings, options, status, said):
    folder(agent_files(files, settings))
    before = read_all()
    found, _, err = run("init", "agent", *options.split())
    assert (found, said in err, read_all()) == (status, True, before)


def test_a_new_folder_that_can_have_no_template_is_not_begun(run):
    assert (run("init", "new", "--template", "--target", "harness")[0], read_all()) == (2, {})


def test_an_app_can_start_with_a_template(run):
    assert run("init", "shop", "--app", "--template", "--strategy", "direct")[0] == 0
    text = Path("shop/prompts/assistant/ORCHESTRATION.json").read_text()
    assert ("<thinking>" in text, list_findings(run, "shop/prompts")) == (False, [])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_strategys_parts_join_those_that_are_there(run, folder, strategy):
    folder({"ORCHESTRATION/safety.md": f"{SAFETY} Ever."}, "base")
    settings = f'extends = "../base"\nstrategy = "{strategy}"\nai_prefix = "Desk"'
    folder(agent_files({"ORCHESTRATION/suffix.md": "Rhyme."}, settings))
    files, templates = read_all(), spec_of("agent").prompts.templates
    status, out, _ = run("init", "agent", "--strategy", strategy)
    assert sorted(each.name for each in read_all().keys() - files.keys()) == [
        "format_instructions.md",
        "prefix.md",
    ]
    assert (status, spec_of("agent").prompts.templates, files.items() < read_all().items()) == (
        0,
        templates,
        True,
    )
    assert ("safety.md is not written" in out, "Put strategy" in out) == (True, False)


def test_the_parts_of_direct_need_its_setting(run, folder):
    folder(agent_files())
    assert 'Put strategy = "direct" in agent.toml' in run("init", "agent", "--strategy", "direct")[1]


# As the service writes one: indented, and with real line breaks inside its strings.
ODD = '    {\n  "system": "\n$instruction$\n\t日本 \\"x\\"",\r\n'
ODD += '  "messages": [{"role": "user", "content": [{"text": "$question$"}]}]}  '


def response(mode="DEFAULT"):
    steps = [
        {"promptType": "ORCHESTRATION", "promptCreationMode": mode, "basePromptTemplate": ODD},
        {
            "promptType": STEPS[2],
            "promptCreationMode": "DEFAULT",
            "basePromptTemplate": "Use $search_results$.",
        },
    ]
    described = {"agentName": "desk", "foundationModel": NOVA, "instruction": INSTRUCTION}
    return {"agent": described | {"promptOverrideConfiguration": {"promptConfigurations": steps}}}


@pytest.mark.parametrize(
    ("mode", "said"), [("DEFAULT", "the service's default for"), ("OVERRIDDEN", "the agent's own template")]
)
@pytest.mark.parametrize(
    "source", ["saved.json", "AGENT12345", "arn:aws:bedrock:eu-west-1:123456789012:agent/AGENT12345"]
)
def test_a_template_is_taken_to_the_letter_and_its_findings_are_shown(run, server, mode, said, source):
    Path("saved.json").write_text(json.dumps(response(mode)), "utf-16")
    server.queue(Json(response(mode)))
    status, out, _ = run("init", "agent", "--template", "--from", source)
    assert (status, Path("agent/ORCHESTRATION.json").read_bytes(), said in out) == (0, ODD.encode(), True)
    assert "agent/ORCHESTRATION.json:1: warning[placeholder-missing]" in out
    assert spec_of("agent").prompts.model == NOVA
    assert [each.path for each in server.requests] == (
        [] if source == "saved.json" else ["/agents/AGENT12345/"]
    )


def test_another_step_is_taken_into_a_folder_that_is_there(run, folder):
    folder(agent_files())
    Path("saved.json").write_text(json.dumps(response()))
    assert run("init", "agent", "--template", "--from", "saved.json", "--step", STEPS[2])[0] == 0
    assert Path(f"agent/{STEPS[2]}.txt").read_text() == "Use $search_results$."
    status, _, err = run("init", "agent", "--template", "--from", "saved.json", "--step", STEPS[0])
    assert (status, f"no template for {STEPS[0]}. It has: ORCHESTRATION, " in err) == (2, True)


def test_a_refusal_names_the_one_right(run, server):
    server.queue(refusal(403, "AccessDeniedException"))
    status, _, err = run("init", "agent", "--template", "--from", "AGENT12345")
    assert (status, "Allow bedrock:GetAgent." in err, read_all()) == (1, True, {})


def test_the_services_real_defaults_are_taken_as_they_are(run, shared):
    source = shared / "cases/agents/01-calculator-getagent/agent.json"
    for step in json.loads(source.read_bytes())["agent"]["promptOverrideConfiguration"][
        "promptConfigurations"
    ]:
        assert run("init", "agent", "--template", "--from", source, "--step", step["promptType"])[0] == 0
        [written] = Path("agent").glob(f"{step['promptType']}.*")
        assert written.read_bytes() == step["basePromptTemplate"].encode()
    assert [
        each for each in spec_of("agent").check() if each.severity == "error" and "model" not in each.rule
    ] == []
