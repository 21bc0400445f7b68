"""`prompted-agent ask DIR|ARN QUESTION`."""

import argparse
import sys
from typing import Any

from prompted_agent.cli._agents import (
    add_talking_arguments,
    check_talking_options,
    explain,
    is_deployed,
    note,
    note_ending,
    note_unused_context,
    open_agent,
    show_stream,
    with_approvals,
    write,
)
from prompted_agent.cli._options import select_text
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._trace import add_instruction_argument, read_instruction
from prompted_agent.cli._trace_view import show_trace
from prompted_agent.findings import UsageError
from prompted_agent.local.direct import BedrockModel, DirectModel, ServedModel
from prompted_agent.local.region import find_own_region
from prompted_agent.prompts import ORCHESTRATION
from prompted_agent.runtime import (
    AgentError,
    Answer,
)
from prompted_agent.targets.chat import load_for_caller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_talking_arguments(parser)
    parser.add_argument("question", metavar="QUESTION")
    parser.add_argument("--trace", action="store_true", help="show each step, and the prompt that was sent")
    add_instruction_argument(parser)


def run(options: argparse.Namespace) -> int:
    check_talking_options(options)
    if not options.question.strip():
        raise UsageError("The question is blank.")
    instruction = read_instruction(options)
    has_loop = is_deployed(options.target) or bool(options.tools)
    # Text that is piped waits for the whole answer, so that it holds nothing else.
    live = has_loop and sys.stdout.isatty() and not options.trace
    try:
        answer = _ask_agent(options, live) if has_loop else _ask_folder(options)
    except AgentError as error:
        if options.trace:
            show_trace(error.trace, sys.stdout, instruction)
        if error.text:
            write("\n" if live else error.text + "\n")
        print(f"prompted-agent ask: {explain(error)}", file=sys.stderr)
        return 1
    if options.trace:
        show_trace(answer.trace, sys.stdout, instruction)
    else:
        write("\n" if live else answer.text.rstrip("\n") + "\n")
    note_ending(answer)
    return 0


def _ask_agent(options: argparse.Namespace, live: bool) -> Answer:
    with open_agent(options) as opened:
        client = with_approvals(opened) if sys.stdin.isatty() else opened
        given: dict[str, Any] = {"context": dict(options.context), "session": options.session}
        if live:
            return show_stream(client.stream(options.question, **given), shows_tools=False)
        return client.ask(options.question, **given)


def _ask_folder(options: argparse.Namespace) -> Answer:
    # Another server's model names mean nothing to Bedrock's rules.
    bedrock_model = None if options.base_url else options.model
    spec, warnings = load_for_caller(
        [*options.layer, options.target],
        variables=dict(options.var),
        model=bedrock_model,
        user_input=options.user_input,
        region=None if options.base_url else find_own_region(),
    )
    step = spec.steps.get(ORCHESTRATION)
    # On Bedrock Agents, the step's own model is the one that answers.
    named = step.model if step and step.own_model and not options.model else spec.folder.model
    model: DirectModel
    if options.base_url and (name := options.model or (named and named.text)):
        model = ServedModel(spec, name, options.base_url)
    elif named:
        model = BedrockModel(spec, named)
    else:
        raise UsageError("No model is named. Pass --model, or set model in agent.toml.")
    if warnings:
        print(format_findings(warnings, sys.stderr), file=sys.stderr)
    note("this goes straight to the model, without the agent's tools, skills, knowledge bases or guardrail.")
    if step:
        note("Bedrock Agents would add its own frame around this prompt, and the model's default settings.")
    note_unused_context(options, spec.folder.variant_texts)
    for setting in model.left_out:
        note(f"{setting} is left out: there is no common way to send it to this model.")
    return model.ask(spec.system, options.question, select_text(spec, options))
