"""Builds parts into a prompt with no placeholders and no tags, and says what that leaves out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent.checks import MOST_PER_FILE
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import ORCHESTRATION, PLACEHOLDER, Folder, Parts, Turn, paragraphs

DROPPED = Rule(
    "harness-dropped",
    "error",
    "A harness or a LangChain agent has one system prompt, and no steps, placeholders or parser. "
    "A warning where none of your words, and no setting of the model, is lost.",
    _evidence.MAINTENANCE,
    is_liftable=True,
)

_PARSER_TAG = re.compile(r"</?(answer|thinking)>")
_THOUGHT = re.compile(r"<thinking>(?:(?!<thinking>).)*?</thinking>", re.DOTALL)
_LABEL = re.compile(rf"[^<$]{{1,20}}[:：]\s*(?:{PLACEHOLDER.pattern})")  # such as `Question: $question$`
_PROSE = ("prefix", "format_instructions", "safety", "suffix")


def build_system_prompt(instruction: str, parts: Parts) -> str:
    texts = [parts.text(part) for part in _PROSE]
    if not any("$instruction$" in text for text in texts):
        texts.insert(1, "$instruction$")
    turns = [Turn(role, _PARSER_TAG.sub("", _THOUGHT.sub("", text)).strip()) for role, text in parts.turns()]
    texts.insert(-1, parts.transcript(turns))
    # The instruction goes in last, so that it stays as its author wrote it.
    return paragraphs(_make_plain(text)[0].replace("$instruction$", instruction) for text in texts)


def check_what_is_left_out(folder: Folder, parts: Parts) -> Iterator[Finding]:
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
            where = piece.find(text, seen[text])
            if _LABEL.fullmatch(text):
                yield DROPPED.at(where, message, fix, certain=False)
            else:
                yield folder.report_loss(DROPPED, where, message, fix, slot=(ORCHESTRATION, part))
        found = [match for match in PLACEHOLDER.finditer(piece.text) if match[1] != "instruction"]
        for match in [] if lost else [*found, *_PARSER_TAG.finditer(piece.text)][:1]:
            message = f"{match[0]} and the like mean nothing here, and are left out."
            yield DROPPED.at(
                piece.at(match.start()),
                message,
                "Remove them: an agent's template adds its own.",
                certain=False,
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
