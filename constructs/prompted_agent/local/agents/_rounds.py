"""What has happened so far, and the messages in which the service tells the model of it.

The model's own text is not sent back. The service writes the thought and the call anew, and drops the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from prompted_agent.local.agents._actions import Action, element, enclose, in_service_order
from prompted_agent.local.agents._reading import ModelCall
from prompted_agent.local.model import Block, Message, write_message


@dataclass
class Round:
    """One call. Of several calls in one reply, only the first has the thought."""

    call: ModelCall
    action: Action | None  # None where the call is malformed
    thought: str = ""
    reasoning: Sequence[Block] = ()  # the model's own blocks, which it needs back unchanged
    result: str | None = None
    failed: bool = False
    is_confirmed: bool = False


@dataclass
class Turn:
    question: str
    rounds: list[Round] = field(default_factory=list)
    thought: str = ""
    answer: str = ""


def replay_turn(turn: Turn, is_xml: bool, prefill: str) -> list[Message]:
    """An earlier turn. Its errors have become results."""
    rounds = [replace(each, failed=False) for each in turn.rounds]
    thought = [element("thinking", turn.thought)] if turn.thought else []
    ending = ("\n" if is_xml else "").join([*thought, element("answer", turn.answer)])
    return [
        write_message("user", turn.question),
        *replay_rounds(rounds, is_xml, prefill),
        write_message("assistant", ending),
    ]


def replay_rounds(rounds: Sequence[Round], is_xml: bool, prefill: str) -> list[Message]:
    messages: list[Message] = []
    for each in rounds:
        if is_xml:
            messages += [
                write_message("assistant", _write_call(each)),
                write_message("user", _write_result(each)),
            ]
        else:
            messages += _replay_native(each, prefill)
    return messages


def write_rounds(rounds: Sequence[Round]) -> str:
    """As text, for a placeholder that has no message to itself."""
    return "".join(_write_call(each) + _write_result(each) for each in rounds)


def write_turns(turns: Sequence[Turn]) -> str:
    said = [
        line for turn in turns for line in (element("user", turn.question), element("answer", turn.answer))
    ]
    return enclose("conversation_history", *said) if said else ""


def _write_call(round: Round) -> str:
    call, invocation = round.call, round.call.as_written
    if round.action or not invocation:
        given = in_service_order(call.arguments) if isinstance(call.arguments, dict) else {}
        lines = [element("tool_name", call.name)]
        if given:
            lines.append(enclose("parameters", *(element(name, str(value)) for name, value in given.items())))
        invocation = enclose("invoke", *lines)
    thought = f"\n{element('thinking', round.thought)}\n" if round.thought else ""
    return f"{thought}\n{enclose('function_calls', invocation)}"


def _write_result(round: Round) -> str:
    is_malformed = round.action is None
    name = (is_malformed and round.call.as_written) or round.call.name
    status = "406: " if is_malformed and round.failed else ""
    lines = element("tool_name", name), element("stdout", status + _flatten(round))
    return "\n\n" + enclose("function_results", enclose("error" if round.failed else "result", *lines))


def _flatten(round: Round) -> str:
    """The service escapes the line breaks of a tool's result, and keeps those that it writes itself."""
    if round.action and round.action.base:
        return round.result or ""
    return (round.result or "").lstrip(" ").replace("\n", "\\n")


def _replay_native(round: Round, prefill: str) -> list[Message]:
    call, content = round.call, list(round.reasoning)
    if round.thought:
        # On Nova the prefill opens the thought.
        opening = prefill.replace("\n", "") if "<thinking>" in prefill else "<thinking>"
        gap = "" if opening.endswith((">", " ")) else " "
        content.append({"text": f"{opening}{gap}{round.thought}</thinking>"})
    arguments = in_service_order(call.arguments) if isinstance(call.arguments, dict) else {}
    content.append({"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments}})
    text = _flatten(round)
    result = {
        "toolUseId": call.id,
        "content": [{"text": text if text.strip() else '""'}],  # Converse refuses blank text
        "status": "error" if round.failed else "success",
    }
    return [{"role": "assistant", "content": content}, {"role": "user", "content": [{"toolResult": result}]}]
