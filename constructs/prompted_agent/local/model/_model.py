"""The one reading of a reply. Nothing above this looks at a server's own words."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from prompted_agent.local.model._seam import JUDGE, Block, ModelRequest, PromptTooLong, Reply
from prompted_agent.runtime.cases import note_model
from prompted_agent.runtime.conversation import ThinkingFilter

# A reasoning model's own tag. <thinking> is one that prompts ask for, and the service's loop reads that.
_THINK = ("think",)
_TOO_LONG = re.compile(
    "(?i)(input|prompt) is too long|context.(length|limit|size|window)|too many total text bytes"
)


class Model(ABC):
    """Threads may share one. Whatever fails is raised as an `AgentError`."""

    @abstractmethod
    def receive(self, request: ModelRequest) -> Iterator[str | Reply]:
        """As `send`, but with the text as the model wrote it."""

    @abstractmethod
    def list_unsent(self, request: ModelRequest) -> list[str]:
        """The request's settings that there is no way to send to this model."""

    def close(self) -> None:  # noqa: B027
        """Drop the connections that are kept open."""

    def send(self, request: ModelRequest) -> Iterator[str | Reply]:
        """The reply's text in pieces, as they arrive, and then the whole reply."""
        stops = [stop for stop in request.settings.get("stop_sequences", ()) if stop]
        # A stop sequence may lie across two pieces, so with any the text waits for its end.
        is_live, thinking, has_begun = request.streams and not stops, ThinkingFilter(_THINK), False
        for piece in self.receive(request):
            if isinstance(piece, Reply):
                note_model(piece.answered_by or request.answerer_name, is_judge=request.step == JUDGE)
                reply = _cut_at_stop(_set_reasoning_apart(piece), stops)
                yield from _pass_on(thinking.close()) if has_begun else filter(None, [reply.text])
                yield _settle_ending(reply)
            else:
                yield ""  # so that a limit on time holds while the model only thinks
                for text in _pass_on(thinking.feed(piece) if is_live else ()):
                    if text := text if has_begun else text.lstrip():
                        has_begun = True
                        yield text

    def ask(self, request: ModelRequest) -> Reply:
        [reply] = (piece for piece in self.send(request) if isinstance(piece, Reply))
        return reply


def refuse_if_too_long(said: str, advice: str) -> None:
    """`said` is a server's reason for a refusal."""
    if _TOO_LONG.search(said):
        raise PromptTooLong(f"The prompt does not fit the model's context: {said}. {advice}")


def _pass_on(segments: Iterable[tuple[str, str]]) -> Iterator[str]:
    for kind, text in segments:
        if kind == "text":
            yield text
        elif kind == "retract":
            yield "</think>"  # which tells a client that what it has shown was no answer


def _set_reasoning_apart(reply: Reply) -> Reply:
    content: list[Block] = []
    for block in reply.content:
        if "think>" not in block.get("text", ""):
            content.append(block)
            continue
        thinking, said, thoughts = ThinkingFilter(_THINK), "", []
        for kind, text in (*thinking.feed(block["text"]), *thinking.close()):
            if kind == "text":
                said += text
            elif kind == "thought":
                thoughts.append(text)
            else:  # the model's chat template opened the thought
                said, thoughts = "", [said]
        if thought := "\n".join(thoughts).strip():
            content.append({"reasoningContent": {"reasoningText": {"text": thought}}})
        if said := said.lstrip() if thoughts else said:
            content.append({"text": said})
    return replace(reply, content=content)


def _cut_at_stop(reply: Reply, stops: Sequence[str]) -> Reply:
    """What follows a stop sequence was never written, so the limit on tokens has not cut it either."""
    for number, block in enumerate(reply.content):
        text = block.get("text", "")
        if ends := [text.index(stop) for stop in stops if stop in text]:
            is_known = reply.is_whole or reply.stop_reason == "max_tokens"
            return replace(
                reply,
                content=[*reply.content[:number], {"text": text[: min(ends)]}],
                stop_reason="stop_sequence" if is_known else reply.stop_reason,
            )
    return reply


def _settle_ending(reply: Reply) -> Reply:
    if not reply.is_whole:
        return reply
    if reply.calls:
        return replace(reply, stop_reason="tool_use")  # some servers say that it has simply ended
    if reply.stop_reason == "tool_use":
        return replace(reply, stop_reason="malformed_tool_use")
    if reply.reasoning and not reply.text.strip():
        return replace(reply, stop_reason="only_reasoning")
    return reply
