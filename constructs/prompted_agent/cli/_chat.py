"""`prompted-agent chat DIR|ARN`: a conversation, one line of standard input for each turn."""

from __future__ import annotations

import argparse
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module

from prompted_agent.cli._agents import (
    add_talking_arguments,
    check_talking_options,
    describe_local,
    find_backend,
    open_agent,
    reopen_deployed,
)
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._talking import explain, note, note_ending, show_stream, with_approvals, write
from prompted_agent.findings import PromptError
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import AgentClient, AgentError
from prompted_agent.runtime.clients import find_caller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_talking_arguments(parser)


def run(options: argparse.Namespace) -> int:
    check_talking_options(options)
    try:
        client = open_agent(options, with_tools_of_cases=True)
    except AgentError as error:
        print(f"prompted-agent chat: {explain(error)}", file=sys.stderr)
        return 1
    session, status = options.session or str(uuid.uuid4()), 0
    if sys.stdin.isatty():
        note("an edit of the folder counts from the next turn. /new starts over, and /quit or Ctrl-D ends.")
    try:
        for line in _read_turns():
            if line == "/new":
                session = str(uuid.uuid4())
            else:
                client = _follow_edits(client, options)
                status = _take_turn(client, line, session, options)
    finally:
        client.close()
    return status


def _read_turns() -> Iterator[str]:
    if is_typed := sys.stdin.isatty():
        with suppress(ImportError):
            import_module("readline")  # gives input() editing and history
    with suppress(EOFError):
        while (line := input("> " if is_typed else "").strip()) not in ("/quit", "/exit"):
            if line:
                yield line


def _follow_edits(client: AgentClient, options: argparse.Namespace) -> AgentClient:
    before, notes = _read_state(client)
    try:
        if isinstance(client, LocalAgent):
            client.reload()
        elif options.draft or options.prompts:
            client, old = reopen_deployed(options), client
            old.close()
    except (PromptError, AgentError) as error:
        print(
            format_findings(error.findings, sys.stderr) if isinstance(error, PromptError) else explain(error),
            file=sys.stderr,
        )
        note("the folder has an error, so this turn uses its last sound state.")
    now, new_notes = _read_state(client)
    if now != before:
        note("the prompt has changed.")
    if isinstance(client, LocalAgent) and new_notes != notes:
        describe_local(client)
    return client


def _read_state(client: AgentClient) -> tuple[object, list[str]]:
    """What the model is sent, and what a person has been told of the run."""
    if isinstance(client, LocalAgent):
        spec = find_backend(client).plan.spec
        return (spec.list_texts(), spec.list_settings(), spec.folder.variant_texts), client.notes
    return find_caller(client).prompts, []


def _take_turn(client: AgentClient, line: str, session: str, options: argparse.Namespace) -> int:
    try:
        with closing(
            with_approvals(client).stream(line, context=dict(options.context), session=session)
        ) as events:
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
    return 0
