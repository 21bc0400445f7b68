import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from aws_cdk import App, NestedStack, Stack, Stage
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deployed.samples import agent, alias, stack_template, step
from helpers import INSTRUCTION, NOVA, SONNET, agent_files, template
from prompted_agent import LambdaTools, PromptedAgent, PromptedHarness, ToolSpec
from prompted_agent.diffing._prose import changed_lines, find_gaps
from synthesis import FUNCTION_ARN, new_function

MOVES = "! The alias live will move to a new version."


@pytest.fixture
def diff(run, folder):
    """Compares two sound folders, each with its own files laid over it."""

    def compare(old, new, *options):
        for name, files in (("old", old), ("new", new)):
            folder(agent_files(files), name)
        return run("diff", "old", "new", *options)

    return compare


def test_layout_and_line_ends_are_no_difference(diff):
    compact = json.dumps(json.loads(template()))
    old = {"ORCHESTRATION.json": template(), "instruction.md": f"{INSTRUCTION}\r\nMore.\r\n"}
    new = {"ORCHESTRATION.json": compact, "instruction.txt": f"{INSTRUCTION}\nMore."}
    assert diff(old, new) == (0, "No differences.\n", "")


def test_reordered_keys_move_the_alias(diff):
    reordered = json.dumps(dict(reversed(json.loads(template()).items())))
    output = diff({"ORCHESTRATION.json": template()}, {"ORCHESTRATION.json": reordered})[1]
    assert output == f"Agent new: changed\n{MOVES}\n"


def test_a_variant_moves_no_alias(diff):
    status, output, _ = diff({"variants/tone/dry.md": "Be dry."}, {"variants/tone/dry.md": "Be wry."})
    assert status == 1
    assert "live will not move.\n" in output
    assert output.endswith("@@ variants/tone/dry @@\n- 1 | Be [-dry-].\n+ 1 | Be {+wry+}.\n")


@pytest.mark.parametrize(
    ("target", "title"), [("agent", "ORCHESTRATION system"), ("harness", "system prompt")]
)
def test_parts_are_built_with_the_options(diff, target, title):
    old, new = ({"ORCHESTRATION/suffix.md.j2": f"Sign {word} {{{{ who }}}}."} for word in ("as", "for"))
    output = diff(old, new, "--var", "who=the desk", "--model", NOVA, "--target", target)[1]
    assert f"@@ {title} @@" in output
    assert "| Sign {+for+} the desk.\n" in output


def test_parents_are_compared_folder_by_folder(run, folder):
    for side, word, names in (("old", "brief", ("same", "gone")), ("new", "kind", ("same", "fresh"))):
        folder({"ORCHESTRATION/suffix.md": f"Be {word}."}, f"{side}/base")
        folder(agent_files(settings='extends = "../base"'), f"{side}/team/../child")
        for name in names:
            folder(agent_files(), f"{side}/team/{name}")
    titles = re.findall("^Agent .*", run("diff", "old", "new")[1], re.M)
    assert titles == ["Agent team/gone: removed", "Agent child: changed", "Agent team/fresh: added"]
    assert run("diff", "old", "new", "--agent", "team/same")[0] == 0
    Path("nothing").mkdir()
    assert run("diff", "nothing", "new")[1].count(": added") == 3


def test_what_cannot_be_compared_exits_with_2(run, diff, save, folder):
    status, output, errors = diff({}, {"ORCHESTRATION.json": '{"system": }'})
    assert (status, output, "ORCHESTRATION.json:1:12" in errors) == (2, "", True)
    folder({"notes.csv": ""}, "other")
    two = save({"Resources": {"Desk": agent(), "Door": agent()}}, "two.json")
    none = save({"Resources": {}}, "none.json")
    calls = {
        ("old", "missing"): "does not exist",
        ("old", "other"): "holds no prompt folder",
        ("old", two): "Choose with --agent",
        (none, none): "Neither side has an agent",
        (two, two, "--model", NOVA): "are for prompt folders",
        (two, save({"agent": {}})): "not a CloudFormation template",
    }
    for arguments, expected in calls.items():
        status, output, errors = run("diff", *arguments)
        assert (status, output) == (2, "") and expected in errors


@pytest.fixture
def synth(folder, tmp_path):
    """An app with an agent in a stack, a nested stack and a stage, and a harness."""

    def build(name, word):
        files = {"instruction.md": f"{INSTRUCTION} Be {word}.", "variants/tone/dry.md": f"Stay {word}."}
        edited = folder(agent_files(files, "strategy = 'direct'\ninference.top_k = 9"), f"{name}-prompts")
        same = folder(agent_files(), "same")
        app = App(outdir=str(tmp_path / name))
        shop = Stack(app, "Shop")
        PromptedAgent(shop, "Same", prompts=same)
        deep = PromptedAgent(NestedStack(shop, "Back"), "Deep", prompts=edited)
        deep.add_alias("stable", version=2)
        deep.keep_access(model=SONNET)
        staged = Stack(Stage(app, "Prod"), "Shop")
        PromptedAgent(staged, "Staged", prompts=edited, agent_name="staged").connect(new_function(staged))
        tools = LambdaTools(FUNCTION_ARN, functions=[ToolSpec("look", f"Look, {word}.")], name="eyes")
        PromptedHarness(Stack(app, "Lab"), "Runner", prompts=edited, tools=[tools], agent_name="runner")
        app.synth()

    return build


