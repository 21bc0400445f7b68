"""What a client hands to its caller. More fields and kinds may be added, so build these by keyword."""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from prompted_agent.runtime._plain import to_plain

if TYPE_CHECKING:
    import typing_extensions

    Output = typing_extensions.TypeVar("Output", default=Any)
else:
    Output = TypeVar("Output")


def _write_event(type: str, fields: Mapping[str, Any]) -> str:
    # ASCII, since some readers of server-sent events also end a line at U+2028.
    return json.dumps({"type": type, **fields}, default=to_plain)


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

    def to_json(self) -> str:
        """One line, for a server-sent event. Every event has this method, and a `type` of its own."""
        return _write_event("text_delta", {"text": self.text})

    def to_browser_json(self) -> str:
        """`to_json` with only what is meant for the person who asked. Every event has this method too."""
        return self.to_json()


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

    def to_json(self) -> str:
        """It holds each source's address, text and metadata."""
        return _write_event("citation", vars(self))

    def to_browser_json(self) -> str:
        """The passage of the answer, and nothing of its sources."""
        return _write_event("citation", {"passage": self.passage})


@dataclass(frozen=True)
class File:
    """A file to send, or one from the code interpreter. There the model chose `name`: use it as no path."""

    name: str
    media_type: str
    data: bytes = field(repr=False)

    def to_json(self) -> str:
        """`data` is in base64."""
        return _write_event("file", vars(self) | {"data": base64.b64encode(self.data).decode()})

    def to_browser_json(self) -> str:
        """The whole file, which the agent made for the person who asked."""
        return self.to_json()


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

    def to_json(self) -> str:
        """It can hold the prompt or a tool's result."""
        return _write_event("trace_step", vars(self))

    def to_browser_json(self) -> str:
        """The step's `kind` alone, which is enough to show progress."""
        return _write_event("trace_step", {"kind": self.kind})


@dataclass(frozen=True)
class Trace:
    """The steps of one answer, in order, and what it takes to ask for that answer again.

    `history` is what was passed to `ask` under that name. Of the context, only `variants` is here: the value
    of each key that selected one. `client_tools` are those that a deployed agent had its caller run, and
    `approvals` has the decision on each call that needed one.
    """

    steps: tuple[TraceStep, ...] = ()
    _: KW_ONLY
    question: str = ""
    history: tuple[tuple[str, str], ...] = ()
    variants: Mapping[str, str] = field(default_factory=dict, hash=False)
    version: str | None = None
    client_tools: tuple[str, ...] = ()
    approvals: tuple[bool, ...] = ()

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
class Answer(Generic[Output]):
    """An agent's answer. Pass `session` with the next question to continue the conversation.

    `sources` are the documents that were retrieved, cited or not. `variants` has the value of each key
    whose variant was used. `output` is the value that `output=` asked for, or else None. `version` is the
    agent's version that answered. It is None for a harness and a local run, which do not say.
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
    output: Output = field(default=cast(Any, None), hash=False)
    version: str | None = None


@dataclass(frozen=True)
class Finished:
    """The last event of a stream."""

    answer: Answer

    def to_json(self) -> str:
        """The answer with every retrieved document. Its trace and files were events of their own."""
        kept = {name: value for name, value in vars(self.answer).items() if name not in ("trace", "files")}
        return _write_event("finished", {"answer": kept})

    def to_browser_json(self) -> str:
        """The answer's `text`, `stop_reason` and `output`, and the passage of each citation."""
        answer = self.answer
        shown = {
            "text": answer.text,
            "stop_reason": answer.stop_reason,
            "output": answer.output,
            "citations": [{"passage": citation.passage} for citation in answer.citations],
        }
        return _write_event("finished", {"answer": shown})


Event = TextDelta | TraceStep | Citation | File | Finished
