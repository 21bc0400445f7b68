"""`./dev test` sets up what the chosen tests need, and no more."""

import runpy

import pytest

from helpers import ROOT

ALL = ["need_tools", "need_cdk", "need_emulator"]


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        ([], ALL),
        (["-k", "prompts"], ALL),
        (["--ignore", "tests/cdk"], ALL),
        (["tests/end_to_end"], ALL),
        (["tests/cdk/test_alias.py", "tests/end_to_end/test_deploy.py"], ALL),
        (["tests/cdk/test_alias.py"], ["need_tools"]),
        (
            ["-x", "tests/end_to_end/test_synthesis.py::test_a_mistake_is_the_last_thing_printed"],
            ["need_tools"],
        ),
        (["tests/prompts"], ["need_tools"]),
    ],
)
def test_dev_installs_the_cdks_command_line_and_the_emulator_only_where_they_are_used(arguments, needed):
    main, called = runpy.run_path(str(ROOT / "dev"))["main"], []
    main.__globals__.update({name: lambda name=name: called.append(name) for name in ALL})
    main.__globals__["run"] = lambda *command: called.append(command[0])
    main("test", *arguments)
    assert called == [*needed, "pytest"]


def test_only_aws_starts_the_proof_and_then_no_other_test():
    main, commands = runpy.run_path(str(ROOT / "dev"))["main"], []
    main.__globals__.update(dict.fromkeys(ALL, list), run=lambda *command, **_: commands.append(command))
    main("test", "--inline", "--aws")
    assert commands == [("python", "-m", "proof", "--out", str(ROOT / "proof-results"), "--inline")]
