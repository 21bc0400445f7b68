"""How the service tells the model of search results, and reads the citations out of its answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prompted_agent.local.agents import _wording
from prompted_agent.local.agents._actions import Action, element, enclose
from prompted_agent.local.documents import LocalBase, Passage

QUERY = "searchQuery"


def describe_search(base: LocalBase) -> Action:
    parameter = {"type": "string", "description": _wording.SEARCH_PARAMETER, "required": True}
    return Action(f"x_amz_knowledgebase_{base.id}", "Search", base.description, {QUERY: parameter}, base=base)


def write_for_generation(passages: Sequence[Passage]) -> str:
    """`$search_results$`."""
    return "\n".join(
        enclose("search_result", enclose("content", each.text), enclose("source", each.id))
        for each in passages
    )


def write_as_result(passages: Sequence[Passage]) -> str:
    """Where no generation step reads them first."""
    parts = (
        enclose("answer_part", enclose("text", each.text), enclose("sources", element("source", each.id)))
        for each in passages
    )
    return f"{_wording.SEARCH_RESULTS}\n{enclose('search_result', *parts)}"


def write_generated(reply: str) -> str:
    inside = reply.partition("<answer>")[2].partition("</answer>")[0] if "<answer>" in reply else reply
    return _wording.GENERATED + "\n" + enclose("search_result", inside.replace("\n", "\\n"))


def read_citations(reply: str, answer: str, retrieved: Mapping[str, Passage]) -> Iterator[dict[str, Any]]:
    """Each part of the `reply` that names a retrieved passage, and that the delivered `answer` still has."""
    for part in reply.rpartition("<answer>")[2].split("<answer_part>")[1:]:
        text = part.partition("<text>")[2].partition("</text>")[0].strip()
        ids = dict.fromkeys(re.findall(r"<source>\s*(\w+)\s*</source>", part))
        cited = [retrieved[id].as_reference() for id in ids if id in retrieved]
        if text and cited and (start := answer.find(text)) >= 0:
            said = {"text": text, "span": {"start": start, "end": start + len(text) - 1}}
            yield {"generatedResponsePart": {"textResponsePart": said}, "retrievedReferences": cited}
