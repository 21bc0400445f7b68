"""Which sentences each case is sent, and which it is likeliest to need."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from prompted_agent.files import strings_in
from prompted_agent.local.coverage._search import Candidate
from prompted_agent.local.coverage._sentences import Sentence
from prompted_agent.local.documents import Index
from prompted_agent.prompts import ORCHESTRATION, STEPS
from prompted_agent.runtime import Trace
from prompted_agent.runtime.cases import PlainCase, Verdict


def list_candidates(
    passed: Sequence[tuple[PlainCase, Verdict]], sentences: Sequence[Sentence]
) -> list[Candidate]:
    """From the run with the whole prompt. A case is taken to need the sentences whose words it shares."""
    about = _drop_common_words([_describe(*each) for each in passed])
    by_case, by_sentence = Index(about), Index(each.text for each in sentences)
    sent = [set(_list_sent(verdict.traces, sentences)) for _, verdict in passed]
    favourites: list[list[int]] = [[] for _ in passed]
    for number, sentence in enumerate(sentences):
        likely = by_case.rank(sentence.text, len(passed), takes_fillers=False)
        for first in [each for each in likely if number in sent[each] and not passed[each][1].is_flaky][:1]:
            favourites[first].append(number)
    candidates = []
    for (case, verdict), text, own, favoured in zip(passed, about, sent, favourites, strict=True):
        ranked = dict.fromkeys([*by_sentence.rank(text, len(sentences), takes_fillers=False), *sorted(own)])
        in_order = [each for each in ranked if each in own]
        candidates.append(Candidate(in_order, favoured, case.attempts, verdict.is_flaky))
    return candidates


def _describe(case: PlainCase, verdict: Verdict) -> str:
    expected = [each.wanted for turn in case.turns for each in turn.expects]
    return " ".join(strings_in([case.name, expected, [turn.ask for turn in case.turns], verdict.answers[:1]]))


def _drop_common_words(texts: Sequence[str]) -> list[str]:
    """A word that most cases have points to none of them."""
    words = [re.findall(r"\w+", text.lower()) for text in texts]
    counts = Counter(word for each in words for word in set(each))
    return [" ".join(word for word in each if counts[word] <= max(len(texts) / 2, 1)) for each in words]


def _list_sent(traces: Sequence[Trace], sentences: Sequence[Sentence]) -> Iterator[int]:
    """A local run's trace has each prompt. One sentence may stand in two files, so its owner counts too."""
    steps = [step for trace in traces for step in trace]
    texts = {text for step in steps if step.kind == "prompt" for text in strings_in(json.loads(step.content))}
    texts.update(step.content for step in steps if (step.kind, step.name) == ("tool_result", "skills"))
    sent = " ".join(" ".join(texts).split())
    stages = {step.stage or ORCHESTRATION for step in steps if step.kind == "prompt"}
    variants = {pair for trace in traces for pair in trace.variants.items()}
    skills = {text for step in steps if step.name == "skills" for text in strings_in(dict(step.details))}
    for number, sentence in enumerate(sentences):
        match sentence.owner:
            case ("variants", key, value):
                is_used = (key, value) in variants
            case ("skills", path):
                is_used = PurePosixPath(path).name in skills
            case (name, *_):
                is_used = name not in STEPS or name in stages
        if is_used and sentence.words in sent:
            yield number
