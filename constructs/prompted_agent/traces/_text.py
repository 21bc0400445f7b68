"""Gets at the words inside a trace's prompts and replies, and tells who wrote which."""

import json
import re
from contextlib import suppress
from typing import Any

from prompted_agent.runtime import Trace
from prompted_agent.runtime.conversation import Transcript

# How the service's default templates frame the instruction: what comes before it, and what comes next.
_FRAMES = (
    (
        re.compile(r"\s*Agent Description:"),
        re.compile(r"always follow these (?:guidelines|instructions)", re.I),
    ),
    (re.compile(""), re.compile("You have been provided with a set|You will ALWAYS follow the")),
)
# Message content is printed by Java, not as JSON.
_ONE_BLOCK = re.compile(r"\[\{text=(.*?)(?:, type=text)?\}\]", re.S)
_BACKSLASH = re.compile(r'\\(?:(["\\/bfnrt]|u[0-9a-fA-F]{4})| ?)')
_SHORTEST_LEAK = 12


def read_prompt(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The system text and each (role, text). A template of plain text is all system."""
    prompt = _parsed(text)
    if not isinstance(prompt.get("messages"), list):
        return text, []
    messages = [message for message in prompt["messages"] if isinstance(message, dict)]
    return _words(prompt.get("system")), [(str(m.get("role")), _words(m.get("content"))) for m in messages]


def read_tools(text: str) -> list[str]:
    """Each tool that a local run offered beside its prompt. The service leaves them out of its own trace."""
    tools = _parsed(text).get("tools")
    return [json.dumps(tool, ensure_ascii=False) for tool in tools] if isinstance(tools, list) else []


def read_reply(text: str) -> str:
    """What the model wrote, out of Claude's or Converse's envelope."""
    reply: Any = _parsed(text)
    for key in ("output", "message"):
        reply = reply[key] if isinstance(reply.get(key), dict) else reply
    return _words(reply["content"]) if isinstance(reply.get("content"), list) else text


def find_instruction(system: str, instruction: str | None) -> tuple[int, int] | None:
    """Where the author's text is in a system prompt: by that text if known, or by the default frames."""
    if instruction:
        # The service turns line breaks into spaces, or drops them.
        places = [place for place, character in enumerate(system) if not character.isspace()]
        wanted = "".join(instruction.split())
        start = "".join(system.split()).find(wanted)
        return (places[start], places[start + len(wanted) - 1] + 1) if wanted and start >= 0 else None
    if system.lstrip().startswith('{"'):  # JSON that could not be read, and no system prompt
        return None
    for before, after in _FRAMES:
        if (opening := before.match(system)) and (closing := after.search(system, opening.end())):
            return opening.end(), closing.start()
    return None


def leaked_reasoning(trace: Trace) -> str | None:
    """Reasoning that reached the answer, in its tags or with the tags taken off by the service."""
    steps = [step for step in trace if not step.collaborator]
    for step in steps:
        if step.kind == "reasoning" and step.details.get("leaked"):
            return step.content
    answer = next((step.content for step in reversed(steps) if step.kind == "answer"), "")
    if tagged := _thoughts(answer):
        return tagged
    recent = steps[-20:]
    thoughts = [step.content for step in recent if step.kind == "reasoning"]
    thoughts += [_thoughts(read_reply(step.content)) for step in recent if step.kind == "reply"]
    said = " ".join(answer.split())
    for thought in (" ".join(thought.split()) for thought in thoughts):
        # A model that writes no tags can have its whole answer reported as its reasoning.
        if len(thought) >= _SHORTEST_LEAK and thought in said and thought != said:
            return thought
    return None


def _thoughts(text: str) -> str:
    transcript = Transcript()
    transcript.say(text)
    transcript.flush()
    return transcript.trace.reasoning


def _parsed(text: str) -> dict[str, Any]:
    # A trace copied from a web page has no-break spaces between its tokens.
    spaced = text.replace("\xa0", " ")
    for candidate in (text, spaced, _BACKSLASH.sub(_restore_line_break, spaced)):
        with suppress(ValueError, RecursionError):
            value = json.loads(candidate, strict=False)
            return value if isinstance(value, dict) else {}
    return {}


def _restore_line_break(found: re.Match[str]) -> str:
    r"""The service takes each `\n` out of a prompt's JSON. Of `\\n`, that leaves half an escape."""
    return found[0] if found[1] else r"\\n"


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_block, content)))
    text = str(content or "")
    single = _ONE_BLOCK.fullmatch(text)
    return single[1] if single and "}, {" not in single[1] else text


def _block(block: Any) -> str:
    if not isinstance(block, dict):
        return str(block)
    call = block if block.get("type") == "tool_use" else block.get("toolUse")
    if isinstance(call, dict):
        return f"{call.get('name')}({json.dumps(call.get('input'), ensure_ascii=False)})"
    if isinstance(result := block.get("toolResult"), dict):
        return _words(result.get("content"))
    return str(block.get("text") or "")
