"""Holds lengths, ranges and names to a target's limits. A value that is a token is not judged."""

import re
from collections.abc import Iterator, Mapping

from prompted_agent import _evidence
from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import FolderStep

# The pattern that agents, aliases, groups, functions, parameters and collaborators share, and its fix.
AGENTS_NAME = (
    r"([0-9a-zA-Z][_-]?){1,100}",
    "Use 1 to 100 letters and digits, with single - or _ between them.",
)
MAX_STACK_BYTES = 1_000_000

INFERENCE = Rule(
    "inference-range",
    "error",
    "temperature and top_p go from 0 to 1, top_k to 500 and max_tokens to 131,072. "
    "There are at most 4 stop sequences. A warning where only the model's own ceiling is passed.",
    _evidence.AGENT_SCHEMA,
)
STOP_SEQUENCE = Rule(
    "stop-sequence",
    "warning",
    "A stop sequence that is empty, or that spells a line break as ⏎ or \\n, never stops the model.",
    _evidence.CONFIGURE,
)
NAME = Rule("name-invalid", "error", "Names and ids follow the service's patterns.", _evidence.AGENT_SCHEMA)
RANGE = Rule(
    "value-range",
    "error",
    "Descriptions, session times and other values have the service's limits.",
    _evidence.AGENT_SCHEMA,
)
STACK_SIZE = Rule(
    "stack-size",
    "error",
    "A CloudFormation template holds 1,000,000 bytes, and non-ASCII text takes up to 4 a character.",
    _evidence.CLOUDFORMATION,
)


def check_inference(step: FolderStep, ranges: Mapping[str, tuple[int, int]]) -> Iterator[Finding]:
    for name, (value, where) in step.given.items():
        if value is None or is_token(value):
            continue
        if name == "stop_sequences":
            yield from _stop_sequences(value, where, judged=step.enabled)
        elif not ranges[name][0] <= value <= ranges[name][1]:
            fix = "Give a value from {:,} to {:,}.".format(*ranges[name])
            yield INFERENCE.at(where, f"{name} of {step.name} is {value}, which is out of range.", fix)
        elif name == "max_tokens" and step.model and step.model.facts:
            ceiling = step.model.facts.max_output
            if ceiling and value > ceiling:
                message = f"max_tokens is {value:,}, and {step.model.id} writes at most about {ceiling:,}."
                yield INFERENCE.at(where, message, "Lower it.", certain=False)


def _stop_sequences(sequences: list[str], where: Location, *, judged: bool) -> Iterator[Finding]:
    if len(sequences) > 4:
        yield INFERENCE.at(where, f"There are {len(sequences)} stop sequences.", "Keep at most 4.")
    for sequence in sequences if judged else ():
        if spelt := re.search(r"[⏎↵]|\\n", sequence):
            meant = re.sub("[⏎↵]", r"\\n", sequence)
            message = f"In the stop sequence {sequence}, {spelt[0]} stands for a line break but is not one."
            yield STOP_SEQUENCE.at(where, message, f'Write "{meant}", in double quotes.')
        elif not sequence:
            yield STOP_SEQUENCE.at(where, "A stop sequence is empty.", "Remove it.")


def check_name(what: str, name: object, where: Location) -> Iterator[Finding]:
    return check_pattern(what, name, *AGENTS_NAME, where, is_name=True)


def check_pattern(
    what: str, value: object, pattern: str, fix: str, where: Location, *, is_name: bool = False
) -> Iterator[Finding]:
    if is_name and isinstance(value, str):
        # The text around a token is judged, with the shortest harmless value in its place.
        is_refused = not re.fullmatch(pattern, TOKEN_MARKER.sub("a", value))
    else:
        is_refused = not is_token(value) and not (isinstance(value, str) and re.fullmatch(pattern, value))
    if is_refused:
        yield NAME.at(where, f"{what} is {value!r:.200}, which the service refuses.", fix)


def check_length(what: str, text: object, most: int, where: Location) -> Iterator[Finding]:
    if not isinstance(text, str | None):
        yield RANGE.at(where, f"{what} is {text!r}.", "Give text.")
    elif text is not None and not is_token(text) and not (text.strip() and len(text) <= most):
        message = f"{what} has {len(text):,} characters." if text.strip() else f"{what} is empty."
        yield RANGE.at(where, message, f"Give 1 to {most:,} characters.")


def check_range(what: str, value: float | None, least: int, most: int, where: Location) -> Iterator[Finding]:
    if value is not None and not is_token(value) and not (least <= value <= most and value == int(value)):
        yield RANGE.at(where, f"{what} is {value:,g}.", f"Give a whole number from {least:,} to {most:,}.")