def test_diff_compares_cdk_out_directories(run, synth):
    synth("before", "brief")
    synth("cdk.out", "kind")
    assert run("diff", "before", "before")[0] == 0
    status, output, _ = run("diff", "before", "cdk.out")
    blocks = {re.match(r"\w+ [\w/]+?(?=[0-9A-F]{8}:)", block)[0]: block for block in output.split("\n\n")}
    nested, staged = blocks.pop("Agent Shop/Back/Deep"), blocks.pop("Agent Prod/Shop/Staged")
    function, harness = blocks.pop("Function Prod/Shop/Fn"), blocks.pop("Harness Lab/RunnerHarness")
    assert (status, blocks) == (1, {})
    assert all(MOVES in block for block in (nested, staged))
    assert "Be {+kind+}." in harness + nested + staged
    assert "The same change as in" in nested + staged
    assert "stable stays pinned to version 2" in nested
    assert output.count("Stay {+kind+}.") == 1 and "variants/tone/dry" in function
    assert "The endpoint live will move" in harness and '"Look, brief." -> "Look, kind."' in harness
    assert "```diff\n" + MOVES in run("diff", "before", "cdk.out", "--format", "markdown")[1]

    # A template by itself finds its agent in a cdk.out, and a folder agrees with what it deploys.
    lab = run("diff", "before/Lab.template.json", "cdk.out", "--agent", "runner")[1]
    assert lab.splitlines()[:3] == harness.splitlines()[:3] and "Stay {+kind+}." in lab
    for name in ("staged", "runner"):
        assert run("diff", "before-prompts", "before", "--agent", name)[:2] == (0, "No differences.\n")
        output = run("diff", "before", "cdk.out-prompts", "--agent", name)[1]
        assert "Be {+kind+}." in output and "move" not in output


def test_a_folder_without_a_model_takes_the_templates(run, folder, save):
    folder(agent_files(model=None))
    source = save(stack_template(Instruction=INSTRUCTION + "\n", Description="Only in code."))
    assert run("diff", "agent", source)[0] == 0
    assert f'model: "{NOVA}" -> "{SONNET}"' in run("diff", "agent", source, "--model", NOVA)[1]


PINNED = {"RoutingConfiguration": [{"AgentVersion": "2"}]}
GUARDED = {"Description": {"Fn::Join": ["", ["guardrail ", {"Fn::GetAtt": ["Guard", "Version"]}]]}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, {}, "will not move, so its callers will not get this change."),
        ({"Description": "1"}, {"Description": "2"}, "will move to a new version."),
        (PINNED, {}, "will move to a new version."),
        ({}, PINNED, "will move to version 2."),
        (GUARDED, GUARDED, "will not move, unless ${Guard.Version} changes."),
    ],
)
def test_whether_a_hand_written_alias_moves(run, save, old, new, expected):
    before = save({"Resources": {"Desk": agent(), "Prod": alias("prod", **old)}}, "old.json")
    after = save({"Resources": {"Desk": agent(FoundationModel=NOVA), "Prod": alias("prod", **new)}})
    assert f"! The alias prod {expected}\n" in run("diff", before, after)[1]


def test_a_new_logical_id_is_a_replacement(run, save):
    output = run("diff", save(stack_template(), "old.json"), save({"Resources": {"Door": agent()}}))[1]
    assert output.splitlines() == [
        "Agent Door: changed",
        "! It replaces the agent Desk, so callers get new ids.",
        "! The new agent is made first, so the name desk will clash. Change agent_name too.",
    ]


def test_spelling_is_no_difference_between_templates(run, save):
    groups = [{"ActionGroupName": name, "Description": name} for name in "ab"]
    name = {"Fn::Join": ["-", ["desk", {"Ref": "AWS::Region"}]]}
    old = stack_template(AgentName=name, IdleSessionTTLInSeconds=900, AutoPrepare=True, ActionGroups=groups)
    new = f"""
    Parameters: {{Model: {{Type: String, Default: {SONNET}}}}}
    Resources:
      Desk:
        Type: AWS::Bedrock::Agent
        Properties:
          AgentName: !Sub desk-${{AWS::Region}}
          FoundationModel: !Ref Model
          Instruction: {INSTRUCTION}
          IdleSessionTTLInSeconds: "900"
          AutoPrepare: "True"
          ActionGroups: {json.dumps(groups[::-1])}
    """
    assert run("diff", save(old), save(new, "new.yaml"))[:2] == (0, "No differences.\n")


