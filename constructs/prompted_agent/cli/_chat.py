"""`prompted-agent chat DIR|ARN`: a conversation, one line of standard input for each turn."""

from __future__ import annotations

import argparse
import io
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent.cases.saving import TakenTurn, draft_case, save_case
from prompted_agent.cases.suite import read_suite
from prompted_agent.cli._agents import (
    add_talking_arguments,
    check_talking_options,
    describe_local,
    is_deployed,
    open_agent,
    options_for_cases,
    reopen_deployed,
)
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._talking import explain, note, note_ending, show_stream, with_approvals, write
from prompted_agent.findings import PromptError
from prompted_agent.local.opening import follow_edits
from prompted_agent.local.service import LocalService
from prompted_agent.prompts import read_folder
from prompted_agent.runtime import AgentError, Answer
from prompted_agent.runtime.cases import ToolNames, read_calls
from prompted_agent.runtime.clients import open_client
from prompted_agent.runtime.conversation import Caller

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
        self._turns: list[TakenTurn] = []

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
        decisions: list[bool] = []
        client, context = (
            open_client(with_approvals(self.caller, decisions.append)),
            dict(self._options.context),
        )
        try:
            with closing(client.stream(line, context=context, session=self._session)) as events:
                answer = show_stream(events, shows_tools=True)
        except AgentError as error:
            write("\n" if error.text else "")
            print(f"prompted-agent chat: {explain(error)}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            write("\n")
            note("the answer was stopped.")
            return 130
        write("\n")
        note_ending(answer)
        self._turns.append(_read_turn(line, answer, decisions))
        return 0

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
        case, notes = draft_case(name, dict(options.context), self._turns)
        try:
            read = options_for_cases(options)
            prompts = read_folder(folder, read)
            suite = read_suite(prompts, read.reader)
            if any(each.name == name for each in suite.cases):
                return f"There is a case named {name} already. Choose another name."
            files = [Path(str(file)) for file in prompts.case_files]
            path = save_case(
                Path(folder), files, case, [each for each in options.tools if each not in suite.tools]
            )
        except (PromptError, OSError) as error:
            return str(error)
        for text in (f"saved in {path}. To check the answer too, add contains or judge there.", *notes):
            note(text)
        return None


def _read_turn(question: str, answer: Answer, decisions: list[bool]) -> TakenTurn:
    # The refusal of a call, or of its arguments, is not the tool's own result.
    refused = {step.content for step in answer.trace if step.kind == "tool_result" and step.details}
    calls = [
        replace(call, result=None) if call.result in refused else call
        for call in read_calls(answer.trace, (), ToolNames(), None)
        if not call.collaborator
    ]
    return TakenTurn(question, calls, decisions, answer.stop_reason)
