"""`diff` and snapshots show variants, dependencies, rights and replacements."""

import difflib
import json

import pytest
from aws_cdk import Stack, aws_lambda
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms

from deployed.samples import agent as desk
from helpers import INSTRUCTION, agent_files
from prompted_agent import Gate, LambdaTools, Memory, PromptedAgent, PromptedHarness
from prompted_agent.cli import main
from prompted_agent.testing import readable_template
from synthesis import Synthesized, get_weather, new_function, new_stack

BOTH = pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
WIDE = "arn:aws:iam::aws:policy/AdministratorAccess"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        """A dict or a list among the arguments is saved as JSON, and a stack is synthesized."""
        words = []
        for number, argument in enumerate(arguments):
            if isinstance(argument, dict | list):
                (tmp_path / f"{number}.json").write_text(json.dumps(argument))
                argument = f"{number}.json"
            words.append(str(Synthesized(argument).directory if hasattr(argument, "node") else argument))
        main(words)
        return capsys.readouterr()

    return command


@pytest.fixture
def app(agent):
    def make(files=None, **options):
        stack = new_stack()
        agent(
            files,
            scope=stack,
            **{name: value(stack) if name == "encryption_key" else value for name, value in options.items()},
        )
        return stack

    return make


def discount(percent):
    return {"variants/role/staff.md": f"Be kind.\nGive {percent}% off."}


@BOTH
def test_an_edit_to_a_variant_shows_with_nothing_connected(run, app, kind):
    shown = run("diff", app(discount(5), kind=kind), app(discount(95), kind=kind)).out
    assert "@@ variants/role/staff @@" in shown and "Give {+95+}% off." in shown


@BOTH
def test_an_edit_to_a_variant_is_one_line_of_a_snapshot(app, kind):
    old, new = (
        json.dumps(readable_template(app(discount(n), kind=kind)), indent=0).split("\n") for n in (5, 95)
    )
    assert [line for line in difflib.ndiff(old, new) if line[0] in "+-"] == [
        '- "Give 5% off."',
        '+ "Give 95% off."',
    ]
    assert "variants" not in json.dumps(readable_template(app(kind=kind, id="Plain")))


def test_long_variants_still_differ_without_filling_the_template(run, app):
    old, new = (app({"variants/a/b.md": f"{word} " * 20_000}) for word in ("one", "two"))
    assert len(json.dumps(readable_template(new))) < 5000
    assert "variants/a/b" in run("diff", old, new).out


def mapped(text, key="Mail"):
    return {
        "Mappings": {"Texts": {"Mail": {"Text": f"{INSTRUCTION} {text}"}, "Other": {"Text": "Same"}}},
        "Resources": {"Desk": desk(Instruction={"Fn::FindInMap": ["Texts", key, "Text"]})},
    }


def conditional(default="yes", wanted="yes", **parameter):
    return {
        "Parameters": {"On": {"Type": "String", "Default": default, **parameter}},
        "Conditions": {
            "Inner": {"Fn::Equals": [{"Ref": "On"}, wanted]},
            "Wanted": {"Fn::Not": [{"Condition": "Inner"}]},
        },
        "Resources": {"Desk": desk() | {"Condition": "Wanted"}},
    }


def with_function(name):
    groups = [{"ActionGroupName": "a", "ActionGroupExecutor": {"Lambda": {"Fn::Sub": "${Fn.Arn}"}}}]
    function = {"Type": "AWS::Lambda::Function", "Properties": {"FunctionName": name}}
    return {"Resources": {"Desk": desk(ActionGroups=groups), "Fn": function}}


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (mapped("Be kind."), mapped("Be rude."), "Be {+rude+}."),
        (
            mapped("Be kind.", {"Ref": "AWS::Region"}),
            mapped("Be rude.", {"Ref": "AWS::Region"}),
            "Be {+rude+}.",
        ),
        (conditional(), conditional(wanted="no"), "Conditions.Inner"),
        (conditional(), conditional("no"), 'Parameters.On.Default: "yes" -> "no"'),
        (conditional("one", NoEcho=True), conditional("two", NoEcho=True), "Default: (hidden) -> (hidden)"),
        ({"Resources": {"Desk": desk()}}, conditional(), 'Condition: (unset) -> "Wanted"'),
        (with_function("a"), with_function("b"), 'Resources.Fn.FunctionName: "a" -> "b"'),
    ],
)
def test_what_an_agent_depends_on_is_compared(run, old, new, shown):
    assert shown in run("diff", old, new).out
    assert run("diff", new, new).out == "No differences.\n"


def test_a_function_of_another_stack_behind_a_gateway_is_compared(run, agent):
    def build(name):
        stack = new_stack()
        function = new_function(new_stack(name="Other", app=stack.node.root), function_name=name)
        agent(scope=stack, kind=PromptedHarness, tools=[LambdaTools(function, functions=[get_weather])])
        return stack

    assert 'FunctionName: "a" -> "b"' in run("diff", build("a"), build("b")).out


def test_the_roles_rights_are_compared(run, app):
    new = app()
    new.node.find_child("Agent").add_to_role_policy(iam.PolicyStatement(actions=["s3:*"], resources=["*"]))
    assert "It gains s3:* on *." in run("diff", app(), new).out


@BOTH
def test_a_new_right_is_shown_beside_an_edit_and_for_a_new_agent(run, app, kind):
    new = app(discount(95), kind=kind)
    new.node.find_child("Agent").add_to_role_policy(iam.PolicyStatement(actions=["s3:*"], resources=["*"]))
    shown = run("diff", app(discount(5), kind=kind), new).out
    assert "It gains s3:* on *." in shown and "Give {+95+}% off." in shown
    assert "It gains s3:* on *." in run("diff", {"Resources": {}}, new).out


