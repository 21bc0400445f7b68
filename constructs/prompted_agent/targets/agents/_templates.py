"""Builds a step's parts into a template for a model family."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from prompted_agent.models import Family
from prompted_agent.prompts import ORCHESTRATION, PLACEHOLDER, Parts, Turn, paragraphs
from prompted_agent.targets.agents._frames import FRAMES, Frame, orchestration_frame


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


def build_text_template(step: str, parts: Parts, family: Family) -> str:
    """For a family that takes no JSON. It is only a start, since its way to call tools is not documented."""
    built = build_template(step, parts, replace(family, text_steps=(step,)))
    if step != ORCHESTRATION:
        return f"\n\nHuman: {built}\n\nAssistant:"
    system, _, request = str(built).rpartition("\n\n")
    return f"{system}\n\n$conversation_history$\n\nHuman: {request}\n\nAssistant: $agent_scratchpad$"


def json_template(family: Family, system: str, turns: Iterable[Turn]) -> dict[str, Any]:
    def content(text: str) -> object:
        if family.shape == "string":
            return text
        return [{"type": "text", "text": text} if family.shape == "typed" else {"text": text}]

    version = {} if family.shape == "converse" else {"anthropic_version": "bedrock-2023-05-31"}
    messages = [{"role": role, "content": content(text)} for role, text in turns]
    return {**version, "system": system, "messages": messages}


def _wrapped(reply: str, frame: Frame) -> str:
    opening = frame.reply.partition("{}")[0]
    if opening in reply:
        return reply
    reasoning, end, answer = reply.rpartition("</thinking>")
    return reasoning + end + frame.reply.format(answer.strip())
