"""`prompted-agent ask DIR|ARN QUESTION`."""

import argparse
import json
import sys

from prompted_agent._terminal import printable
from prompted_agent.cli._options import add_pairs, select_text
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._trace import add_instruction_argument, read_instruction
from prompted_agent.cli._trace_view import show_trace
from prompted_agent.findings import UsageError
from prompted_agent.local import BedrockModel, DirectModel, ServedModel
from prompted_agent.prompts import ORCHESTRATION
from prompted_agent.runtime import (
    AgentClient,
    AgentError,
    Answer,
    ConfigurationError,
    ConfirmationRequired,
    Finished,
    TextDelta,
    ToolCall,
)
from prompted_agent.runtime.backends import choose_backend
from prompted_agent.runtime.prompts import RenderedPrompts, Variants
from prompted_agent.targets.chat import load_for_caller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="DIR|ARN", help="a prompt folder, or a deployed agent")
    parser.add_argument("question", metavar="QUESTION")
    add_pairs(parser, "--context", "a value that selects a variant")
    add_pairs(parser, "--var", "a value for the folder's templates")
    parser.add_argument("--trace", action="store_true", help="show each step, and the prompt that was sent")
    add_instruction_argument(parser)
    folder = parser.add_argument_group("with a folder")
    folder.add_argument("--model", metavar="ID", help="the model, in place of the one in agent.toml")
    folder.add_argument("--base-url", metavar="URL", help="an OpenAI-compatible server, in place of Bedrock")
    deployed = parser.add_argument_group("with an ARN")
    deployed.add_argument("--prompts", metavar="DIR", help="the agent's folder, which has the variants")
    deployed.add_argument("--user-input", action="store_true", help="the harness was given user_input=True")
    deployed.add_argument("--session", metavar="NAME", help="continue the conversation of this name")


def run(options: argparse.Namespace) -> int:
    deployed = options.target.startswith("arn:")
    for name in ("model", "base_url") if deployed else ("prompts", "session"):
        if getattr(options, name) is not None:
            raise UsageError(f"--{name.replace('_', '-')} goes with {'a folder' if deployed else 'an ARN'}.")
    if not options.question.strip():
        raise UsageError("The question is blank.")
    instruction = read_instruction(options)
    # Text that is piped waits for the whole answer, so that it holds nothing else.
    live = deployed and sys.stdout.isatty() and not options.trace
    try:
        answer = _ask_agent(options, live) if deployed else _ask_folder(options)
    except AgentError as error:
        if options.trace:
            show_trace(error.trace, sys.stdout, instruction)
        if error.text:
            _write("\n" if live else error.text + "\n")
        print(f"prompted-agent ask: {printable(_explained(error))}", file=sys.stderr)
        return 1
    if options.trace:
        show_trace(answer.trace, sys.stdout, instruction)
    else:
        _write("\n" if live else answer.text.rstrip("\n") + "\n")
    for location in dict.fromkeys(source.location for cited in answer.citations for source in cited.sources):
        _note(f"source: {location}")
    for file in answer.files:
        _note(f"the agent made {file.name} ({len(file.data):,} bytes), which is not saved.")
    if answer.stop_reason not in ("end_turn", "stop_sequence"):
        _note(f"the answer ended with {answer.stop_reason}.")
    return 0


def _ask_folder(options: argparse.Namespace) -> Answer:
    if options.base_url is not None and not options.base_url.startswith(("http://", "https://")):
        raise UsageError(f"--base-url {options.base_url} must start with http:// or https://.")
    # Another server's model names mean nothing to Bedrock's rules.
    bedrock_model = None if options.base_url else options.model
    spec, warnings = load_for_caller(options.target, variables=dict(options.var), model=bedrock_model)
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
    _note("this goes straight to the model, without the agent's tools, knowledge bases or guardrail.")
    if step:
        _note("Bedrock Agents would add its own frame around this prompt, and the model's default settings.")
    _note_unused_context(options, spec.folder.variant_texts)
    for setting in model.left_out:
        _note(f"{setting} is left out: there is no common way to send it to this model.")
    return model.ask(spec.system, options.question, select_text(spec, options))


def _ask_agent(options: argparse.Namespace, live: bool) -> Answer:
    try:
        needs_system = choose_backend(options.target).replaces_prompt
    except ConfigurationError as error:
        raise UsageError(str(error)) from error
    prompts = None
    if options.prompts:
        spec, _ = load_for_caller(
            options.prompts,
            variables=dict(options.var),
            user_input=options.user_input,
            variants_only=not needs_system,
        )
        prompts = RenderedPrompts(spec.system, spec.folder.variant_texts)
        _note_unused_context(options, prompts.variants)
    elif options.context or options.var:
        _note("--context and --var do nothing without --prompts DIR, because the caller adds the variants.")
    client = AgentClient(options.target, prompts=prompts, confirm=_confirm if sys.stdin.isatty() else None)
    context = dict(options.context)
    if not live:
        return client.ask(options.question, context=context, session=options.session)
    for event in client.stream(options.question, context=context, session=options.session):
        if isinstance(event, TextDelta):
            _write(event.text)
        elif isinstance(event, Finished):
            answer = event.answer
    return answer


def _confirm(call: ToolCall) -> bool:
    print(f"Allow {printable(_shown(call))}? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _shown(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def _explained(error: AgentError) -> str:
    if isinstance(error, ConfirmationRequired):
        return f"The agent wants approval for {', '.join(map(_shown, error.calls))}. Ask from a terminal."
    return str(error)


def _note_unused_context(options: argparse.Namespace, variants: Variants) -> None:
    known = ", ".join(f"{key}={value}" for key, texts in variants.items() for value in texts) or "none"
    for key, value in options.context:
        if value not in variants.get(key, {}):
            _note(f"{key}={value} selects no variant. The folder has: {known}.")


def _write(text: str) -> None:
    print(printable(text.replace("\r\n", "\n")), end="", flush=True)


def _note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)
