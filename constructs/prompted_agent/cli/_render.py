"""`prompted-agent render`: shows what the model would be sent."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent._terminal import printable
from prompted_agent.cli._options import (
    add_folder_arguments,
    add_model_and_target,
    add_pairs,
    add_region,
    read_options,
    select_text,
)
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._style import paint
from prompted_agent.findings import PromptError, UsageError, has_errors
from prompted_agent.prompts import ORCHESTRATION, STEPS, read_folder, step_named
from prompted_agent.targets import Spec, build_spec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a prompt folder")
    add_model_and_target(parser)
    parser.add_argument("--step", default=ORCHESTRATION, help="the step to show (default: %(default)s)")
    parser.add_argument("--question", metavar="TEXT", help="the user's question")
    add_region(parser)
    add_folder_arguments(parser)
    add_pairs(parser, "--context", "a value of the request's context, which selects a variant")
    parser.add_argument("--explain", action="store_true", help="show which layer each piece came from")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(options: argparse.Namespace) -> int:
    name = step_named(options.step)
    if name is None:
        raise UsageError(f"There is no step {options.step!r}. {suggestion(options.step, STEPS)}")
    spec = build_spec(read_folder(options.folder, read_options(options)), options.target)
    findings = spec.check(options.region)
    if has_errors(spec.findings):
        raise PromptError(findings)
    (_print_json if options.format == "json" else _print_text)(spec, name, options)
    if findings:
        print(format_findings(findings, sys.stderr), file=sys.stderr)
    return int(has_errors(findings))


def _print_text(spec: Spec, name: str, options: argparse.Namespace) -> None:
    sections = list(spec.preview(name, options.question, select_text(spec, options)))
    if name in spec.steps and (inference := spec.steps[name].inference):
        pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in inference.items())
        sections.append(("inference", ["\n".join(pairs)]))
    if options.explain:
        rows = spec.list_origins(name)
        width = max(len(label) for label, _ in rows)
        sections.append(("origins", ["\n".join(f"{label:{width}}  {origin}" for label, origin in rows)]))
    for title, runs in sections:
        print(paint(f"── {printable(title)} ──", "bold", sys.stdout))
        print(_mark_placeholders(runs).rstrip().lstrip("\n"), end="\n\n")


def _print_json(spec: Spec, name: str, options: argparse.Namespace) -> None:
    prompts = spec.prompts
    sections = [
        {"title": title, "text": "".join(f"${run}$" if index % 2 else run for index, run in enumerate(runs))}
        for title, runs in spec.preview(name, options.question, select_text(spec, options))
    ]
    shown: dict[str, object] = {
        "target": spec.target,
        "model": prompts.model,
        "instruction": prompts.instruction,
        "system": prompts.system,
        "templates": dict(prompts.templates),
        "variants": prompts.variants,
        "step": name,
        "sections": sections,
        "inference": dict(spec.steps[name].inference) if name in spec.steps else {},
    }
    if options.explain:
        shown["origins"] = [
            {"of": label.strip(), "from": origin} for label, origin in spec.list_origins(name)
        ]
    print(json.dumps(shown, indent=2))


def _mark_placeholders(runs: Sequence[str]) -> str:
    return "".join(
        paint(f"«${run}$: filled by the service»", "cyan", sys.stdout) if index % 2 else printable(run)
        for index, run in enumerate(runs)
    )
