"""Builds a step's parts into a template for a model family, or into a plain system prompt."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from prompted_agent.models import Family
from prompted_agent.prompts._examples import Turn, read_examples
from prompted_agent.prompts._frames import FRAMES, Frame, orchestration_frame
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._steps import ORCHESTRATION, PLACEHOLDER

PARSER_TAG = re.compile(r"</?(answer|thinking)>")
_SPEAKER = re.compile(r"\$(ai_prefix|human_prefix)\$")


@dataclass(frozen=True)
class Parts:
    pieces: Mapping[str, Piece]
    speakers: Mapping[str, str]

    def text(self, part: str) -> str:
        return self._named(self.pieces[part].text).strip() if part in self.pieces else ""

    def turns(self) -> list[Turn]:
        turns = read_examples(self.pieces["examples"], self.speakers) if "examples" in self.pieces else []
        return [Turn(role, self._named(text)) for role, text in turns]

    def transcript(self, turns: Iterable[Turn]) -> str:
        """Examples as prose, for a prompt that has no messages."""
        names = {"user": self.speakers["human_prefix"], "assistant": self.speakers["ai_prefix"]}
        lines = "\n".join(f"{names[role].rstrip(': ')}: {text}" for role, text in turns)
        return f"These exchanges are examples, and not part of the conversation:\n{lines}" if lines else ""

    def _named(self, text: str) -> str:
        return _SPEAKER.sub(lambda found: self.speakers[found[1]].rstrip(": "), text)


def build_template(
    step: str, parts: Parts, family: Family, *, reasons: bool = True, supervisor: bool = False
) -> dict[str, Any] | str:
    """The step's template: a JSON value, or text where the family takes text for this step."""
    orchestrates = step == ORCHESTRATION
    frame = (
        orchestration_frame(family, reasons=reasons, supervisor=supervisor) if orchestrates else FRAMES[step]
    )
    texts = {part: parts.text(part) for part in ("prefix", "format_instructions", "safety", "suffix")}
    placed = set(PLACEHOLDER.findall("\n".join(texts.values())))
    request = frame.request
    # As in LangChain, a suffix may hold the input. It is then the user's message.
    if request == "$question$" and request in texts["suffix"]:
        request, texts["suffix"] = texts["suffix"], ""

    def unplaced(paragraphs: Iterable[str]) -> list[str]:
        return [text for text in paragraphs if text.strip("$") not in placed]

    system = [texts["prefix"], *unplaced(["$instruction$"] if orchestrates else [])]
    system += [texts["format_instructions"], texts["safety"], *unplaced(frame.system), texts["suffix"]]
    turns = [Turn(role, text if role == "user" else _wrapped(text, frame)) for role, text in parts.turns()]
    if step in family.text_steps:
        return paragraphs([*system, parts.transcript(turns), request])
    turns.append(Turn("user", request))
    if orchestrates:
        turns += [
            Turn("assistant", text) for text in (*unplaced(["$agent_scratchpad$"]), frame.prefill) if text
        ]
    return json_template(family, paragraphs(system), turns)


def json_template(family: Family, system: str, turns: Iterable[Turn]) -> dict[str, Any]:
    def content(text: str) -> object:
        if family.shape == "string":
            return text
        return [{"type": "text", "text": text} if family.shape == "typed" else {"text": text}]

    version = {} if family.shape == "converse" else {"anthropic_version": "bedrock-2023-05-31"}
    messages = [{"role": role, "content": content(text)} for role, text in turns]
    return {**version, "system": system, "messages": messages}


def build_system_prompt(instruction: str, parts: Parts) -> str:
    """The same prompt for a target that fills no placeholders and parses no tags."""
    texts = [parts.text(part) for part in ("prefix", "format_instructions", "safety", "suffix")]
    if not any("$instruction$" in text for text in texts):
        texts.insert(1, "$instruction$")
    turns = [Turn(role, _untagged(text).strip()) for role, text in parts.turns()]
    texts.insert(-1, parts.transcript(turns))
    # The instruction goes in last, so that it stays as its author wrote it.
    return paragraphs(_plain(text).replace("$instruction$", instruction) for text in texts)


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text)


def _wrapped(reply: str, frame: Frame) -> str:
    opening = frame.reply.partition("{}")[0]
    if opening in reply:
        return reply
    reasoning, end, answer = reply.rpartition("</thinking>")
    return reasoning + end + frame.reply.format(answer.strip())


def _untagged(text: str) -> str:
    return PARSER_TAG.sub(
        "", re.sub(r"<thinking>(?:(?!<thinking>).)*?</thinking>", "", text, flags=re.DOTALL)
    )


def _plain(text: str) -> str:
    # `say <answer>No</answer>` keeps its words; a sentence that is about the tags goes.
    text = re.sub(r"<answer>(?!\s*(?:and|\.\.\.|…)?\s*</)([^<]*)</answer>", r"\1", text)
    lines = []
    for line in text.split("\n"):
        sentences = re.split(r"(?<=[.!?] )|(?<=。)", line)
        kept = "".join(sentence for sentence in sentences if not PARSER_TAG.search(sentence))
        kept = PLACEHOLDER.sub(lambda found: found[0] if found[1] == "instruction" else "", kept)
        # A label such as `Question: $question$` is nothing without its value.
        if kept == line or (kept.strip(" -*") and not kept.rstrip().endswith((":", "："))):
            lines.append(kept if kept == line else kept.rstrip())
    return "\n".join(lines).strip()
