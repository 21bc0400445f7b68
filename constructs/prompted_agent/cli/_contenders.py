"""Opens what `test` runs a folder's cases on: the folder or `--on`, and each `--against`."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from prompted_agent.cases.suite import FoundSuite, find_judge
from prompted_agent.cli._agents import is_deployed, open_deployed, options_for_cases, read_setup
from prompted_agent.cli._known_tools import KnownTools
from prompted_agent.cli._report import format_findings
from prompted_agent.findings import UsageError
from prompted_agent.local.loading import load_case_tools, load_tools
from prompted_agent.local.opening import open_service
from prompted_agent.local.recordings import Recordings
from prompted_agent.local.service import LocalService
from prompted_agent.prompts import ReadOptions
from prompted_agent.runtime.cases import Subject

_MODEL, _GIT = "model:", "git:"
_SAME_TOOLS = (
    "Its own tools. Both sides share the working tree's tools, so a change to one shows only through a "
    "revision's own recordings."
)


class Contenders:
    """Opens them for one folder after another. `stack` closes them."""

    def __init__(self, options: argparse.Namespace, stack: ExitStack) -> None:
        self._options, self._stack = options, stack
        self._roots: dict[tuple[str, Path], tuple[Path, ReadOptions]] = {}
        self._source: list[str] = []  # the options that reach the tested folder's model
        self.notes: list[str] = []

    def open(self, found: FoundSuite) -> list[Subject | None]:
        """The one that is tested, and then each rival. None stands for a rival that lacks the folder."""
        options = self._options
        own = (
            self._open_deployed(options.on, found) if options.on else self._open_local(found.path, found, "")
        )
        self._source = own.service.plan.setup.spell_source() if isinstance(own.service, LocalService) else []
        # One judge for all, or a change of model would change the measure too.
        judge = find_judge(own, options.judge_model, found.folder.model)
        subjects = [
            replace(own, keeps_traces=options.trace or options.coverage),
            *(self._open_rival(rival, found) for rival in options.against),
        ]
        return [each and replace(each, judge=judge, variants=found.folder.variant_texts) for each in subjects]

    def _open_rival(self, rival: str, found: FoundSuite) -> Subject | None:
        if not rival.strip():
            raise UsageError("--against is empty. Give a folder, an ARN, git:REV or model:ID.")
        if is_deployed(rival):
            return self._open_deployed(rival, found)
        if rival.startswith(_MODEL):
            if not (model := rival.removeprefix(_MODEL).strip()):
                raise UsageError("--against model: names no model. Write model:ID.")
            return self._open_local(found.path, found, rival, model=model)
        root, read = self._find_root(rival, found.top)
        path = root / found.below
        is_missing = not path.is_dir() or not any(path.iterdir())
        if is_missing and root.is_dir() and (found.below.parts or rival.startswith(_GIT)):
            return None
        name = rival if rival.startswith(_GIT) else Path(os.path.relpath(rival)).as_posix()
        return self._open_local(path, found, name, read=read)

    def _find_root(self, rival: str, top: Path) -> tuple[Path, ReadOptions]:
        """What stands on the rival's side for the path that was given, and how to read it."""
        read = options_for_cases(self._options)
        if not rival.startswith(_GIT):
            return Path(rival), read
        from prompted_agent.diffing import open_side

        if (rival, top) not in self._roots:
            self._roots[rival, top] = self._stack.enter_context(open_side(rival, str(top), read))
        return self._roots[rival, top]

    def _open_local(
        self,
        path: Path,
        found: FoundSuite,
        rival: str,
        model: str | None = None,
        read: ReadOptions | None = None,
    ) -> Subject:
        options = self._options
        tools = [*load_tools(options.tools, found.path), *load_case_tools(found.suite.tools, found.path)]
        setup = read_setup(path, options, tools)
        if options.record or options.replay:
            recordings = Recordings(
                options.replay,
                found.path,
                rival,
                lender=path if read else None,
                is_revision=rival.startswith(_GIT),
                keeps_attempts=bool(options.attempts),
                command=[*_write_record_command(options), *(self._source if rival else ())],
            )
            setup = replace(setup, recordings=recordings)
        if read:
            setup = replace(setup, options=replace(setup.options, relocate=read.relocate))
        service = open_service(replace(setup, model=model or options.model))
        self._stack.callback(service.close)
        if service.plan.warnings and not rival:
            print(format_findings(service.plan.warnings, sys.stderr), file=sys.stderr)
        if not (service.plan.is_target_stated or rival):
            self.notes.append(f"{path}: {service.plan.explain_target()}")
        self.notes += service.list_notes()
        return Subject(service.make_caller(), service, not_run=[_SAME_TOOLS] if read and tools else [])

    def _open_deployed(self, arn: str, found: FoundSuite) -> Subject:
        options, has_context = self._options, any(case.context for case in found.suite.cases)
        known = KnownTools(found, tools := load_tools(options.tools))
        self.notes += known.notes
        caller = open_deployed(arn, found.path if has_context else None, options, tools)
        self._stack.callback(caller.backend.close)
        return Subject(
            caller,
            tool_names={name: name for name in known.names},
            needs_approval=() if caller.backend.marks_calls else known.marked,
            client_tools=known.of_client,
            explain_unknown=known.explain_unknown,
        )


def _write_record_command(options: argparse.Namespace) -> list[str]:
    """This run's own, without what reaches the model."""
    repeated = {"--against": options.against, "--cases": options.cases, "--tools": options.tools}
    repeated |= {"--layer": options.layer, "--var": ["=".join(pair) for pair in options.var]}
    repeated |= {
        "--target": [options.target],
        "--judge-model": [options.judge_model],
        "--attempts": [options.attempts],
    }
    given = (
        word for flag, values in repeated.items() for value in values if value for word in (flag, str(value))
    )
    flags = ["--user-input"] * bool(options.user_input) + ["--coverage"] * options.coverage
    flags += (
        ["-k", options.k] if options.k and options.coverage else []
    )  # which trials are made depends on it
    return ["prompted-agent", "test", *map(str, options.folders), "--record", *given, *flags]
