"""What a client hands to its caller. More fields and kinds may be added, so build these by keyword."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Usage:
    """Tokens, summed over every model call. The cached ones are part of `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = field(default=0, kw_only=True, repr=False)
    cache_write_tokens: int = field(default=0, kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class TextDelta:
    """The next piece of what the agent says. It is the only event that has `text`."""

    text: str


@dataclass(frozen=True)
class Source:
    """A retrieved document: its URI, URL or id, the part that was retrieved, and its metadata."""

    location: str
    text: str
    metadata: Mapping[str, Any]


@dataclass(frozen=True)
class Citation:
    """A passage of the answer, and the sources that it rests on."""

    passage: str
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class File:
    """A file from the code interpreter. The model chose `name`, so do not use it as a path."""

    name: str
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class ToolCall:
    """A call that awaits confirmation. An API operation is named like `POST /orders`."""

    name: str
    arguments: Mapping[str, Any]
    id: str = field(default="", kw_only=True, compare=False, repr=False)


@dataclass(frozen=True)
class TraceStep:
    """One thing that happened on the way to an answer.

    `kind` is one of prompt, reply, reasoning, tool_call, tool_result, guardrail, failure, note and
    answer. `stage` is the prompt step, such as ORCHESTRATION, and `name` the model or the tool.
    A tool_call and its tool_result have the same `call_id`. `timestamp` is when the caller learned of
    the step, in seconds since the epoch.
    """

    kind: str
    content: str = ""
    stage: str = ""
    name: str = ""
    collaborator: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    usage: Usage | None = None
    milliseconds: int | None = None
    call_id: str = field(default="", kw_only=True, compare=False)
    timestamp: float | None = field(default=None, kw_only=True, compare=False)


@dataclass(frozen=True)
class Trace:
    """The steps of one answer, in order."""

    steps: tuple[TraceStep, ...] = ()

    def __iter__(self) -> Iterator[TraceStep]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def reasoning(self) -> str:
        """All that the model thought, including what was taken out of its answer."""
        return "\n\n".join(dict.fromkeys(step.content for step in self if step.kind == "reasoning"))

    def to_json(self) -> str:
        """The trace as a file for `prompted-agent trace`."""
        return json.dumps(asdict(self), indent=2, default=str)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """An agent's answer. Pass `session` with the next question to continue the conversation.

    `sources` are the documents that were retrieved, cited or not. `variants` has the value of each key
    whose variant was used.
    """

    text: str
    session: str
    stop_reason: str
    usage: Usage
    citations: tuple[Citation, ...]
    files: tuple[File, ...]
    trace: Trace = field(repr=False)
    sources: tuple[Source, ...] = ()
    variants: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Finished:
    """The last event of a stream."""

    answer: Answer


Event = TextDelta | TraceStep | Citation | File | Finished
