"""An update keeps what it omits, so taking something off a harness is stated, or warned of."""

import re

import pytest

from harness.everything import ISSUER
from prompted_agent import FileSystem, JwtAuthorizer
from prompted_agent.cli import main
from synthesis import Synthesized, lint, new_stack


def test_a_plain_harness_states_that_it_has_no_vpc_variables_or_mounts(harness, stack):
    harness()
    result = Synthesized(stack)
    runtime = result.one("Harness")["Environment"]["AgentCoreRuntimeEnvironment"]
    assert runtime["NetworkConfiguration"] == {"NetworkMode": "PUBLIC"}
    assert (runtime["FilesystemConfigurations"], result.one("Harness")["EnvironmentVariables"]) == ([], {})
    assert lint(result.template) == []


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"authorizer": JwtAuthorizer(ISSUER, clients=["web"])}, ["AuthorizerConfiguration"]),
        ({"container_uri": "public.ecr.aws/shop/tools:1"}, ["EnvironmentArtifact"]),
        ({"environment_variables": {"MODE": "dry"}, "file_systems": [FileSystem("/mnt/work")]}, []),
    ],
)
def test_diff_warns_of_what_cannot_be_stated(harness, capsys, options, kept):
    old, new = new_stack(), new_stack()
    harness(scope=old, **options)
    harness(scope=new)
    assert main(["diff", *(str(Synthesized(stack).directory) for stack in (old, new))]) == 1
    assert re.findall(r"! (\w+) is now left out", capsys.readouterr().out) == kept
