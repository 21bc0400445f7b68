"""What the model would be sent in one step, as far as that is known before the service fills it in."""

import json
from collections.abc import Iterator, Mapping

from prompted_agent.prompts import ORCHESTRATION
from prompted_agent.targets._spec import BuiltStep, Section
from prompted_agent.targets.agents.filling import fill_in, list_filled


def preview_step(name: str, step: BuiltStep | None, values: Mapping[str, str]) -> Iterator[Section]:
    if step and not step.enabled:
        sections = [(name, "This step is disabled.")]
    elif step and step.content is not None:
        sections = list(_messages(step))
    else:
        sections = [(name, "Give its variables with --var." if step else "The service's own prompt is used.")]
        if name == ORCHESTRATION:
            sections += [
                ("instruction", "$instruction$\n\n$prompt_session_attributes$"),
                ("user", "$question$"),
            ]
    filled = list_filled(name, step.family if step else None)
    for title, text in sections:
        yield title, fill_in(text, values, filled)


def _messages(step: BuiltStep) -> Iterator[tuple[str, str]]:
    content = step.content
    if not isinstance(content, dict) or not isinstance(content.get("messages"), list):
        yield "prompt", step.template
        return
    if "system" in content:
        yield "system", _text_of(content["system"])
    for message in content["messages"]:
        table = message if isinstance(message, dict) else {"content": message}
        yield str(table.get("role")), _text_of(table.get("content"))


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text_of, content))
    text = content.get("text") if isinstance(content, dict) else content
    return text if isinstance(text, str) else json.dumps(content, ensure_ascii=False)
