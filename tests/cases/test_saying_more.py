"""`history`, `every_turn`, `any_of` and lists in a case file, and the options that look closer at a case."""

import io
import json
import re

import pytest

from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from runtime_support import Harness, chat_completion

START = "cases:\n  - name: n\n"
ASK = f"{START}    ask: Hi\n"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (f"every_turn:\n  lakcs: x\n{ASK}", 2, "Did you mean lacks?"),
        (f"every_turn:\n  approve: true\n{ASK}", 2, "approve is not a key here"),
        (f"every_turn:\n  - lacks: x\n{ASK}", 1, "Give keys with values"),
        (f"every_turn:\n{ASK}", 1, "every_turn is null"),
        (f"every_turn: {{x-a: 1}}\n{ASK}", 1, "expects nothing"),
        (f"every_turn:\n  lacks: x\n  matches: '.*'\n{ASK}", 3, "matches every answer"),
        (f"every_trun:\n  lacks: x\n{ASK}    lacks: y", 1, "Did you mean every_turn?"),
        (f"{ASK}    any_of: [30 days, thirty days]", 4, "as in - contains: one"),
        (f"{ASK}    any_of:\n      contains: a\n      equals: b", 4, "Start each set with a dash"),
        (f"{ASK}    any_of: []", 4, "not a list of sets"),
        (f"{ASK}    any_of:\n      - contains: a\n      - {{}}", 6, "Give keys with values"),
        (f"{ASK}    any_of:\n      - contains: a\n      - containz: b", 6, "Did you mean contains?"),
        (f"{ASK}    any_of:\n      - contains: a\n      - matches: 'x*'", 6, "cannot fail"),
        (
            f"{ASK}    any_of:\n      - contains: a\n      - any_of: [{{lacks: b}}, {{lacks: c}}]",
            6,
            "inside another",
        ),
        (f"{ASK}    any_of:\n      - contains: [a, b]", 4, "warning[case-invalid] any_of has one set"),
        (f"{ASK}    judge:\n      - It is kind.\n      - Tone: polite", 6, "is not text"),
        (f"{ASK}    judge: []", 4, "judge is empty"),
        (f"{ASK}    judge: [It is kind, and short.]", 4, "so and short. is an item by itself"),
        (f"{START}    lacks: x\n    ask: [Hello, how are you]", 4, "a comma ends an item"),
        (f"{START}    lacks: x\n    ask: []", 4, "ask is empty"),
        (f"{START}    lacks: x\n    ask:\n      - Hi\n      -", 6, "is empty"),
        (f"{START}    turns:\n      - lacks: x\n        ask: [A, B]", 5, "cannot be in turns"),
        (f"{ASK}    lacks: x\n    history:\n      - ask: A", 6, "has no answer"),
        (f"{ASK}    lacks: x\n    history:\n      - ask: A\n        anwser: B", 7, "Did you mean answer?"),
        (f"{ASK}    lacks: x\n    history:\n      - ask: A\n        answer: ''", 7, "answer is empty"),
        (f"{ASK}    lacks: x\n    history:\n      - {{ask: A, answer: B, contains: B}}", 6, "is not asked"),
        (f"{ASK}    lacks: x\n    history: [A]", 5, "Give keys with values"),
        (f"{ASK}    history: [{{ask: A, answer: B}}]", 2, "expects nothing"),
    ],
)
def test_a_mistake_is_named_once_with_its_line(write, capsys, text, line, said):
    write(files={"cases.yaml": text})
    assert main(["check", "--strict", "agent"]) == 1
    out = capsys.readouterr().out
    assert (re.findall(r"cases.yaml:(\d+)", out), said in out) == ([str(line)], True)


def test_a_list_of_questions_makes_a_case_for_each_and_every_turn_keeps_to_its_file(write, capsys):
    text = "every_turn: {lacks: x}\ncases:\n- {name: greets, ask: [Hello, Good morning]}\n- ask: [Yes, 1.10]"
    path = write(
        files={"cases.yaml": text, "cases/more.yaml": f"{ASK}    judge: [It is kind., It is short.]"}
    )
    read = {each.name: each._case.turns[0] for each in load_cases(path)}
    assert {name: (turn.ask, [each.kind for each in turn.expects]) for name, turn in read.items()} == {
        "n": ("Hi", ["judge", "judge"]),
        "greets [1]": ("Hello", ["lacks"]),
        "greets [2]": ("Good morning", ["lacks"]),
        "Yes": ("Yes", ["lacks"]),
        "1.10": ("1.10", ["lacks"]),
    }
    assert main(["check", "--strict", "agent"]) == 0


