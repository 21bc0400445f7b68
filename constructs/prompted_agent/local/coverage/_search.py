"""Chooses which sentences to leave out for which case. It does no I/O.

Each choice depends on earlier verdicts alone, and never on which thread was first, so that a replay asks for
just the trials that were recorded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Outcome = Literal["guarded", "unnoticed", "unknown"]
# Chance is ruled out by this many failures without a sentence, and then a pass with it.
_FAILURES = 3
# A group can fail although none of its sentences does. A case that shows this so often gets no more groups.
_MOST_DEAD_ENDS = 2


@dataclass
class Candidate:
    """A case, and what is known of it. Sentences go by their numbers."""

    sent: Sequence[int]  # the likeliest first
    favourites: Sequence[int] = ()  # for which no other case is likelier
    attempts: int = 1
    is_flaky: bool = False
    cleared: set[int] = field(default_factory=set)  # it passed without them
    doubted: set[int] = field(default_factory=set)  # it gave no verdict to trust without them


class Trial(NamedTuple):
    case: int
    left_out: tuple[int, ...]
    purpose: str  # tells apart the trials that repeat one another


class Search:
    def __init__(
        self,
        cases: Sequence[Candidate],
        run: Callable[[Trial], str],
        at_once: Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]],
    ) -> None:
        """`run` gives a case's status. `at_once` is a `map` that may use threads."""
        self._cases, self._run, self._at_once = cases, run, at_once
        self._guards: dict[int, int] = {}  # the case that notices each sentence

    def count_most_conversations(self) -> int:
        """One run settles a sentence for a case. Any further runs narrow a failure down, and confirm it."""

        def count_for_one_failure(case: Candidate) -> int:
            return (len(case.sent).bit_length() + _FAILURES + 2) * case.attempts

        cases = [case for case in self._cases if case.sent]
        settling = sum(len(case.sent) * case.attempts for case in cases)
        in_vain = sum(count_for_one_failure(case) * min(len(case.sent), _MOST_DEAD_ENDS) for case in cases)
        sentences = {each for case in cases for each in case.sent}
        return settling + in_vain + len(sentences) * max(map(count_for_one_failure, cases), default=0)

    def judge(self, sentence: int) -> tuple[Outcome, int | None]:
        """What is known so far, and the case that guards it."""
        if (guard := self._guards.get(sentence)) is not None:
            return ("unknown", None) if self._cases[guard].is_flaky else ("guarded", guard)
        is_cleared = all(sentence in case.cleared for case in self._cases if sentence in case.sent)
        return "unnoticed" if is_cleared else "unknown", None

    def run(self) -> None:
        pairs = [(number, each) for number, case in enumerate(self._cases) for each in case.favourites]
        self._at_once(lambda pair: self._try_alone(pair[0], pair[1], [], is_after_group=False), pairs)
        # Cases that fail at once often miss the same sentence, so more run together only while all pass.
        waiting, size = list(range(len(self._cases))), 1
        while waiting:
            groups = [(number, self._list_open(number)) for number in waiting[:size]]
            waiting = waiting[size:]
            statuses = self._at_once(lambda each: self._try(each[0], each[1], "first"), groups)
            for (number, group), status in zip(groups, statuses, strict=True):
                self._settle(number, status if group == self._list_open(number) else None)
            size = size * 2 if set(statuses) == {"passed"} else 1

    def _list_open(self, number: int) -> list[int]:
        case = self._cases[number]
        return [
            each
            for each in case.sent
            if not (each in self._guards or each in case.cleared or each in case.doubted)
        ]

    def _try(self, number: int, group: Sequence[int], purpose: str) -> str:
        """A pass clears the whole group."""
        status = self._run(Trial(number, tuple(sorted(group)), purpose)) if group else "passed"
        if status == "passed":
            self._cases[number].cleared.update(group)
        return status

    def _settle(self, number: int, status: str | None) -> None:
        """Until no sentence is open for the case. `status` is its verdict without those, if that is known."""
        case, dead_ends, found = self._cases[number], 0, 0
        while group := self._list_open(number):
            if dead_ends == _MOST_DEAD_ENDS and len(group) > 1 and not case.is_flaky:
                group, status = group[:1], None
            status = status or self._try(number, group, "rest")
            if status == "passed":
                status = None
                continue
            if case.is_flaky or (
                status == "error" and len(group) > 1 and not self._passes(number, f"after {group}")
            ):
                case.doubted.update(group)
                return
            # A case that needs many sentences is likely to need the next few too.
            sentence, alone = self._narrow(number, group, status, 1 + found // 2)
            rest = [each for each in self._list_open(number) if each != sentence]
            status = self._try_alone(number, sentence, alone, is_after_group=len(group) > 1, rest=rest)
            found += sentence in self._guards
            dead_ends = min(dead_ends + (sentence not in self._guards), _MOST_DEAD_ENDS)

    def _narrow(self, number: int, group: list[int], status: str, shift: int) -> tuple[int, list[str]]:
        """The sentence that the group's failure points to, with its own verdict if it was tried alone."""
        known = [status]
        while len(group) > 1:
            part = group[: max(len(group) >> shift, 1)]
            if (status := self._try(number, part, "part")) == "passed":
                group, known = group[len(part) :], []
            else:
                group, known = part, [status]
        return group[0], known

    def _try_alone(
        self,
        number: int,
        sentence: int,
        statuses: list[str],
        *,
        is_after_group: bool,
        rest: Sequence[int] = (),
    ) -> str | None:
        """Settles the sentence for the case. Returns the verdict without `rest`, if that was tried."""
        case = self._cases[number]
        while len(statuses) < _FAILURES - is_after_group and set(statuses) <= {"failed"}:
            statuses.append(self._run(Trial(number, (sentence,), f"alone {len(statuses)}")))
        if statuses == ["passed"]:
            case.cleared.add(sentence)
            return None
        if set(statuses) != {"failed"}:
            case.doubted.add(sentence)
            case.is_flaky |= "passed" in statuses
            return None
        # The next trial has the sentence too, so it can be the one that shows the case to pass with it.
        without_rest = self._try(number, rest, "rest") if rest else None
        if without_rest == "passed" or self._passes(number, f"with {sentence}"):
            self._guards[sentence] = number
        else:
            case.doubted.add(sentence)
        return without_rest

    def _passes(self, number: int, purpose: str) -> bool:
        """With the whole prompt. If not, nothing that the case says can be trusted."""
        if (status := self._run(Trial(number, (), purpose))) == "failed":
            self._cases[number].is_flaky = True
        return status == "passed"
