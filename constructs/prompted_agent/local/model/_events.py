"""A message's content as the events of a Converse stream. A harness's stream and Strands have the same."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from prompted_agent.local.model._seam import Block


def write_blocks(blocks: Iterable[Block], first_index: int = 0) -> Iterator[dict[str, Any]]:
    for index, block in enumerate(blocks, first_index):
        start, deltas = _split(block)
        if start:
            yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
        yield from ({"contentBlockDelta": {"contentBlockIndex": index, "delta": each}} for each in deltas)
        yield {"contentBlockStop": {"contentBlockIndex": index}}


def _split(block: Block) -> tuple[Block | None, list[Block]]:
    """What its first event holds, and the deltas that follow."""
    match block:
        case {"toolUse": {"input": given, **named}}:
            return {"toolUse": named}, [
                {"toolUse": {"input": given if isinstance(given, str) else json.dumps(given)}}
            ]
        case {"toolResult": {"content": parts, **named}}:
            return {"toolResult": named}, [{"toolResult": parts}]
        case {"reasoningContent": thought}:
            return None, [
                {"reasoningContent": dict([part])} for part in thought.get("reasoningText", thought).items()
            ]
    return None, [block]
