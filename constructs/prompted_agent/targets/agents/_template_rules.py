"""Whole templates: their format, their messages, and the tags that their parser waits for."""

from collections.abc import Iterable, Iterator
from typing import Any

from prompted_agent import _evidence
from prompted_agent._spelling import nearest
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import CLAUDE_4, Family
from prompted_agent.prompts import (
    KNOWLEDGE_BASE,
    MEMORY,
    ORCHESTRATION,
    POST_PROCESSING,
    PRE_PROCESSING,
    ROUTING,
    Piece,
)
from prompted_agent.targets._spec import BuiltStep
from prompted_agent.targets.agents._inference import default_inference

NEEDS_JSON = Rule(
    "template-needs-json",
    "error",
    "From Claude 3 on, most steps take JSON, and the service refuses plain text.",
    _evidence.INVALID_JSON_REPORT,
    is_liftable=True,
)
STRUCTURE = Rule(
    "template-structure",
    "error",
    "A JSON template is an object whose `messages` each have a `role` and a `content`.",
    _evidence.TEMPLATES,
    is_liftable=True,
)
SHAPE = Rule(
    "template-shape", "warning", "Each model family has its own template format.", _evidence.TEMPLATES
)
FIRST_MESSAGE = Rule(
    "first-message", "warning", "Models expect a conversation to start with the user.", _evidence.TEMPLATES
)
PREFILL = Rule(
    "prefill",
    "warning",
    "Called directly, Claude 4.6 and later refuse a conversation that ends in assistant text.",
    "https://github.com/strands-agents/sdk-python/issues/1694",
)
PARSER_TAG = Rule(
    "parser-tag",
    "warning",
    "The service reads a step's result from a tag, which the template has to ask for.",
    _evidence.PARSER,
)

STOPS_EARLY = Rule(
    "stop-before-answer",
    "warning",
    "A reply ends at its first stop sequence, so one that comes before the answer loses the answer.",
    _evidence.PARSER,
)

# What a reply writes on the way to its result, if its template asks for the first of each group.
_ON_THE_WAY = {
    ORCHESTRATION: (("<answer>",), ("<thinking>", "</thinking>"), ("<function_calls>", "<invoke>")),
    PRE_PROCESSING: (("<category>", "</category>"), ("<thinking>", "</thinking>")),
    POST_PROCESSING: (("<final_response>", "</final_response>"),),
}
_TAGS = {
    PRE_PROCESSING: "<category>",
    POST_PROCESSING: "<final_response>",
    MEMORY: "<summary>",
    ROUTING: "<a>",
}
_SHAPES = {
    "string": '"anthropic_version", and each content as a string',
    "typed": '"anthropic_version", and each content as [{"type": "text", "text": ...}]',
    "converse": 'no "anthropic_version", and each content as [{"text": ...}]',
}


def check_templates(steps: Iterable[BuiltStep]) -> Iterator[Finding]:
    for step in steps:
        yield from _check_stops(step)
        if step.whole is None or not (step.is_json or step.content):
            continue
        family = step.family
        if not step.is_json:
            yield from _plain_text(step, step.whole, family)
        elif family and family.shape == "text":
            message = f"This is JSON, and {family.name} models take plain text."
            yield SHAPE.at(step.whole.start, message, "Rewrite it as text, or change the model.")
        elif problems := list(_structure(step.content, step.whole)):
            yield from problems
        else:
            yield from _conversation(step, step.whole, family)
        tag = _TAGS.get(step.name)
        if tag and not step.custom_parser and not any(tag in text for text in strings_in(step.content)):
            message = f"The template never asks for {tag}, where the service looks for this step's result."
            yield PARSER_TAG.at(step.whole.start, message, "Ask for it, or set custom_parser for the step.")


def _check_stops(step: BuiltStep) -> Iterator[Finding]:
    given = step.given.get("stop_sequences")
    if not (given and given.value) or step.custom_parser:
        return
    asked, prefill = "\n".join(strings_in(step.content)), _find_prefill(step.content)
    tags = [tag for group in _ON_THE_WAY.get(step.name, ()) if group[0] in asked for tag in group]
    # Nova's own stop sequences keep it from thinking twice.
    usual = default_inference(step.name, step.model.facts if step.model else None).get("stop_sequences", ())
    for stop in given.value:
        met = [tag for tag in tags if stop.strip() and stop.strip() in tag and tag not in prefill]
        if met and stop not in usual:
            message = f"The stop sequence {stop!r} ends the reply at {met[0]}, before its result is whole."
            yield STOPS_EARLY.at(
                given.where, message, "Remove it, or stop at a text that follows the result."
            )


