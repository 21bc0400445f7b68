"""A folder's cases, for pytest."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from prompted_agent._call_site import call_site
from prompted_agent._terminal import printable
from prompted_agent.cases._values import INVALID_CASE
from prompted_agent.cases.suite import CaseSource, find_judge, read_suite
from prompted_agent.findings import PromptError, has_errors
from prompted_agent.prompts import Folder, PromptSources, ReadOptions, read_folder
from prompted_agent.runtime import AgentClient
from prompted_agent.runtime.cases import PlainCase, Subject, describe_verdict, run_cases


@dataclass(frozen=True, repr=False)
class Case:
    """One case of a folder. With `ids=str`, pytest shows its name."""

    name: str
    file: str
    line: int
    _case: PlainCase
    _folder: Folder

    def __repr__(self) -> str:
        return self.name

    def check(self, agent: AgentClient, *, judge_model: str | None = None) -> None:
        """Run the case. Raise `AssertionError` unless it passes, or `SkipTest` for `only` and `skip`.

        Args:
            agent: A `LocalAgent`, an `AgentClient` or a `ScriptedAgent`.
            judge_model: For `judge`. A local agent's own model, or else the folder's, when left out.
        """
        __tracebackhide__ = True
        if not isinstance(agent, AgentClient):
            raise TypeError(
                f"check takes a LocalAgent, an AgentClient or a ScriptedAgent, not {type(agent).__name__}."
            )
        subject = Subject.of(agent)
        judge = find_judge(subject, judge_model, self._folder.model)
        [verdict] = run_cases(
            [(self._case, replace(subject, judge=judge, variants=self._folder.variant_texts))], 1
        )
        if verdict.status == "skipped":
            from unittest import SkipTest  # which pytest takes for a skip too

            raise SkipTest(printable(verdict.message))
        if verdict.status != "passed":
            raise AssertionError(printable(describe_verdict(self._case, verdict)))
        for note in verdict.notes:
            warnings.warn(f"{self.name}: {note}", stacklevel=2)


def load_cases(prompts: PromptSources, *, cases: Sequence[CaseSource] = ()) -> list[Case]:
    """The cases of a folder's highest layer, and those that a lower one locks.

    `cases` adds files from elsewhere, as `Gate`'s does. Raises `PromptError` for a mistake, or for none.
    """
    options = ReadOptions(caller=call_site(), stand_ins=True)
    folder = read_folder(prompts, options)
    suite = read_suite(folder, options.reader, cases, options.caller)
    if has_errors(suite.findings):
        raise PromptError(suite.findings)
    if not suite.cases:
        # pytest would skip an empty list, and pass.
        raise PromptError(
            [*suite.findings, INVALID_CASE.at(folder.where, "The folder has no cases.", "Write cases.yaml.")]
        )
    return [Case(case.name, case.file, case.line, case, folder) for case in suite.cases]