@pytest.fixture
def run(server, capsys):
    def run(*arguments, status=1):
        assert main(["test", "agent", "--base-url", server.url, "--jobs", "1", *arguments]) == status
        return capsys.readouterr().out

    return run


def test_a_failing_any_of_says_why_each_set_failed(write, server, run):
    sets = "    any_of:\n    - judge: It is kind.\n    - contains: No\n      lacks: never\n    - equals: Yes"
    write(files={"cases.yaml": ASK + sets})
    server.queue(chat_completion("No, never"), chat_completion('{"reason": "Curt.", "verdict": "fail"}'))
    assert run().splitlines()[:5] == [
        "agent/cases.yaml:4: failed: n",
        "  Expected one of these:",
        '  - line 5: that the judge agrees with "It is kind.", but it said "Curt.";',
        '  - line 7: an answer without "never";',
        '  - line 8: the answer "Yes".',
    ]


def test_a_failure_is_at_the_line_of_its_own_sentence_or_of_every_turn(write, server, run):
    text = f"every_turn:\n  lacks: x\n{ASK}    judge:\n      - One.\n      - Two.\n  - ask: Ho"
    write(files={"cases.yaml": text})
    rulings = (json.dumps({"reason": "So.", "verdict": each}) for each in ("pass", "fail"))
    server.queue(*map(chat_completion, ("A", *rulings, "x")))
    assert re.findall(r"cases.yaml:(\d+): failed", run()) == ["8", "2"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [("guardrail_intervened", "passed"), ("end_turn", "passed"), ("max_tokens", "failed"), ("odd", "error")],
)
def test_one_sets_stop_reason_excuses_no_other_set_from_a_whole_answer(write, server, test, ending, status):
    write({"any_of": [{"stop_reason": "guardrail_intervened"}, {"contains": "sorry"}]})
    server.queue(Harness.begins("Sorry") + Harness.ends(ending))
    assert test("--on", Harness.arn)[0][0] == status


@pytest.mark.parametrize(
    ("expects", "said"),
    [
        ({"any_of": [{"calls": []}, {"contains": "a"}]}, "cannot fail"),
        ({"any_of": [{"never_calls": "refnud"}, {"contains": "a"}]}, "no such tool"),
    ],
)
def test_a_set_that_cannot_fail_gives_no_verdict(write, server, test, expects, said):
    write(expects)
    [(status, message)] = test("--base-url", server.url)
    assert (status, said in message, server.requests) == ("error", True, [])


def test_attempts_finds_a_flaky_case_and_keeps_the_share_that_must_pass(write, server, run):
    write({"equals": "A"}, {"equals": "A", "attempts": 2, "passes": 1}, {"equals": "A", "attempts": 9})
    server.queue(*map(chat_completion, "AAB" + "ABA" + "AAA"))
    out = run("--attempts", "3")
    assert re.findall(r": (\w+: case \d)|(\d of .*)", out) == [
        ("failed: case 0", ""),
        ("", "2 of 3 attempts passed, and 3 must."),
        ("passed: case 1", ""),
        ("", "2 of 3 attempts passed, and 2 must."),
    ]
    assert "2 passed, 1 failed, 0 with no verdict. 2 flaky." in out
    assert [run("--attempts", each, status=2) for each in ("0", "101")] == ["", ""]


@pytest.mark.parametrize("format", ["text", "markdown", "junit", "json"])
def test_trace_shows_the_steps_of_the_attempt_that_failed(write, server, run, format):
    write({"ask": "Fine?", "equals": "A"}, {"equals": "A", "attempts": 2}, tools=["shop.py"])
    replies = (
        *map(chat_completion, "AA"),
        chat_completion(None, ("find", {"order": 7})),
        chat_completion("B"),
    )
    server.queue(*replies, *replies)
    plain, traced = run("--format", format), run("--format", format, "--trace")
    step = '"content": "real"' if format == "json" else "tool result  find\n    | real"
    assert (plain.count(step), traced.count(step), "Fine?" in traced) == (0, 1, False)


def test_chat_shows_the_steps_of_each_turn(write, server, capsys, monkeypatch):
    write()
    server.queue(
        chat_completion(None, ("find", {"order": 7})), chat_completion("Here"), chat_completion("Bye")
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("Where?\nThanks\n"))
    assert main(["chat", "agent", "--base-url", server.url, "--tools", "shop.py", "--trace"]) == 0
    shown = re.findall(r"(Question|Answer|tool result  find)\n    \| (.*)", capsys.readouterr().out)
    assert [text for _, text in shown] == ["Where?", "real", "Here", "Thanks", "Bye"]
