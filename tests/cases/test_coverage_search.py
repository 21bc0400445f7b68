"""Which trials --coverage makes, and what it concludes, with a function in place of the cases."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompted_agent.local.coverage._search import Candidate, Search


def search(cases, decide, total, at_once=lambda function, items: list(map(function, items))):
    """Each sentence's outcome, and the trials."""
    trials = []

    def run(trial):
        trials.append(trial)
        assert set(trial.left_out) <= set(cases[trial.case].sent)
        return decide(trial)

    found = Search(cases, run, at_once)
    most = found.count_most_conversations()
    found.run()
    assert len(set(trials)) == len(trials) <= most
    return [found.judge(each) for each in range(total)], trials


def needing(needs):
    return lambda trial: "failed" if set(trial.left_out) & set(needs[trial.case]) else "passed"


numbers = st.lists(st.integers(0, 11), unique=True)
suites = st.lists(st.tuples(numbers, numbers), max_size=5)


def make(suite):
    """The first case that is sent a sentence is its likeliest, if the sentence's number is even."""
    firsts = {each: number for number, (sent, _) in reversed(list(enumerate(suite))) for each in sent}
    return [
        Candidate(sent, [each for each in sent if firsts[each] == number and each % 2 == 0])
        for number, (sent, _) in enumerate(suite)
    ]


@given(suites)
def test_exactly_the_sentences_that_a_case_is_sent_and_needs_are_guarded(suite):
    needs = [set(sent) & set(needed) for sent, needed in suite]
    outcomes, _ = search(make(suite), needing(needs), 12)
    for sentence, (status, case) in enumerate(outcomes):
        is_needed = any(sentence in each for each in needs)
        assert status == ("guarded" if is_needed else "unnoticed")
        assert sentence in needs[case] if is_needed else case is None


@given(
    suites, st.integers(), st.sampled_from([(1, 1, 1), (1, 9, 0), (1, 0, 9), (3, 3, 0), (9, 1, 1), (0, 1, 0)])
)
def test_whatever_the_verdicts_each_conclusion_rests_on_trials_and_threads_change_none(suite, seed, weights):
    def decide(trial):
        return random.Random(f"{seed}{trial}").choices(["passed", "failed", "error"], weights)[0]

    cases = make(suite)
    outcomes, trials = search(cases, decide, 12)
    backwards = search(
        make(suite), decide, 12, lambda function, items: list(map(function, items[::-1]))[::-1]
    )
    assert (outcomes, set(trials)) == (backwards[0], set(backwards[1]))
    for sentence, (status, guard) in enumerate(outcomes):
        without = [each for each in trials if sentence in each.left_out]
        if status == "guarded":
            alone = [decide(each) for each in without if each[:2] == (guard, (sentence,))]
            assert (set(alone), len(alone) > 1) == ({"failed"}, True)
            assert any(
                decide(each) == "passed" for each in trials if each.case == guard and each not in without
            )
        elif status == "unnoticed":
            passing = {each.case for each in without if decide(each) == "passed"}
            assert passing == {number for number, case in enumerate(cases) if sentence in case.sent}


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ("FFFP", "guarded"),
        ("P", "unnoticed"),
        ("FP", "unknown"),
        ("FFP", "unknown"),
        ("FFFF", "unknown"),  # it fails with the sentence too
        ("FFFE", "unknown"),
        ("FE", "unknown"),
        ("E", "unknown"),
    ],
)
@pytest.mark.parametrize("favourites", [[], [0]])
def test_a_failure_counts_only_once_it_is_confirmed(verdicts, status, favourites):
    words = iter({"P": "passed", "F": "failed", "E": "error"}[each] for each in verdicts)
    [(found, _)], trials = search([Candidate([0], favourites)], lambda trial: next(words), 1)
    assert (found, len(trials)) == (status, len(verdicts))


def test_a_flaky_case_guards_nothing_and_does_not_hide_one_that_does():
    cases = [Candidate([0, 1, 2], is_flaky=True), Candidate([0, 1])]
    assert search(cases, needing([[0, 1], [1]]), 3)[0] == [
        ("unknown", None),
        ("guarded", 1),
        ("unknown", None),
    ]


def test_two_sentences_that_say_the_same_are_both_unnoticed():
    def decide(trial):
        return "failed" if {2, 5} <= set(trial.left_out) else "passed"

    assert {status for status, _ in search([Candidate(range(8))], decide, 8)[0]} == {"unnoticed"}


def test_a_server_that_is_down_is_not_asked_about_every_sentence():
    outcomes, trials = search([Candidate(range(50)) for _ in range(4)], lambda trial: "error", 50)
    assert (set(outcomes), len(trials)) == ({("unknown", None)}, 8)


def test_one_sentence_that_gives_no_verdict_leaves_the_others_known():
    outcomes, _ = search(
        [Candidate(range(4))], lambda trial: "error" if 1 in trial.left_out else needing([[3]])(trial), 4
    )
    assert [status for status, _ in outcomes] == ["unnoticed", "unknown", "unnoticed", "guarded"]


@pytest.mark.parametrize("seed", range(10))
def test_21_sentences_and_25_cases_take_at_most_150_conversations_even_with_no_hint(seed):
    choose = random.Random(seed)
    guarded = choose.sample(range(21), 14)
    needs = [[each] for each in choose.sample([*guarded, *choose.choices(guarded, k=11)], 25)]
    outcomes, trials = search([Candidate(range(21)) for _ in needs], needing(needs), 21)
    assert {each for each, (status, _) in enumerate(outcomes) if status == "guarded"} == set(guarded)
    assert len(needs) + len(trials) <= 150
