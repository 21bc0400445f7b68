"""Opens the agent that `ask`, `chat` and `test` talk to."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from prompted_agent.cases.suite import Suite, read_suite
from prompted_agent.cli._options import add_folder_arguments, add_pairs
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._talking import note
from prompted_agent.findings import Finding, Location, PromptError, UsageError, has_errors, in_order
from prompted_agent.local import LocalAgent
from prompted_agent.local.backend import LocalBackend
from prompted_agent.local.contender import Contender
from prompted_agent.local.loading import load_case_tools, load_tools
from prompted_agent.local.recordings import Recordings
from prompted_agent.local.tools import sort_tools
from prompted_agent.prompts import ReadOptions, read_folder
from prompted_agent.runtime import AgentClient, ConfigurationError
from prompted_agent.runtime.backends import HarnessBackend, choose_backend
from prompted_agent.runtime.clients import find_caller
from prompted_agent.runtime.prompts import Variants
from prompted_agent.targets import TARGETS
from prompted_agent.targets.callers import render_for_caller

_FOR_A_FOLDER = ("model", "base_url", "target", "inline")


def add_running_arguments(parser: argparse.ArgumentParser, *, can_be_inline: bool = True) -> None:
    add_folder_arguments(parser)
    help = "a module with a tool_handler or an McpServer, or one function; they run here"
    parser.add_argument("--tools", action="append", default=[], metavar="MODULE|FILE[:FUNCTION]", help=help)
    parser.add_argument(
        "--user-input", action="store_true", default=None, help="the construct was given user_input=True"
    )
    help = "for a folder: the service; by default agent.toml's, or else the one that its files call for"
    parser.add_argument("--target", choices=TARGETS, help=help)
    parser.set_defaults(inline=False)
    if can_be_inline:
        help = "for a folder: send it to Bedrock Agents itself, with nothing deployed"
        parser.add_argument("--inline", action="store_true", help=help)
    help = "for a folder: the model, in place of the one in agent.toml; with --base-url, only who answers"
    parser.add_argument("--model", metavar="ID", help=help)
    parser.add_argument(
        "--base-url", metavar="URL", help="for a folder: an OpenAI-compatible server, in place of Bedrock"
    )


def add_talking_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("place", metavar="DIR|ARN", help="a prompt folder, or a deployed agent")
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


def is_deployed(place: str) -> bool:
    return place.startswith("arn:")


def check_running_options(options: argparse.Namespace, *, runs_a_folder: bool) -> None:
    for name in _FOR_A_FOLDER:
        if getattr(options, name) and not runs_a_folder:
            raise UsageError(
                f"--{name.replace('_', '-')} goes with a folder that runs here, not with an ARN."
            )
    if options.base_url is not None and not options.base_url.startswith(("http://", "https://")):
        raise UsageError(f"--base-url {options.base_url} must start with http:// or https://.")
    if options.inline and (options.base_url or options.target == "harness"):
        raise UsageError("--inline calls Bedrock Agents itself. Leave out --base-url and --target harness.")


def check_talking_options(options: argparse.Namespace) -> None:
    check_running_options(options, runs_a_folder=not is_deployed(options.place))
    for name in ("prompts", "session", "draft"):
        if getattr(options, name) is not None and not is_deployed(options.place):
            raise UsageError(f"--{name} goes with an ARN.")


def options_for_cases(options: argparse.Namespace) -> ReadOptions:
    return ReadOptions([{"variables": dict(options.var)}], stand_ins=True, beneath=options.layer)


def open_local(
    folder: str | Path,
    options: argparse.Namespace,
    tools: Sequence[Any],
    of_cases: Sequence[Finding] = (),
    *,
    recordings: Recordings | None = None,
    read: ReadOptions | None = None,
) -> LocalAgent:
    """Refuses what `check` refuses, and so also a folder whose cases have an error."""
    try:
        agent = Contender(
            [*options.layer, folder],
            recordings,
            (read or ReadOptions()).relocate,
            target=options.target,
            inline=options.inline,
            tools=tools,
            model=options.model,
            base_url=options.base_url,
            variables=dict(options.var),
            user_input=options.user_input,
        )
    except PromptError as error:
        raise PromptError(in_order([*error.findings, *of_cases])) from None
    if has_errors(of_cases):
        agent.close()
        raise PromptError(in_order([*find_backend(agent).plan.warnings, *of_cases]))
    return agent


def find_backend(agent: LocalAgent) -> LocalBackend:
    return cast(LocalBackend, find_caller(agent).backend)


def open_deployed(
    arn: str,
    folder: str | Path | None,
    options: argparse.Namespace,
    tools: Sequence[Any],
    *,
    is_draft: bool = False,
) -> AgentClient:
    try:
        target = choose_backend(arn).target
    except ConfigurationError as error:
        raise UsageError(str(error)) from error
    if is_draft and target != "harness":
        raise UsageError(
            "--draft needs a harness: a call cannot replace a Bedrock agent's prompt. Give the folder itself."
        )
    prompts = None
    if folder:
        prompts = render_for_caller(
            [*options.layer, folder],
            target,
            variables=dict(options.var),
            user_input=options.user_input,
            with_system=is_draft,
        )
    client = AgentClient(arn, prompts=prompts, tools=sort_tools(tools, Location("command line")).functions)
    if is_draft:
        cast(HarnessBackend, find_caller(client).backend).always_sends_prompt = True
    return client


def open_agent(options: argparse.Namespace, *, with_tools_of_cases: bool = False) -> AgentClient:
    """For `ask` and `chat`. It says what will differ from the deployed agent."""
    client: AgentClient
    if is_deployed(options.place):
        client = reopen_deployed(options)
    else:
        read = options_for_cases(options)
        suite = read_suite(read_folder(options.place, read), read.reader)
        tools = load_tools(options.tools)
        if with_tools_of_cases:
            tools += _load_if_possible(suite, Path(options.place))
        client = open_local(options.place, options, tools, suite.findings)
        describe_local(client)
    if options.draft:
        note(
            "only the prompt comes from the draft. The model, its settings, tools and skills are the "
            "deployed ones."
        )
    if is_deployed(options.place) and not (options.prompts or options.draft):
        if options.context or options.var or options.layer:
            note(
                "--context, --layer and --var do nothing without --prompts DIR, because the caller adds "
                "the variants."
            )
    else:
        _note_unused_context(options, find_caller(client).prompts.variants)
    return client


def describe_local(agent: LocalAgent) -> None:
    backend = find_backend(agent)
    if backend.plan.warnings:
        print(format_findings(backend.plan.warnings, sys.stderr), file=sys.stderr)
    for text in (str(backend.plan.choice), *backend.list_not_run(), *backend.list_notes()):
        note(text)


def _load_if_possible(suite: Suite, folder: Path) -> list[Any]:
    tools = []
    for name in suite.tools:
        try:
            tools += load_case_tools([name], folder)
        except UsageError as error:
            note(f"the cases list {name}, whose tools are not offered. {error}")
    return tools


def reopen_deployed(options: argparse.Namespace) -> AgentClient:
    folder = options.draft or options.prompts
    return open_deployed(
        options.place, folder, options, load_tools(options.tools), is_draft=bool(options.draft)
    )


def _note_unused_context(options: argparse.Namespace, variants: Variants) -> None:
    known = ", ".join(f"{key}={value}" for key, texts in variants.items() for value in texts) or "none"
    for key, value in options.context:
        if value not in variants.get(key, {}):
            note(f"{key}={value} selects no variant. The folder has: {known}.")
