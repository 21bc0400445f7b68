"""What came back for one turn, read out of its trace."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from prompted_agent.runtime._values import Trace
from prompted_agent.runtime.cases._tool_names import ToolNames, find_operation_ids, list_without_server
from prompted_agent.runtime.conversation import ANSWERED, CUT_REPLY, WHOLE, Call, total_usage

# With the bucket in the host's name, or else at the start of the path.
_S3_BY_HTTP = re.compile(
    r"https://(?:[^/]+\.s3[\w.-]*\.amazonaws\.com(?:\.cn)?|s3[\w.-]*\.amazonaws\.com(?:\.cn)?/[^/]+)/"
)


def show(value: object, most: int = 600) -> str:
    """On one line, so that a model's text cannot pass for a line of a report."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters)"


@dataclass(frozen=True)
class MadeCall:
    name: str
    arguments: Any
    other_names: Sequence[str] = ()
    result: str | None = None
    collaborator: str = ""  # that made it, if the agent itself did not

    def is_of(self, name: str) -> bool:
        return name == self.name or name in self.other_names

    def __str__(self) -> str:
        return f"{self.name} {show(self.arguments, 200)}"


@dataclass(frozen=True)
class Seen:
    question: str
    text: str
    shown: str  # all that a user would have read, also on the way to the answer
    calls: Sequence[MadeCall]
    stop_reason: str
    output_tokens: int | None  # None where the service reported none
    sources: Sequence[str] = ()  # the location of each document that was retrieved
    is_blank: bool = False

    @property
    def shortfall(self) -> str | None:
        """What was expected of any answer, if this one is not that."""
        if self.stop_reason not in ANSWERED:
            return "a whole answer"
        return "an answer, and it is blank" if self.is_blank else None

    @property
    def documents(self) -> list[str]:
        return list(dict.fromkeys(map(read_key, self.sources)))


def read_key(location: str) -> str:
    """A document's location without its bucket, which differs from stack to stack."""
    if found := _S3_BY_HTTP.match(location):
        return unquote(location[found.end() :].partition("?")[0])
    return re.sub("^(s3|local)://[^/]*/", "", location)


def find_cut_reply(trace: Trace) -> str | None:
    """The ending of a deployed agent's reply that was not whole. Only the trace tells of one on the way."""
    most_tokens = None
    for step in trace:
        if step.kind == "prompt":
            most_tokens = step.details.get("max_tokens")
        elif step.kind == "failure" or (step.kind, step.name) == ("note", CUT_REPLY):
            return step.content if step.kind == "note" else "a failure"
        elif step.kind == "reply":
            is_at_limit = most_tokens and step.usage and step.usage.output_tokens >= most_tokens
            ending = _read_ending(step.content) or ("max_tokens" if is_at_limit else None)
            if ending and ending not in WHOLE:
                return ending
    return None


def _read_ending(raw: str) -> str | None:
    """For most models, Bedrock Agents' trace has the model's whole response."""
    with suppress(ValueError, RecursionError):
        match json.loads(raw):
            case {"content": list(), "stop_reason": str(ending)} | {
                "output": dict(),
                "stopReason": str(ending),
            }:
                return ending
    return None


def read_turn(question: str, text: str, trace: Trace, stop_reason: str, calls: Sequence[MadeCall]) -> Seen:
    on_the_way = [
        step.content
        for step in trace
        if (step.kind, step.name) == ("note", "remark")
        or (step.kind == "reasoning" and "shown" in step.details)
    ]
    tokens = total_usage(trace).output_tokens or None  # a server that does not count says 0
    return Seen(question, text, "\n\n".join([*on_the_way, text]), calls, stop_reason, tokens)


def read_calls(
    trace: Trace, handed_over: Sequence[Call], names: ToolNames, servers: Container[str] | None
) -> list[MadeCall]:
    """Each by its tool's own name. `servers` are a harness's MCP servers, and None on Bedrock Agents."""
    ids, callers_own = dict(find_operation_ids(trace)), {call.name for call in handed_over}
    calls, results = [], [step for step in trace if step.kind == "tool_result"]
    for step in (step for step in trace if step.kind == "tool_call"):
        others = [ids[step.name]] if step.name in ids else []
        if step.name.endswith("___ask"):  # a harness asks a collaborator
            others = ["ask", step.name.removesuffix("___ask")]
        elif step.name.startswith("knowledge base "):
            others = ["Retrieve"]  # as on a harness, since a base's id differs from stack to stack
        may_be_a_servers = not (step.name in callers_own or names.knows(step.name) or "___" in step.name)
        if servers is not None and may_be_a_servers:
            others = [step.name, *list_without_server(step.name, servers)]
        result = next((each for each in results if each.call_id == step.call_id), None)
        results = [each for each in results if each is not result]  # some models use an id again
        calls.append(
            MadeCall(
                names.own(step.name),
                step.details,
                others,
                result.content if result else None,
                step.collaborator,
            )
        )
    # Bedrock Agents' trace may lack a call that was handed to the caller.
    traced = Counter(call.name for call in calls)
    for call in handed_over:
        traced[name := names.own(call.name)] -= 1
        if traced[name] < 0:
            said = next((each.content for each in results if each.call_id == call.id), None)
            calls.append(MadeCall(name, call.arguments, result=said))
    return calls