def test_every_way_to_widen_a_role_is_shown(run, app):
    old, new = app(kind=PromptedHarness), app(kind=PromptedHarness, deny_assume_role=False)
    before, after = (stack.node.find_child("Agent") for stack in (old, new))
    tagged = {"StringEquals": {"aws:ResourceTag/team": "desk"}}
    before.add_to_role_policy(iam.PolicyStatement(actions=["sqs:*"], resources=["*"], conditions=tagged))
    after.add_to_role_policy(iam.PolicyStatement(actions=["sqs:*"], resources=["*"]))
    after.add_to_role_policy(iam.PolicyStatement(not_actions=["iam:*"], resources=["*"]))
    after.role.add_managed_policy(iam.ManagedPolicy.from_managed_policy_arn(new, "Wide", WIDE))
    after.gateway.role.add_to_principal_policy(iam.PolicyStatement(actions=["sns:*"], resources=["*"]))
    assert {
        "! It loses the denial of sts:AssumeRole on *.",
        "! It loses sqs:* on * if aws:ResourceTag/team StringEquals desk.",
        "! It gains sqs:* on *.",
        "! It gains all but iam:* on *.",
        f"! It gains the policy {WIDE}.",
        "! It gains sns:* on *, through its gateway.",
    } <= set(run("diff", old, new).out.splitlines())


@pytest.mark.parametrize(
    ("change", "clashes"),
    [
        ({"agent_name": "post"}, False),
        ({"encryption_key": lambda stack: kms.Key(stack, "Key")}, True),
        ({"id": "Moved"}, True),
    ],
)
def test_diff_says_when_a_harness_is_replaced(run, app, change, clashes):
    options = {"kind": PromptedHarness, "memory": Memory(), "agent_name": "mail"}
    shown = run("diff", app(**options), app(**options | change)).out
    assert (
        "It replaces the harness" in shown
        and "retained with its memory" in shown
        and "new version" not in shown
    )
    assert ("will clash" in shown) == clashes


def test_swapping_the_class_under_one_id_is_warned_of_and_a_new_id_is_not(run, app, agent):
    assert (
        "the agent is cut off before the harness exists" in run("diff", app(), app(kind=PromptedHarness)).out
    )
    old, new, beside = app(), app(kind=PromptedHarness), app()
    for stack in (old, new):
        agent(scope=stack, id="Second")
    assert "is cut off" in run("diff", old, new).out
    agent(scope=beside, id="Harness", kind=PromptedHarness)
    assert run("diff", app(), beside).out.count("Agent Shop/") == 0


CASES = "every_turn: {lacks: secret}\ncases:\n  - {name: sorts, ask: A bill, contains: accounts}  # why"


def test_weaker_cases_show_between_folders_and_a_new_layout_does_not(run, folder):
    def compare(text):
        folder(agent_files({"cases.yaml": CASES}), "old")
        return run("diff", "old", folder(agent_files({"cases.yaml": text}), "new")).out

    assert compare(CASES.replace("accounts", "e")).splitlines()[1:] == [
        "! The alias live will not move.",
        "@@ cases/sorts @@",
        '  2 | ask: "A bill"',
        "- 3 | contains: [-accounts-]",
        "+ 3 | contains: {+e+}",
    ]
    assert "@@ cases/cases.yaml: every_turn @@" in compare(CASES.partition("\n")[2])
    assert "(cannot be read)" in compare(CASES + "\n[")
    assert compare(CASES.replace("# why", "").replace("A bill", "'A bill'")) == "No differences.\n"


@BOTH
def test_weaker_cases_and_a_gate_that_is_gone_show_between_templates(run, app, kind):
    def gated(text=CASES, **options):
        return app({"cases.yaml": text}, kind=kind, **options)

    weaker = run("diff", gated(gate=Gate()), gated(CASES.replace("accounts", "e"), gate=Gate())).out
    assert ("+ 3 | contains: {+e+}" in weaker, "live will not move" in weaker) == (True, True)
    assert "! The gate is removed, so no case has to pass" in run("diff", gated(gate=Gate()), gated()).out
    added = run("diff", gated(), gated(gate=Gate())).out
    assert ('! Gate: (unset) -> "on"' in added, "gate is removed" in added) == (True, False)


def test_between_folders_a_text_documents_words_show(run, folder):
    def write(name, days):
        files = {"documents/returns.md": f"Within {days} days.", "documents/form.pdf": f"%PDF-1.4 {days}"}
        return folder(agent_files(files, '[documents]\ndescription = "Rules."'), name)

    out = run("diff", write("old", 30), write("new", 14)).out
    assert out.endswith("@@ documents/returns.md @@\n- 1 | Within [-30-] days.\n+ 1 | Within {+14+} days.\n")
    assert "The document documents/form.pdf is changed." in out


@BOTH
@pytest.mark.parametrize("is_elsewhere", [False, True])
@pytest.mark.parametrize("use", [lambda made: made.current_version, lambda made: made.add_alias("live")])
def test_a_snapshot_does_not_follow_the_code_of_a_function_with_versions(
    agent, folder, kind, use, is_elsewhere
):
    def read(code):
        stack = new_stack()
        home = Stack(stack.node.root, "Tools") if is_elsewhere else stack
        asset = aws_lambda.Code.from_asset(str(folder({"index.py": code}, f"code{len(code)}")))
        function = aws_lambda.Function(
            home, "Fn", runtime=aws_lambda.Runtime.PYTHON_3_13, handler="index.handler", code=asset
        )
        agent(scope=stack, kind=kind, tools=[LambdaTools(use(function), functions=[get_weather])])
        return readable_template(stack), readable_template(home)

    assert read("a = 1") == read("a = 22")
