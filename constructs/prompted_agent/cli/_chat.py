"""`prompted-agent chat DIR|ARN`: a conversation, one line of standard input for each turn."""

from __future__ import annotations

import argparse
import io
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent.cli._agents import (
    add_talking_arguments,
    check_talking_options,
    describe_local,
    is_deployed,
    open_agent,
    reopen_deployed,
)
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._saving import add_case
from prompted_agent.cli._talking import explain, note, note_ending, show_stream, with_approvals, write
from prompted_agent.cli._trace_view import show_trace
from prompted_agent.findings import PromptError, UsageError
from prompted_agent.local.opening import follow_edits
from prompted_agent.local.service import LocalService
from prompted_agent.runtime import AgentError, Answer, Trace
from prompted_agent.runtime.clients import open_client
from prompted_agent.runtime.conversation import Caller, wait_for_answer

_HELP = """\
/save NAME  write this conversation as a case of the folder
/new        start over
/help       list these commands
/quit       end, as Ctrl-D does
To send a message that starts like a command, double its slash.
"""
_COMMANDS = ("/save", "/new", "/help", "/quit")
_COMMAND = re.compile(r"(/[\w?-]*)(?:\s+(.*))?")  # /usr/bin is none


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_talking_arguments(parser)
    parser.add_argument("--trace", action="store_true", help="show each turn's steps, and the prompts sent")


def run(options: argparse.Namespace) -> int:
    check_talking_options(options)
    try:
        chat = _Chat(*open_agent(options), options)
    except AgentError as error:
        print(f"prompted-agent chat: {explain(error)}", file=sys.stderr)
        return 1
    if sys.stdin.isatty():
        note("an edit of the folder counts from the next turn. /help lists the commands, and Ctrl-D ends.")
    status = 0
    try:
        for line in _read_lines():
            if not (command := _COMMAND.fullmatch(line)):
                status = chat.take_turn(line.removeprefix("/") if line.startswith("//") else line)
            elif command[1].lower() in ("/quit", "/exit"):
                break
            else:
                status = chat.obey(command[1].lower(), command[2] or "") or status
    finally:
        chat.caller.backend.close()
    return status


def _read_lines() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if is_typed := sys.stdin.isatty():
        with suppress(ImportError):
            import_module("readline")  # gives input() editing and history
    with suppress(EOFError):
        while True:
            if line := input("> " if is_typed else "").strip():
                yield line


class _Chat:
    def __init__(self, caller: Caller, service: LocalService | None, options: argparse.Namespace) -> None:
        self.caller, self._service, self._options = caller, service, options
        self._session = options.session or str(uuid.uuid4())
        self._turns: list[Answer] = []

    def obey(self, command: str, rest: str) -> int:
        if command == "/save":
            if problem := self._save(" ".join(rest.split())):
                note(f"nothing was saved. {problem}")
            return int(bool(problem))
        if command == "/new":
            self._session, self._turns = str(uuid.uuid4()), []
        elif command == "/help":
            write(_HELP)
        else:
            note(f"{command} is no command, and was not sent. {suggestion(command, _COMMANDS)}")
        return 0

    def take_turn(self, line: str) -> int:
        self._follow_edits()
        client, context = open_client(with_approvals(self.caller)), dict(self._options.context)
        try:
            with closing(client.stream(line, context=context, session=self._session)) as events:
                answer = (
                    wait_for_answer(events) if self._options.trace else show_stream(events, shows_tools=True)
                )
        except AgentError as error:
            if self._options.trace or error.text:
                self._end_turn(error.trace)
            print(f"prompted-agent chat: {explain(error)}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            write("\n")
            note("the answer was stopped.")
            return 130
        self._end_turn(answer.trace)
        note_ending(answer)
        self._turns.append(answer)
        return 0

    def _end_turn(self, trace: Trace) -> None:
        if self._options.trace:
            show_trace(
                trace, sys.stdout, self._service.plan.spec.folder.instruction_text if self._service else None
            )
        write("\n")

    def _follow_edits(self) -> None:
        before, notes = self._read_state()
        try:
            if self._service:
                self._service = follow_edits(self._service)
                self.caller = self._service.make_caller()
            elif self._options.draft or self._options.prompts:
                self.caller, old = reopen_deployed(self._options), self.caller
                old.backend.close()
        except (PromptError, AgentError) as error:
            said = (
                format_findings(error.findings, sys.stderr)
                if isinstance(error, PromptError)
                else explain(error)
            )
            print(said, file=sys.stderr)
            note("the folder has an error, so this turn uses its last sound state.")
        now, new_notes = self._read_state()
        if now != before:
            note("the prompt has changed.")
        if self._service and new_notes != notes:
            describe_local(self._service)

    def _read_state(self) -> tuple[object, list[object]]:
        """What the model is sent, and what a person has been told of the run."""
        if self._service is None:
            return self.caller.prompts, []
        spec, told = self._service.plan.spec, [*self._service.describe(), *self._service.plan.warnings]
        return (spec.list_texts(), spec.list_settings(), spec.folder.variant_texts), told

    def _save(self, name: str) -> str | None:
        """Returns why it cannot."""
        options = self._options
        folder = (options.draft or options.prompts) if is_deployed(options.place) else options.place
        if not name:
            return "Give the case a name: /save NAME"
        if not self._turns:
            return "There is no answer yet."
        if not folder or not Path(folder).is_dir():
            return "A case goes in a prompt folder on disk. With an ARN, give that as --prompts DIR."
        context, is_local = dict(options.context), self._service is not None
        try:
            path = add_case(
                Path(folder),
                options,
                lambda draft: draft.of_chat(name, context, self._turns, is_local=is_local),
            )
        except (PromptError, UsageError) as error:
            return str(error)
        note(f"saved in {path}. To check the answer too, add contains or judge there.")
        return None
