"""agent.toml's `user_input` reaches the constructs, the client and the command line."""

import pytest

from helpers import INSTRUCTION, agent_files, brief
from prompted_agent import PromptedHarness
from prompted_agent.cli import main
from prompted_agent.runtime import AgentClient
from runtime_support import Harness
from synthesis import Synthesized

ON = "user_input = true"
MAY_ASK = "When you lack something that only the user can tell you, ask for it."


@pytest.mark.parametrize(
    ("settings", "in_code", "is_on"),
    [
        (ON, False, True),
        ("user_input = false", True, True),
        (ON, True, True),
        ("user_input = false", False, False),
    ],
)
def test_either_source_switches_it_on(agent, stack, settings, in_code, is_on):
    agent(settings=settings, user_input=in_code)
    agent(settings=settings, user_input=in_code, kind=PromptedHarness, id="Other")
    result = Synthesized(stack)
    groups = result.one("Agent").get("ActionGroups", [])
    assert [group["ParentActionGroupSignature"] for group in groups] == ["AMAZON.UserInput"] * is_on
    assert result.one("Harness")["SystemPrompt"][0]["Text"].count(MAY_ASK) == is_on


def test_a_client_sends_the_deployed_prompt_without_being_told(folder, server):
    prompts = folder(agent_files({"variants/role/staff.md": "Be exact."}, ON))
    server.queue(Harness.says("Hello"))
    AgentClient(Harness.arn, prompts=prompts, prompts_are_deployed=True).ask("Hi", context={"role": "staff"})
    assert Harness.prompt(server.requests[0]) == f"{INSTRUCTION}\n\n{MAY_ASK}\n\nBe exact."


@pytest.mark.parametrize(
    ("target", "shown"), [("agent", "user_input: (unset) -> true"), ("harness", MAY_ASK)]
)
def test_a_diff_of_folders_shows_it(folder, capsys, target, shown):
    old, new = folder(agent_files(), "old"), folder(agent_files(settings=ON), "new")
    assert main(["diff", str(old), str(new), "--target", target]) == 1
    assert shown in capsys.readouterr().out


def test_it_is_a_flag(found):
    assert brief(found(settings='user_input = "no"')) == ["error setting-invalid agent.toml:2"]
