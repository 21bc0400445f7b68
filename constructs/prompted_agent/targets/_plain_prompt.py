"""Builds parts into a prompt with no placeholders and no tags, and says what that leaves out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent.checks import MOST_PER_FILE
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import PLACEHOLDER, Parts, Turn, paragraphs

DROPPED = Rule(
    "harness-dropped",
    "warning",
    "A harness or a LangChain agent has one system prompt, and no steps, placeholders or parser.",
    _evidence.MAINTENANCE,
)

_PARSER_TAG = re.compile(r"</?(answer|thinking)>")
_THOUGHT = re.compile(r"<thinking>(?:(?!<thinking>).)*?</thinking>", re.DOTALL)
_PROSE = ("prefix", "format_instructions", "safety", "suffix")


def build_system_prompt(instruction: str, parts: Parts) -> str:
    texts = [parts.text(part) for part in _PROSE]
    if not any("$instruction$" in text for text in texts):
        texts.insert(1, "$instruction$")
    turns = [Turn(role, _PARSER_TAG.sub("", _THOUGHT.sub("", text)).strip()) for role, text in parts.turns()]
    texts.insert(-1, parts.transcript(turns))
    # The instruction goes in last, so that it stays as its author wrote it.
    return paragraphs(_make_plain(text)[0].replace("$instruction$", instruction) for text in texts)


def check_what_is_left_out(parts: Parts) -> Iterator[Finding]:
    for part, piece in parts.pieces.items():
        if part in _PROSE:
            lost = _make_plain(piece.text)[1]
        else:
            lost = _THOUGHT.findall(piece.text) + _make_plain(_PARSER_TAG.sub("", piece.text))[1]
        seen: Counter[str] = Counter()
        for text in lost[:MOST_PER_FILE]:
            seen[text] += 1
            message = f'Tags and placeholders mean nothing here, so this is left out: "{text}"'
            fix = "Say it without the tag or placeholder, or remove it. An agent's template adds its own."
            yield DROPPED.at(piece.find(text, seen[text]), message, fix)
        found = [match for match in PLACEHOLDER.finditer(piece.text) if match[1] != "instruction"]
        for match in [] if lost else [*found, *_PARSER_TAG.finditer(piece.text)][:1]:
            message = f"{match[0]} and the like mean nothing here, and are left out."
            yield DROPPED.at(
                piece.at(match.start()), message, "Remove them: an agent's template adds its own."
            )


def _make_plain(text: str) -> tuple[str, list[str]]:
    """The text, and the author's words that it has lost."""
    # `say <answer>No</answer>` keeps its words; a sentence that is about the tags goes.
    text = re.sub(r"<answer>(?!\s*(?:and|\.\.\.|…)?\s*</)([^<]*)</answer>", r"\1", text)
    lines: list[str] = []
    lost: list[str] = []
    for line in text.split("\n"):
        sentences = re.split(r"(?<=[.!?] )|(?<=。)", line)
        kept = "".join(sentence for sentence in sentences if not _PARSER_TAG.search(sentence))
        kept = PLACEHOLDER.sub(lambda found: found[0] if found[1] == "instruction" else "", kept)
        if kept == line:
            lines.append(line)
        elif kept.strip(" -*") and not kept.rstrip().endswith((":", "：")):
            lines.append(kept.rstrip())
            lost += (sentence.strip() for sentence in sentences if _PARSER_TAG.search(sentence))
        elif PLACEHOLDER.sub("", line).strip(" -*"):
            # A label such as `Question: $question$` is nothing without its value.
            lost.append(line.strip())
    return "\n".join(lines).strip(), lost
