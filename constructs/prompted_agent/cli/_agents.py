"""Opens the agent that `ask`, `chat` and `test` talk to, and shows what it does."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from prompted_agent._terminal import one_line, printable
from prompted_agent.cli._options import add_folder_arguments, add_pairs
from prompted_agent.cli._style import paint
from prompted_agent.findings import UsageError
from prompted_agent.local import LocalAgent
from prompted_agent.local.loading import load_tools
from prompted_agent.runtime import (
    AgentClient,
    AgentError,
    Answer,
    ConfigurationError,
    ConfirmationRequired,
    Event,
    Finished,
    MissingToolError,
    TextDelta,
    ToolCall,
    TraceStep,
)
from prompted_agent.runtime.backends import HarnessBackend, choose_backend
from prompted_agent.runtime.cases import MadeCall, show
from prompted_agent.runtime.clients import find_caller, with_caller
from prompted_agent.runtime.prompts import RenderedPrompts, Variants
from prompted_agent.targets.chat import load_for_caller


def add_running_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_arguments(parser)
    help = "a module with a tool_handler or an McpServer, or one function; they run here"
    parser.add_argument("--tools", action="append", default=[], metavar="MODULE|FILE[:FUNCTION]", help=help)
    parser.add_argument("--user-input", action="store_true", help="the harness was given user_input=True")
    parser.add_argument(
        "--model", metavar="ID", help="for a folder: the model, in place of the one in agent.toml"
    )
    parser.add_argument(
        "--base-url", metavar="URL", help="for a folder: an OpenAI-compatible server, in place of Bedrock"
    )


def add_talking_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="DIR|ARN", help="a prompt folder, or a deployed agent")
    add_running_arguments(parser)
    add_pairs(parser, "--context", "a value that selects a variant")
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument(
        "--prompts", metavar="DIR", help="for an ARN: the agent's folder, which has the variants"
    )
    folder.add_argument(
        "--draft", metavar="DIR", help="for a harness: this folder's prompt, in place of the deployed one"
    )
    parser.add_argument(
        "--session", metavar="NAME", help="for an ARN: continue the conversation of this name"
    )


def is_deployed(target: str) -> bool:
    return target.startswith("arn:")


def check_talking_options(options: argparse.Namespace) -> None:
    deployed = is_deployed(options.target)
    for name in ("model", "base_url") if deployed else ("prompts", "session", "draft"):
        if getattr(options, name) is not None:
            raise UsageError(f"--{name.replace('_', '-')} goes with {'a folder' if deployed else 'an ARN'}.")
    if options.base_url is not None and not options.base_url.startswith(("http://", "https://")):
        raise UsageError(f"--base-url {options.base_url} must start with http:// or https://.")


def open_local(folder: str | Path, options: argparse.Namespace, tools: Sequence[Any]) -> LocalAgent:
    return LocalAgent(
        [*options.layer, folder],
        tools=tools,
        model=options.model,
        base_url=options.base_url,
        variables=dict(options.var),
        user_input=options.user_input,
    )


def open_deployed(
    arn: str,
    folder: str | Path | None,
    options: argparse.Namespace,
    tools: Sequence[Any],
    *,
    is_draft: bool = False,
) -> AgentClient:
    try:
        needs_system = choose_backend(arn).replaces_prompt
    except ConfigurationError as error:
        raise UsageError(str(error)) from error
    if is_draft and not needs_system:
        raise UsageError(
            "--draft needs a harness: a call cannot replace a Bedrock agent's prompt. Give the folder itself."
        )
    prompts = None
    if folder:
        spec, _ = load_for_caller(
            [*options.layer, folder],
            variables=dict(options.var),
            user_input=options.user_input,
            variants_only=not needs_system,
        )
        prompts = RenderedPrompts(spec.system, spec.folder.variant_texts)
    client = AgentClient(arn, prompts=prompts, tools=filter(callable, tools))
    if is_draft:
        cast(HarnessBackend, find_caller(client).backend).always_sends_prompt = True
    return client


def open_agent(options: argparse.Namespace) -> AgentClient:
    """For `ask` and `chat`. It says what will differ from the deployed agent."""
    deployed = is_deployed(options.target)
    client = (
        reopen_deployed(options)
        if deployed
        else open_local(options.target, options, load_tools(options.tools))
    )
    for text in client.notes if isinstance(client, LocalAgent) else ():
        note(text)
    if options.draft:
        note(
            "only the prompt comes from the draft. The model, its settings, tools and skills are the "
            "deployed ones."
        )
    if deployed and not (options.prompts or options.draft):
        if options.context or options.var or options.layer:
            note(
                "--context, --layer and --var do nothing without --prompts DIR, because the caller adds "
                "the variants."
            )
    else:
        note_unused_context(options, find_caller(client).prompts.variants)
    return client


def reopen_deployed(options: argparse.Namespace) -> AgentClient:
    folder = options.draft or options.prompts
    return open_deployed(
        options.target, folder, options, load_tools(options.tools), is_draft=bool(options.draft)
    )


def with_approvals(client: AgentClient) -> AgentClient:
    """Asks on standard input about each call that needs it."""
    return with_caller(client, replace(find_caller(client), confirm=_confirm, confirms_unmarked=False))


def show_stream(events: Iterable[Event], *, shows_tools: bool) -> Answer:
    is_mid_line = False
    for event in events:
        if isinstance(event, TextDelta):
            write(event.text if is_mid_line else event.text.lstrip("\n"))
            is_mid_line = True
        elif isinstance(event, TraceStep) and shows_tools and event.kind in ("tool_call", "tool_result"):
            write("\n" if is_mid_line else "")
            is_mid_line = False
            line = (
                f"-> {MadeCall(event.name, event.details)}"
                if event.kind == "tool_call"
                else f"<- {show(event.content, 200)}"
            )
            print(paint(one_line(f"  {line}"), "dim", sys.stdout), flush=True)
        elif isinstance(event, Finished):
            answer = event.answer
    return answer


def note_ending(answer: Answer) -> None:
    for location in dict.fromkeys(source.location for cited in answer.citations for source in cited.sources):
        note(f"source: {location}")
    for file in answer.files:
        note(f"the agent made {file.name} ({len(file.data):,} bytes), which is not saved.")
    if answer.stop_reason not in ("end_turn", "stop_sequence"):
        note(f"the answer ended with {answer.stop_reason}.")


def explain(error: AgentError) -> str:
    if isinstance(error, ConfirmationRequired):
        return printable(
            f"The agent wants approval for {', '.join(map(_spell, error.calls))}. Ask from a terminal."
        )
    if isinstance(error, MissingToolError):
        return printable(
            f"The agent asks its caller to run {', '.join(error.names)}. Name the function with --tools."
        )
    return printable(str(error))


def _confirm(call: ToolCall) -> bool:
    print(f"Allow {one_line(_spell(call))}? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _spell(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False, default=str)}"


def note_unused_context(options: argparse.Namespace, variants: Variants) -> None:
    known = ", ".join(f"{key}={value}" for key, texts in variants.items() for value in texts) or "none"
    for key, value in options.context:
        if value not in variants.get(key, {}):
            note(f"{key}={value} selects no variant. The folder has: {known}.")


def write(text: str) -> None:
    print(printable(text.replace("\r\n", "\n")), end="", flush=True)


def note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)
