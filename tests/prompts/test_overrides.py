"""A folder's way to `promptOverrideConfiguration`, value by value."""

import json

import pytest

from helpers import CLAUDE_3_5, NOVA, SAFETY, SONNET, agent_files, brief, spec_of, system_of, template
from prompted_agent.findings import Location
from prompted_agent.targets import Abilities
from prompted_agent.targets.agents import AgentArguments, AgentSpec, build_agent_properties

WHOLE = {"ORCHESTRATION.json": template()}
SONNET_4_5 = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
STOP = {"stopSequences": ["</answer>"]}


@pytest.fixture
def overrides(folder):
    """Each step's configuration, by its name."""

    def build(files=None, settings="", model=SONNET):
        spec = spec_of(folder(agent_files(files, settings, model)))
        assert (
            brief(each for each in spec.check() if each.severity == "error" and "model" not in each.rule)
            == []
        )
        built = build_agent_properties(spec, AgentArguments(where=Location()))
        steps = built.get("prompt_override_configuration", {}).get("promptConfigurations", ())
        return {each.pop("promptType"): json.loads(json.dumps(each)) for each in steps}

    return build


def test_an_instruction_alone_overrides_nothing(overrides):
    assert overrides() == {}


def test_a_whole_template_is_deployed_with_its_settings(overrides):
    settings = f"""
        inference = {{ temperature = 0.2, top_k = 5, max_tokens = 99, stop_sequences = ["</answer>", "END"] }}
        steps.ORCHESTRATION.model = "{NOVA}"
        steps.ORCHESTRATION.request_fields.trace = "on"
    """
    step = overrides(WHOLE, settings)["ORCHESTRATION"]
    assert json.loads(step.pop("basePromptTemplate")) == json.loads(template())
    assert step == {
        "promptCreationMode": "OVERRIDDEN",
        "promptState": "ENABLED",
        "foundationModel": NOVA,
        "additionalModelRequestFields": {"trace": "on"},
        "inferenceConfiguration": {
            "temperature": 0.2,
            "topP": 1,
            "topK": 5,
            "maximumLength": 99,
            "stopSequences": ["</answer>", "END"],
        },
    }


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ("", {"temperature": 1, **STOP}),
        ("inference.top_p = 0.9", {"topP": 0.9, **STOP}),
        ('inference.unset = ["top_p"]', {"temperature": 1, **STOP}),
        ('inference.unset = ["temperature"]', STOP),
    ],
)
def test_the_default_temperature_gives_way_only_to_a_top_p_that_is_set(overrides, settings, sent):
    assert overrides(WHOLE, settings, SONNET_4_5)["ORCHESTRATION"]["inferenceConfiguration"] == sent


def test_a_model_that_takes_both_keeps_its_temperature_beside_a_top_p(overrides):
    step = overrides(settings="inference.top_p = 0.9", model=CLAUDE_3_5)["ORCHESTRATION"]
    assert [step["inferenceConfiguration"][name] for name in ("temperature", "topP")] == [0, 0.9]


def test_a_step_that_is_switched_off_is_deployed_as_disabled(overrides):
    step = overrides(settings="steps.PRE_PROCESSING.enabled = false")["PRE_PROCESSING"]
    assert (step["promptState"], step["promptCreationMode"]) == ("DISABLED", "OVERRIDDEN")


def test_a_plain_text_models_template_may_start_like_json(overrides):
    text = f'{{"format": "Reply like this"}} $instruction$ {SAFETY} $tools$ $question$ $agent_scratchpad$'
    step = overrides({"ORCHESTRATION.txt": text}, model="amazon.titan-text-premier-v1:0")["ORCHESTRATION"]
    assert step["basePromptTemplate"] == text


def test_the_consoles_json_is_json_also_in_a_text_file(overrides):
    step = overrides({"ORCHESTRATION.txt": template()})["ORCHESTRATION"]
    assert step == overrides({"ORCHESTRATION.txt": json.dumps(json.loads(template()))})["ORCHESTRATION"]


@pytest.mark.parametrize(
    ("model", "roster"), [(SONNET, "$agent_collaborators$"), (CLAUDE_3_5, "$multi_agent_collaboration$")]
)
@pytest.mark.parametrize("supervisor", [True, False])
def test_only_a_supervisor_has_its_familys_place_for_collaborators(folder, model, roster, supervisor):
    read = spec_of(folder(agent_files(settings='strategy = "react"', model=model))).folder
    system = system_of(AgentSpec.build(read, Abilities(supervisor=supervisor)))
    rosters = [each for each in ("$agent_collaborators$", "$multi_agent_collaboration$") if each in system]
    assert (rosters, "$memory_content$" in system) == ([roster] * supervisor, True)
