"""`prompted-agent render`: shows what the model would be sent."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent._terminal import printable
from prompted_agent.checks import run_checks
from prompted_agent.cli._folders import folder_request
from prompted_agent.cli._options import add_model_and_target, add_pairs
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._style import paint
from prompted_agent.findings import PromptError, UsageError, has_errors
from prompted_agent.prompts import ORCHESTRATION, PLACEHOLDER, STEPS, Plan, StepPlan, load, step_named
from prompted_agent.runtime.prompts import REQUEST_ATTRIBUTE, added_text, join_prompt

Section = tuple[str, str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a prompt folder")
    add_model_and_target(parser)
    parser.add_argument("--step", default=ORCHESTRATION, help="the step to show (default: %(default)s)")
    parser.add_argument("--question", metavar="TEXT", help="the user's question")
    add_pairs(parser, "--var", "a variable's value")
    add_pairs(parser, "--context", "a value of the request's context, which selects a variant")
    parser.add_argument("--explain", action="store_true", help="show which layer each piece came from")


def run(options: argparse.Namespace) -> int:
    name = step_named(options.step)
    if name is None:
        raise UsageError(f"There is no step {options.step!r}. {suggestion(options.step, STEPS)}")
    if options.target == "harness" and name != ORCHESTRATION:
        raise UsageError("A harness has one system prompt and no steps. Leave out --step.")
    request = folder_request(options)
    plan = load(options.folder, request)
    findings = run_checks(plan)
    if has_errors(plan.findings):
        raise PromptError(findings)
    added = added_text(plan.variant_texts, dict(options.context))
    if options.target == "harness":
        sections = [("system", join_prompt(plan.system, added)), ("user", options.question or "$question$")]
    else:
        sections = list(_agent_sections(plan, name, options.question, added))
    step = plan.steps.get(name)
    if step and step.inference:
        sections.append(("inference", _pairs(step.inference)))
    if options.explain:
        sections.append(("origins", "\n".join(_origins(plan, step))))
    for title, text in sections:
        print(paint(f"── {printable(title)} ──", "bold", sys.stdout))
        print(_marked(text), end="\n\n")
    if findings:
        print(format_findings(findings, sys.stderr), file=sys.stderr)
    return int(has_errors(findings))


def _agent_sections(plan: Plan, name: str, question: str | None, added: str) -> Iterator[Section]:
    values = {"instruction": plan.deployed_instruction} if name == ORCHESTRATION else {}
    if question is not None:
        values |= dict.fromkeys(("question", "last_user_request"), question)
    if added:
        values["prompt_session_attributes"] = f"{REQUEST_ATTRIBUTE}: {added}"

    def filled(text: str) -> str:
        return PLACEHOLDER.sub(
            lambda found: _literal(values[found[1]]) if found[1] in values else found[0], text
        )

    step = plan.steps.get(name)
    if step and not step.enabled:
        yield name, "This step is disabled."
    elif step is None or step.content is None:
        yield name, "The service's own prompt is used." if step is None else "Give its variables with --var."
        if name == ORCHESTRATION:
            yield "instruction", filled("$instruction$\n\n$prompt_session_attributes$")
            yield "user", filled("$question$")
    else:
        yield from ((title, filled(text)) for title, text in _messages(step))


def _messages(step: StepPlan) -> Iterator[Section]:
    content = step.content
    if not isinstance(content, dict) or not isinstance(content.get("messages"), list):
        yield "prompt", step.template
        return
    if "system" in content:
        yield "system", _text_of(content["system"])
    for message in content["messages"]:
        table = message if isinstance(message, dict) else {"content": message}
        yield str(table.get("role")), _text_of(table.get("content"))


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text_of, content))
    text = content.get("text") if isinstance(content, dict) else content
    return text if isinstance(text, str) else json.dumps(content, ensure_ascii=False)


# A dollar sign in the question or the instruction is text, so it is hidden while placeholders are marked.
_DOLLAR = "\ud803"


def _literal(text: str) -> str:
    return text.replace("$", _DOLLAR)


def _marked(text: str) -> str:
    chunks = PLACEHOLDER.split(text.rstrip().lstrip("\n"))
    return "".join(
        paint(f"«${chunk}$: filled by the service»", "cyan", sys.stdout)
        if index % 2
        else printable(chunk.replace(_DOLLAR, "$"))
        for index, chunk in enumerate(chunks)
    )


def _pairs(values: Mapping[str, object]) -> str:
    return "\n".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())


def _origins(plan: Plan, step: StepPlan | None) -> Iterator[str]:
    pieces = {"instruction": plan.instruction, "template": step.whole if step else None}
    pieces |= step.parts if step else {}
    pieces |= {
        f"{key}={value}": piece for key, values in plan.variants.items() for value, piece in values.items()
    }
    rows = [("layers, lowest first", ", ".join(plan.layers))]
    for label, piece in pieces.items():
        if piece:
            own = any(Path(piece.file).is_relative_to(layer) for layer in plan.layers)
            rows.append((label, piece.file if own else f"the {plan.strategy} strategy"))
            rows += [("  includes", source.file) for source in piece.sources[1:]]
    shown = (key for key in plan.settings if key[0] not in STEPS or (step and key[0] == step.name))
    rows += [(".".join(key), str(plan.settings[key].where._replace(column=None))) for key in shown]
    rows += (
        [(name, "the model's default") for name in step.inference if name not in step.given] if step else []
    )
    width = max(len(label) for label, _ in rows)
    return (f"{label:{width}}  {origin}" for label, origin in rows)