def _find_prefill(content: object) -> str:
    match content:
        case {"messages": [*_, {"role": "assistant", "content": last}]}:
            return "".join(strings_in(last))
    return ""


def _plain_text(step: BuiltStep, piece: Piece, family: Family | None) -> Iterator[Finding]:
    if family and family.shape != "text" and step.name not in (KNOWLEDGE_BASE, ROUTING):
        message = f"This is plain text, and {step.name} needs JSON on {family.name} models."
        fix = f"Move the prose to {step.name}/prefix.md, from which the JSON is built for you."
        yield NEEDS_JSON.at(piece.start, message, fix)


def _structure(content: Any, piece: Piece) -> Iterator[Finding]:
    fix = 'Write {"system": "...", "messages": [{"role": "user", "content": ...}]}.'
    if not isinstance(content, dict):
        yield STRUCTURE.at(piece.start, "The template is not a JSON object.", fix)
        return
    misspelt = list(_misspelt_keys(content, ("system", "messages", "anthropic_version"), piece))
    yield from misspelt
    messages = content.get("messages")
    if not isinstance(messages, list) or not messages:
        if not misspelt:
            yield STRUCTURE.at(piece.find('"messages"'), "The template has no list of messages.", fix)
        return
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict) or not isinstance(message.get("content"), str | list):
            cause = f"Message {number} has no content, as a string or a list."
            yield STRUCTURE.at(piece.find('"role"', number), cause, fix)
        elif message.get("role") not in ("user", "assistant"):
            cause = f"Message {number} has the role {message.get('role')!r}."
            advice = 'Use "user" or "assistant". System text goes in the top-level "system".'
            yield STRUCTURE.at(piece.find('"role"', number), cause, advice)
        else:
            for block in message["content"] if isinstance(message["content"], list) else ():
                yield from _misspelt_keys(block if isinstance(block, dict) else {}, ("text", "type"), piece)


def _misspelt_keys(table: dict[str, Any], known: tuple[str, ...], piece: Piece) -> Iterator[Finding]:
    for key in table:
        if key not in known and (meant := nearest(key, known)) and meant not in table:
            yield STRUCTURE.at(
                piece.find(f'"{key}"'), f'"{key}" is not a known key.', f'Did you mean "{meant}"?'
            )


def _conversation(step: BuiltStep, piece: Piece, family: Family | None) -> Iterator[Finding]:
    messages = step.content["messages"]
    if messages[0]["role"] != "user":
        fix = "Put a user message first, or move this text to the system prompt."
        yield FIRST_MESSAGE.at(piece.find('"role"'), "The first message is the assistant's.", fix)
    if family and _is_foreign(step, family):
        message = f"The template has the shape of another family than {family.name}."
        yield SHAPE.at(piece.start, message, f"Give it {_SHAPES[family.shape]}, or use parts.")
    if (
        step.model
        and step.model.facts
        and not step.model.facts.prefill
        and messages[-1]["role"] == "assistant"
    ):
        content = messages[-1]["content"]
        texts = (
            [content] if isinstance(content, str) else [b.get("text") for b in content if isinstance(b, dict)]
        )
        # The service drops a scratchpad that is empty, so that alone is no prefill.
        if any(isinstance(text, str) and text.replace("$agent_scratchpad$", "").strip() for text in texts):
            message = f"The last message starts the assistant's reply, which {step.model.id} refuses."
            yield PREFILL.at(piece.find('"role"', len(messages)), message, "Ask for it in the system prompt.")


def _is_foreign(step: BuiltStep, family: Family) -> bool:
    versioned = "anthropic_version" in step.content
    as_strings = isinstance(step.content["messages"][0]["content"], str)
    if family is CLAUDE_4:
        # Its own format is unrecorded, so only the oldest one is doubted.
        return as_strings and step.name == ORCHESTRATION
    if family.shape == "converse":
        return versioned or as_strings
    # The service's own prompts for the other steps mix strings and blocks.
    return not versioned or (step.name == ORCHESTRATION and as_strings != (family.shape == "string"))
