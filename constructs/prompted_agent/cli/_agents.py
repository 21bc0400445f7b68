"""Opens the agent that `ask`, `chat` and `test` talk to."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prompted_agent.cases.suite import Suite, read_suite
from prompted_agent.cli._options import add_folder_arguments, add_pairs
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._talking import note
from prompted_agent.findings import Location, UsageError
from prompted_agent.local.loading import load_case_tools, load_tools
from prompted_agent.local.opening import open_service
from prompted_agent.local.plan import Setup
from prompted_agent.local.region import find_own_region
from prompted_agent.local.service import LocalService
from prompted_agent.local.tools import sort_tools
from prompted_agent.prompts import ReadOptions, read_folder
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.backends import TIMEOUT, HarnessBackend, choose_backend
from prompted_agent.runtime.conversation import Caller
from prompted_agent.runtime.prompts import RenderedPrompts, Variants
from prompted_agent.runtime.tools import Toolbox
from prompted_agent.targets import TARGETS
from prompted_agent.targets.callers import render_for_caller

_FOR_A_FOLDER = ("model", "base_url", "target", "inline")
_WHERE = Location("command line")


def add_running_arguments(parser: argparse.ArgumentParser, *, can_be_inline: bool = True) -> None:
    add_folder_arguments(parser)
    help = "a module with a tool_handler or an McpServer, or one function; they run here"
    parser.add_argument("--tools", action="append", default=[], metavar="MODULE|FILE[:FUNCTION]", help=help)
    parser.add_argument(
        "--user-input", action="store_true", default=None, help="the construct was given user_input=True"
    )
    help = "for a folder: the service; by default agent.toml's, or else agent"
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


def check_talking_options(options: argparse.Namespace) -> None:
    check_running_options(options, runs_a_folder=not is_deployed(options.place))
    for name in ("prompts", "session", "draft"):
        if getattr(options, name) is not None and not is_deployed(options.place):
            raise UsageError(f"--{name} goes with an ARN.")


def options_for_cases(options: argparse.Namespace) -> ReadOptions:
    return ReadOptions([{"variables": dict(options.var)}], stand_ins=True, beneath=options.layer)


def read_setup(folder: str | Path, options: argparse.Namespace, tools: Sequence[Any]) -> Setup:
    try:
        return Setup(
            sources=[*options.layer, folder],
            options=ReadOptions([{"variables": dict(options.var)}], _WHERE, region=find_own_region()),
            tools=sort_tools(tools, _WHERE),
            target=options.target,
            inline=options.inline,
            model=options.model,
            base_url=options.base_url,
            user_input=options.user_input,
        )
    except ConfigurationError as error:
        raise UsageError(str(error)) from None


def open_deployed(
    arn: str,
    folder: str | Path | None,
    options: argparse.Namespace,
    tools: Sequence[Any],
    *,
    is_draft: bool = False,
) -> Caller:
    try:
        backend = choose_backend(arn)
    except ConfigurationError as error:
        raise UsageError(str(error)) from error
    if isinstance(backend, HarnessBackend):
        backend.always_sends_prompt = is_draft
    elif is_draft:
        raise UsageError(
            "--draft needs a harness: a call cannot replace a Bedrock agent's prompt. Give the folder itself."
        )
    prompts = RenderedPrompts("")
    if folder:
        prompts = render_for_caller(
            [*options.layer, folder],
            backend.target,
            variables=dict(options.var),
            user_input=options.user_input,
            with_system=is_draft,
        )
    toolbox = Toolbox(sort_tools(tools, _WHERE).functions)
    backend.connect(None, TIMEOUT, None)
    return Caller(backend, prompts, toolbox)


def open_agent(options: argparse.Namespace, *, streams: bool = True) -> tuple[Caller, LocalService | None]:
    """For `ask` and `chat`. It says what will differ from the deployed agent."""
    service = None
    if is_deployed(options.place):
        caller = reopen_deployed(options)
    else:
        read = options_for_cases(options)
        suite = read_suite(read_folder(options.place, read), read.reader)
        tools = load_tools(options.tools)
        tools += _load_if_possible(suite, Path(options.place))
        service = open_service(
            replace(read_setup(options.place, options, tools), streams=streams), of_cases=suite.findings
        )
        describe_local(service)
        caller = service.make_caller()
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
        _note_unused_context(options, caller.prompts.variants)
    return caller, service


def describe_local(service: LocalService) -> None:
    if service.plan.warnings:
        print(format_findings(service.plan.warnings, sys.stderr), file=sys.stderr)
    for text in service.describe():
        note(text)


def _load_if_possible(suite: Suite, folder: Path) -> list[Any]:
    tools = []
    for name in suite.tools:
        try:
            tools += load_case_tools([name], folder)
        except UsageError as error:
            note(f"the cases list {name}, whose tools are not offered. {error}")
    return tools


def reopen_deployed(options: argparse.Namespace) -> Caller:
    folder = options.draft or options.prompts
    return open_deployed(
        options.place, folder, options, load_tools(options.tools), is_draft=bool(options.draft)
    )


def _note_unused_context(options: argparse.Namespace, variants: Variants) -> None:
    known = ", ".join(f"{key}={value}" for key, texts in variants.items() for value in texts) or "none"
    for key, value in options.context:
        if value not in variants.get(key, {}):
            note(f"{key}={value} selects no variant. The folder has: {known}.")
