"""Reads a model's reply as the service's parsers do, slips and all."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from prompted_agent.local.model import Reply

_ANSWER, _CALLS = "<answer>", "<function_calls>"


@dataclass(frozen=True)
class ModelCall:
    name: str
    arguments: Any  # a table, unless the model wrote something else
    id: str = ""  # of a native call
    as_written: str = ""  # of an XML call


class Reading(NamedTuple):
    thought: str
    calls: Sequence[ModelCall]
    answer: str  # it counts where there are no calls


def read_orchestration(reply: Reply, prefill: str, *, is_xml: bool) -> Reading:
    # A prefill may have opened the answer, and then none of the reply is a thought.
    is_answering = prefill.rfind(_ANSWER) > prefill.rfind("</answer>") and _ANSWER not in reply.text
    text = _ANSWER + reply.text if is_answering else reply.text
    calls = [ModelCall(call["name"], call["input"], call["toolUseId"]) for call in reply.calls]
    if is_xml and text.rfind(_CALLS) > text.rfind(_ANSWER):
        calls = list(_read_xml_calls(text.partition(_CALLS)[2]))
    thought = _read_thought(re.split(f"{_ANSWER}|{_CALLS}", text)[0], first_only=is_xml)
    return Reading(thought, calls, read_answer(text))


def is_usable(reply: Reply) -> bool:
    """The service goes on with text that the limit on tokens has cut. No call is run that may be cut."""
    is_cut_text = reply.stop_reason == "max_tokens" and not (reply.calls or _CALLS in reply.text)
    return reply.is_whole or (is_cut_text and bool(read_answer(reply.text).strip()))


def read_category(text: str) -> tuple[bool, str]:
    """Whether pre-processing lets the input through, and its reasoning."""
    category, thought = _find_inside("category", text), _find_inside("thinking", text)
    return (category or "").upper() in ("D", "E"), thought or ""


def read_final_response(text: str) -> str | None:
    return _find_inside("final_response", text)


def _find_inside(tag: str, text: str) -> str | None:
    inside, closing, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inside.strip() if closing else None


def _read_thought(text: str, *, first_only: bool) -> str:
    if "</thinking>" in text:
        text = (text.partition if first_only else text.rpartition)("</thinking>")[0]
    before, opening, after = text.partition("<thinking>")
    return (after if opening else before).strip()


def read_answer(text: str) -> str:
    """Without <answer>, all the text is the answer. That is how reasoning leaks."""
    if _ANSWER in text:
        text = text.partition(_ANSWER)[2].partition("</answer>")[0]
    kept = []
    for number, part in enumerate(text.split("<sources>")):
        kept.append(part.partition("</sources>")[2] if number else part)
    return re.sub("</?(?:thinking|answer_part|text)>", "", "".join(kept).lstrip())


def _read_xml_calls(text: str) -> Iterator[ModelCall]:
    # A stop sequence takes the last closing tags.
    text = text.partition("</function_calls>")[0]
    for part in text.split("<invoke>")[1:] or [text]:
        body = part.partition("</invoke>")[0]
        arguments = _read_xml_arguments(_find_inside("parameters", body) or "")
        yield ModelCall(
            _find_inside("tool_name", body) or "", arguments, as_written=f"<invoke>{body}</invoke>"
        )


def _read_xml_arguments(text: str) -> dict[str, str]:
    arguments = {}
    while opening := re.search(r"<([\w.-]+)>", text):
        value, _, text = text[opening.end() :].partition(f"</{opening[1]}>")
        arguments[opening[1]] = value.replace("\\n", "").strip()
    return arguments
