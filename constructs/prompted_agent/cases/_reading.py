"""Reads one file of cases, and names its mistakes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from prompted_agent._spelling import nearest, suggestion
from prompted_agent.cases._expectations import ExpectationReader
from prompted_agent.cases._values import INVALID_CASE, QUOTE, keep_spelling
from prompted_agent.files import KeyPath, TextFile, find_yaml_slips, locate_value
from prompted_agent.findings import Finding, PromptError, has_errors
from prompted_agent.runtime.cases import EXPECTATIONS, PlainCase, Turn, show
from prompted_agent.runtime.prompts import Variants, context_values

MOST_ATTEMPTS = 100
_SAID = ("ask", "answer")
_TURN_KEYS = ("ask", "approve", *EXPECTATIONS)
_ATTRIBUTES = ("session_attributes", "prompt_session_attributes")
_OWN_KEYS = ("name", "only", "skip", "context", "results", "attempts", "passes", "history", "turns")
_CASE_KEYS = (*_OWN_KEYS, *_ATTRIBUTES, *_TURN_KEYS)
_NO_REASONS = ("", "true", "false", "yes", "no", "on", "off", "0", "1", "null", "~")


class CaseFile(ExpectationReader):
    def __init__(self, source: TextFile, variants: Variants) -> None:
        """Raises `PromptError` for a file that does not parse, or has no key `cases`."""
        super().__init__(source)
        self.cases: list[PlainCase] = []
        self.tools: list[str] = []
        self._variants = variants
        if not isinstance(top := self.get(()), dict) or "cases" not in top:
            raise PromptError([self._explain_missing_key()])
        if "tools" in self.table((), ("tools", "every_turn", "cases")):
            self.tools = self.texts(("tools",))
        self._of_every_turn = self.read_set(("every_turn",)) if "every_turn" in top else []
        for path in self.items(("cases",)) if top["cases"] is not None else ():
            known = len(self.findings)
            cases = list(self._read_case(path)) if self.table(path, _CASE_KEYS) else []
            self.cases += [] if has_errors(self.findings[known:]) else cases
        # Such as `contains: #1`, which has been found to be empty.
        explained = {finding.line for finding in self.findings if finding.fix == QUOTE}
        for where, message, fix, is_certain in find_yaml_slips(
            source, lists=["lacks"], sentences=["ask", "judge"]
        ):
            if where.line not in explained:
                self.findings.append(INVALID_CASE.at(where, message, fix, certain=is_certain))

    def list_written(self) -> Iterator[tuple[str, Any]]:
        """Each case, and what else the file has, by a name for people."""
        for key in (key for key in ("tools", "every_turn") if key in self.get(())):
            yield f"{Path(self.source.file).name}: {key}", {key: self.get((key,), as_typed=True)}
        for path in self.items(("cases",)) if self.get(("cases",)) is not None else ():
            written = self.get(path, as_typed=True)
            names = [written.get(key) for key in ("name", "ask")] if isinstance(written, dict) else []
            yield (
                " ".join(next((each for each in names if isinstance(each, str)), "unnamed").split())[:60],
                written,
            )

    def _explain_missing_key(self) -> Finding:
        keys = top if isinstance(top := self.get(()), dict) else ()
        key = nearest("cases", keys)
        where = locate_value(self.source, (key,) if key else ())
        fix = f"Write cases in place of {key}." if key else "Put the list under cases:."
        return INVALID_CASE.at(where, "This has no key cases, so none of its cases would run.", fix)

    def _read_case(self, path: KeyPath) -> Iterator[PlainCase]:
        """One, or one for each question of a list."""
        table = self.get(path)
        turns = self._turns(path)
        attempts = self.number((*path, "attempts"), MOST_ATTEMPTS) if "attempts" in table else 1
        session, prompt = (self._attributes((*path, key)) if key in table else {} for key in _ATTRIBUTES)
        case = PlainCase(
            name=self.text((*path, "name")) if "name" in table else "",
            file=self.source.file,
            line=self.line(path),
            turns=(),
            history=list(self._history((*path, "history"))) if "history" in table else [],
            context=self._context((*path, "context")) if "context" in table else {},
            results=self._results(path),
            attempts=attempts,
            passes=self.number((*path, "passes"), attempts) if "passes" in table else attempts,
            session_attributes=session,
            prompt_session_attributes=prompt,
            only=self._place((*path, "only")) if "only" in table else "",
            skip=self._reason((*path, "skip")) if "skip" in table else "",
        )
        is_a_list = isinstance(table.get("ask"), list)
        for number, own in enumerate([[turn] for turn in turns] if is_a_list else [turns], 1):
            name = f"{case.name} [{number}]" if case.name and is_a_list else case.name
            yield replace(case, name=" ".join((name or own[0].ask[:60]).split()), turns=own) if own else case

    def _turns(self, path: KeyPath) -> list[Turn]:
        table = self.get(path)
        if "turns" in table:
            for key in (key for key in table if key in _TURN_KEYS):
                self.report(
                    (*path, key), f"{key} stands beside turns.", "Move it into the turn that it is for."
                )
            if table["turns"] == []:
                self.report((*path, "turns"), "turns is empty.", "Add a turn, with ask.")
        places = self.items((*path, "turns")) if "turns" in table else [path]
        turns = [
            turn
            for each in places
            if each == path or self.table(each, (*_TURN_KEYS, "results"))
            for turn in self._turn(each, is_whole_case=each == path)
        ]
        # Where a key is misspelt or misplaced, its own finding says what to do.
        keys = {key for each in (path, *places) if isinstance(self.get(each), dict) for key in self.get(each)}
        is_meant = any(nearest(key, EXPECTATIONS) for key in keys - set(_CASE_KEYS))
        if keys.isdisjoint(EXPECTATIONS) and not (is_meant or "every_turn" in self.get(())):
            fix = f"Add one of: {', '.join(EXPECTATIONS)}."
            self.report(path, "This case expects nothing, so it cannot fail.", fix)
        return turns

    def _turn(self, path: KeyPath, *, is_whole_case: bool) -> list[Turn]:
        """One for each of its questions."""
        table, place = self.get(path), (*path, "ask")
        turn = Turn(
            ask="",
            line=self.line(path),
            expects=[*self.read_expectations(path), *self._of_every_turn],
            approve=self.flag((*path, "approve")) if "approve" in table else None,
            own_results={} if is_whole_case else self._results(path),
        )
        if "ask" not in table:
            self.report(path, "There is no question here.", "Add ask: with what the user says.")
            return []
        if isinstance(table["ask"], list) and not is_whole_case:
            message = "A list of questions makes a case for each, so it cannot be in turns."
            self.report(place, message, "Give each turn one question. Earlier turns can go in history.")
        questions = zip(self.texts(place), self.items(place), strict=True)
        return [replace(turn, ask=question, line=self.line(each)) for question, each in questions]

    def _history(self, path: KeyPath) -> Iterator[list[str]]:
        for place in self.items(path):
            table = self.table(place, (*_SAID, *_TURN_KEYS, "results"))
            for key in (key for key in table if key in (*_TURN_KEYS, "results") and key not in _SAID):
                message = f"A turn of history is not asked, so {key} would have no effect."
                self.report((*place, key), message, "Remove it, or move the turn to turns.")
            if missing := [key for key in _SAID if key not in table]:
                if table and not any(nearest(key, missing) for key in table):
                    message = f"This turn of history has no {missing[0]}."
                    self.report(place, message, "Give it both ask and answer.")
            else:
                yield [self.text((*place, key)) for key in _SAID]

    def _place(self, path: KeyPath) -> str:
        if (place := self.text(path).strip().lower()) not in ("", "local", "deployed"):
            self.report(path, f"only is {show(place, 60)}.", "Give local, or deployed for the gate and --on.")
        return place

    def _reason(self, path: KeyPath) -> str:
        reason = self.get(path, as_typed=True)
        if not isinstance(reason, str) or reason.strip().lower() in _NO_REASONS:
            self.report(path, "skip gives no reason.", "Say why the case is left out, or remove skip.")
        return " ".join(str(reason).split())

    def _context(self, path: KeyPath) -> dict[str, Any]:
        context = keep_spelling(self.table(path))
        values = context_values(self._variants, context)
        for key in context:
            subject, fix = key, None
            if key in self._variants and values.get(key) not in self._variants[key]:
                subject = f"{key}: {values.get(key, '')}"
                fix = suggestion(values.get(key, ""), self._variants[key])
            elif key not in self._variants and (meant := nearest(key, self._variants)):
                fix = f"Did you mean {meant}?"
            elif not (values or self.tools):  # which could read it
                fix = f"Add variants/{key}/, or list under tools the module that reads it."
            if fix:
                self.report((*path, key), f"{subject} selects no variant.", fix, certain=False)
        return context

    def _attributes(self, path: KeyPath) -> dict[str, str]:
        return {key: self.text((*path, key)) for key in self.table(path)}

    def _results(self, owner: KeyPath) -> dict[str, Any]:
        results = self.table((*owner, "results")) if "results" in self.get(owner) else {}
        for name in results:
            self.check_tool_name(name, (*owner, "results", name))
        return keep_spelling(results)
