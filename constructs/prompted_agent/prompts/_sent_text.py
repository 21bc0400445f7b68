"""Whether a whole template sends a text to the model, word for word."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from prompted_agent.files import parse_json
from prompted_agent.findings import PromptError
from prompted_agent.prompts._folder import PromptFile


def is_sent(text: str, template: PromptFile) -> bool:
    """Only white space may differ. True of a template that cannot be read, which has an error of its own."""
    if template.piece is None:
        return True
    sent = [template.piece.text]
    if template.is_json:
        try:
            sent = list(_list_sent(parse_json(template.piece.text, template.piece.at)))
        except PromptError:
            return True
    # "5.00" is not in "15.00" or "5.000". Japanese has no spaces, so its words have no edges to hold.
    words = _normalize(text)
    before, after = r"(?<![^\W\u2e80-\uffff])", r"(?![^\W\u2e80-\uffff])"
    pattern = (
        (before if words[:1].isalnum() else "") + re.escape(words) + (after if words[-1:].isalnum() else "")
    )
    return re.search(pattern, _normalize(" ".join(sent))) is not None


def _normalize(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _list_sent(content: object) -> Iterator[str]:
    """Other keys, such as `_comment`, never reach the model."""
    if not isinstance(content, dict):
        return
    yield from _list_texts(content.get("system"))
    messages = content.get("messages")
    for message in messages if isinstance(messages, list) else ():
        texts = _list_texts(message.get("content")) if isinstance(message, dict) else []
        # The service replaces the scratchpad's message as a whole.
        if texts and not (message.get("role") == "assistant" and "$agent_scratchpad$" in "".join(texts)):
            yield from texts


def _list_texts(content: object) -> list[str]:
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return [text for text in texts if isinstance(text, str)]
