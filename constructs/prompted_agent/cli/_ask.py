"""`prompted-agent ask DIR|ARN QUESTION`."""

import argparse
import sys
from contextlib import nullcontext
from typing import Any

from prompted_agent.cli._agents import add_talking_arguments, check_talking_options, open_agent
from prompted_agent.cli._output import prints_to_stderr
from prompted_agent.cli._talking import explain, note_ending, show_stream, with_approvals, write
from prompted_agent.cli._trace import add_instruction_argument, read_instruction
from prompted_agent.cli._trace_view import show_trace
from prompted_agent.findings import PromptError, UsageError
from prompted_agent.local.service import LocalService
from prompted_agent.runtime import AgentClient, AgentError, Answer
from prompted_agent.runtime.clients import open_client
from prompted_agent.runtime.conversation import ANSWERED, OWN_ENDINGS, Caller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_talking_arguments(parser)
    parser.add_argument("question", metavar="QUESTION")
    parser.add_argument("--trace", action="store_true", help="show each step, and each prompt that was sent")
    add_instruction_argument(parser)


def run(options: argparse.Namespace) -> int:
    check_talking_options(options)
    if not options.question.strip():
        raise UsageError("The question is blank.")
    instruction = read_instruction(options)
    # Text that is piped waits for the whole answer, so that it holds nothing else.
    live = sys.stdout.isatty() and not options.trace
    try:
        with nullcontext() if live else prints_to_stderr():
            caller, service = _open(options)
            if service:
                instruction = instruction or service.plan.spec.folder.instruction_text
            with open_client(with_approvals(caller) if sys.stdin.isatty() else caller) as client:
                answer = _ask(client, options, live)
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
    if is_blank := not (answer.text.strip() or answer.files):
        print("prompted-agent ask: The answer is blank. --trace shows the model's reply.", file=sys.stderr)
    return int(is_blank or answer.stop_reason not in (*ANSWERED, *OWN_ENDINGS))


def _open(options: argparse.Namespace) -> tuple[Caller, LocalService | None]:
    try:
        return open_agent(options, streams=False)  # so that bedrock:InvokeModel is enough
    except PromptError as error:
        if [finding.rule for finding in error.findings if finding.severity == "error"] == ["model-missing"]:
            raise UsageError("No model is named. Pass --model, or set model in agent.toml.") from None
        raise


def _ask(client: AgentClient, options: argparse.Namespace, live: bool) -> Answer:
    given: dict[str, Any] = {"context": dict(options.context), "session": options.session}
    if live:
        return show_stream(client.stream(options.question, **given), shows_tools=False)
    return client.ask(options.question, **given)