def leaves(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item) if isinstance(item, dict | list) else [(value, key)]


def test_a_change_to_any_property_shows(run, save):
    from deployed.test_import import EVERYTHING

    source = json.loads(json.dumps({"Resources": {"Desk": agent(**EVERYTHING)}}))
    old = save(source, "old.json")
    for parent, key in leaves(source["Resources"]["Desk"]["Properties"]):
        kept, parent[key] = parent[key], "novel"
        assert "novel" in run("diff", old, save(source))[1], key
        parent[key] = kept


HOSTILE = "```\n````\n</details><img src=x> @team #1 [a](b)\n::error::x\n\x1b[2J\r\u202e ~~~"


def test_text_stays_text(run, save):
    def source(text):
        properties = {"Instruction": INSTRUCTION + text, "Description": text[:20], text: text}
        return {"Resources": {HOSTILE: agent(**properties), "Prod": alias(text, of=HOSTILE)}}

    sides = save(source("plain"), "old.json"), save(source(HOSTILE))
    text = run("diff", *sides)[1]
    assert not re.search("[\x1b\r\u202e]|^ *(::|```)", text, re.M) and "\\x1b[2J" in text
    tokens = MarkdownIt().parse(run("diff", *sides, "--format", "markdown")[1])
    assert [token.type for token in tokens] == ["heading_open", "inline", "heading_close", "fence"]
    assert [child.content for child in tokens[1].children if child.type != "code_inline"] == [
        "Agent ",
        ": changed",
    ]
    assert "<img src=x> @team" in tokens[3].content


def test_a_comment_stays_within_githubs_limit(run, save):
    def source(letter):
        return {
            "Resources": {f"Desk{n}": agent(Instruction=f"{letter * (70 + n)}\n" * 140) for n in range(60)}
        }

    output = run("diff", save(source("a"), "old.json"), save(source("b")), "--format", "markdown")[1]
    assert len(output) < 65_536
    assert "**Cut short.**" in output and output.endswith("shows them.\n")


def test_an_invisible_change_is_spelt_out(diff):
    output = diff({"instruction.md": "Be very kind."}, {"instruction.md": "Be very\u00a0kind.\u200b"})[1]
    assert output.endswith("+ 1 | Be very{+\\xa0+}kind.{+\\u200b+}\n")


@pytest.mark.parametrize("alphabet", ["あいうえおかきくけこ", ["a ", "b "], ["a\n", "b\n"]])
def test_scattered_edits_to_the_longest_template_are_each_marked(run, save, alphabet):
    words = random.Random(1).choices(alphabet, k=100_000 // len(alphabet[0]))
    edited = [f"猫{word[1:]}" if index % 1000 == 500 else word for index, word in enumerate(words)]
    old, new = (stack_template(step("ORCHESTRATION", "".join(each))) for each in (words, edited))
    output = run("diff", save(old, "old.json"), save(new))[1]
    assert output.count("猫") == len(words) // 1000
    assert len(output) < 30_000


sequences = st.lists(st.sampled_from("abc"), max_size=12)


@given(sequences, sequences, st.sampled_from([1, 90]))
def test_the_differences_turn_one_sequence_into_the_other(old, new, repeats):
    old, new = ([item + str(turn % 7) for turn in range(repeats) for item in side] for side in (old, new))
    patched = list(old)
    for removed, added in reversed(find_gaps(old, new)):
        patched[removed.start : removed.stop] = new[added.start : added.stop]
    assert patched == new


@given(*[st.text("ab \n許", max_size=30)] * 2)
def test_each_line_shown_is_the_line_of_that_number(old, new):
    lines = changed_lines(old, new)
    assert bool(lines) == (old != new)
    for line in lines:
        assert (
            "".join(text for text, _ in line.spans)
            == (old if line.sign == "-" else new).split("\n")[line.number - 1]
        )


def test_neither_diff_nor_import_starts_the_cdk(run, save):
    code = """if True:
        import sys
        from prompted_agent.cli import main
        statuses = main(["import", "source.json", "prompts"]), main(["diff", "prompts", "source.json"])
        assert statuses == (0, 0) and not {"aws_cdk", "jsii", "boto3"} & sys.modules.keys()
    """
    save(stack_template())
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_folder_with_a_liftable_error_can_be_compared_with_its_mended_self(run, folder):
    base = folder(agent_files({"ORCHESTRATION.json": template()}), "base")
    old = folder({"agent.toml": f'extends = "{base}"', "ORCHESTRATION/suffix.md": "Sign it."}, "old")
    status, out, _ = run("diff", old, base)
    assert (status, "Sign" in out) == (1, True)
