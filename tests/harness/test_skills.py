"""Skills in the folder: their checks, their upload, and their place in a review."""

import json

import pytest

from harness.everything import SKILL
from helpers import agent_files, brief, findings_of
from prompted_agent import Collaborator, Hook, McpServer, PromptError
from prompted_agent.cli import main
from prompted_agent.testing import readable_template
from synthesis import ALIAS_ARN, FUNCTION_ARN, Synthesized, deployed, errors_of, new_stack

LISTED = 'skills = ["skills/loans"]'
FILE = "skills/loans/SKILL.md"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (SKILL, []),
        (SKILL.replace("\n", "\r\n").encode("utf-16"), []),
        ("\ufeff" + SKILL.replace("---\n\n", "license: MIT\nmetadata:\n  by: desk\n---  \n"), []),
        ("# Loans", ["error skill-invalid SKILL.md:1"]),
        (SKILL.replace("loans", "Loans"), ["error skill-invalid SKILL.md:2"]),
        (SKILL.replace("loans", "fines"), ["error skill-invalid SKILL.md:2"]),
        (SKILL.replace("loans", "lo--ans"), ["error skill-invalid SKILL.md:2"]),
        (SKILL.replace("Use it", "x" * 1024), ["error skill-invalid SKILL.md:3"]),
        (SKILL.replace("Use it", "Use it: now,"), ["error yaml-syntax SKILL.md:3"]),
        (
            SKILL.replace("description", "descripton"),
            ["error skill-invalid SKILL.md:1", "warning skill-invalid SKILL.md:3"],
        ),
        (SKILL.replace("a loan.", "form #12"), ["warning skill-invalid SKILL.md:3"]),
        (
            SKILL.replace("\n---", "\nmetadata:\n  colour: red #f00\n---"),
            ["warning skill-invalid SKILL.md:5"],
        ),
        (SKILL.replace("Use it to renew a loan.", '"Fills in form #12"  # a comment'), []),
        (SKILL + "\nStep." * 500, ["warning skill-invalid SKILL.md:1"]),
    ],
)
def test_a_skill_is_held_to_its_specification(folder, text, found):
    assert brief(findings_of(folder(agent_files({FILE: text}, LISTED)), target="harness")) == found


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"skills/loan/SKILL.md": SKILL}, "Did you mean skills/loan?"),
        ({"skills/loans/skill.md": SKILL}, "Rename it"),
    ],
)
def test_a_skill_that_is_not_there_is_named(harness, files, said):
    with pytest.raises(PromptError, match=said):
        harness(files, LISTED)


def uploaded(harness, files):
    stack = new_stack()
    harness(files, LISTED, scope=stack, built_ins=["read"])
    result = Synthesized(stack)
    upload = result.one("CDKBucketDeployment")
    root = result.asset(upload["SourceObjectKeys"][0])
    [source] = result.one("Harness")["Skills"]
    prefix = deployed(source["S3"]["Uri"]).split("/", 3)[3]
    assert upload["Prune"] is False
    assert result.id_of("CDKBucketDeployment") in result.resources[result.id_of("Harness")]["DependsOn"]
    return prefix, {str(p.relative_to(root / prefix)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_an_edit_of_any_file_gets_a_new_address(harness):
    files = {FILE: SKILL, "skills/loans/references/fees.bin": b"\xff\r\n", "skills/loans/.DS_Store": b"x"}
    first, content = uploaded(harness, files)
    assert content == {"SKILL.md": f"{SKILL}\n".encode(), "references/fees.bin": b"\xff\r\n"}
    assert uploaded(harness, files | {FILE: "\ufeff" + SKILL.replace("\n", "\r\n")})[0] == first
    assert uploaded(harness, files | {"skills/loans/references/fees.bin": b"1"})[0] != first


@pytest.mark.parametrize(
    ("file", "options", "warnings"),
    [
        ("references/a.md", {}, ["skill-unusable"]),
        ("references/a.md", {"file_operations": True}, []),
        ("scripts/a.py", {"built_ins": ["read"]}, ["skill-unusable"]),
        ("scripts/a.py", {"shell": True}, []),
    ],
)
def test_a_skill_that_needs_a_tool_that_is_off_is_named(harness, stack, file, options, warnings):
    harness({FILE: SKILL, f"skills/loans/{file}": "Text."}, skills=["skills/loans"], **options)
    assert Synthesized(stack).warnings == warnings


@pytest.mark.parametrize(
    ("sentence", "file", "options", "warnings"),
    [
        ("Fill in templates/letter.md.", "templates/letter.md", {}, ["skill-unusable"]),
        ("See [the fees](./FEES.md).", "FEES.md", {}, ["skill-unusable"]),
        ("Take one of forms/.", "forms/a.txt", {}, ["skill-unusable"]),
        ("Fill in templates/letter.md.", "templates/letter.md", {"built_ins": ["read"]}, []),
        ("Be brief.", "LICENSE.txt", {}, []),
    ],
)
def test_any_file_that_a_skill_points_to_needs_a_tool(harness, stack, sentence, file, options, warnings):
    text = SKILL.replace("\n---", "\nlicense: See LICENSE.txt\n---") + f"\n{sentence}"
    harness({FILE: text, f"skills/loans/{file}": "Text."}, LISTED, **options)
    assert Synthesized(stack).warnings == warnings


def test_a_skill_that_nothing_lists_is_not_deployed(harness, stack):
    harness({FILE: SKILL})
    assert errors_of(stack) == ["skill-unusable"]
    harness({FILE: SKILL}, 'ignore = ["skill-unusable"]', scope=(lifted := new_stack()))
    result = Synthesized(lifted)
    assert (result.warnings, result.one("Harness")["Skills"], result.all("Bucket")) == (
        [],
        [],
        [],
    )


def test_an_edit_is_one_line_in_a_snapshot_and_prose_in_a_diff(harness, capsys):
    snapshots, assemblies = [], []
    for word in ("number", "colour"):
        stack = new_stack()
        harness({FILE: SKILL.replace("number", word)}, LISTED, scope=stack)
        snapshots.append(json.dumps(readable_template(stack), indent=0).splitlines())
        assemblies.append(str(Synthesized(stack).directory))
    assert [pair for pair in zip(*snapshots, strict=True) if pair[0] != pair[1]] == [
        ('"Ask for the card\'s number."', '"Ask for the card\'s colour."')
    ]
    assert main(["diff", *assemblies]) == 1
    assert "Ask for the card's {+colour+}." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"browser": True}, "agentcore_browser"),
        ({"environment_variables": {"MODE": "dry"}}, "dry"),
        ({"skills": ["aws:core/*"]}, "core/*"),
        ({"tools": [McpServer("docs", "https://docs.example.com")]}, "https://docs.example.com"),
        ({"hooks": [Hook("before_tool_call", FUNCTION_ARN)]}, FUNCTION_ARN),
        ({"collaborators": [Collaborator(ALIAS_ARN, "Handles bills.")]}, "Handles bills."),
    ],
)
def test_a_harnesss_features_show_in_a_diff(harness, capsys, options, shown):
    stacks = new_stack(), new_stack()
    harness(scope=stacks[0])
    harness(scope=stacks[1], **options)
    assert main(["diff", *(str(Synthesized(stack).directory) for stack in stacks)]) == 1
    assert shown in capsys.readouterr().out
