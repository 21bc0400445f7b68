"""Makes a stack's template fit for a snapshot test."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from prompted_agent.cloudformation import GATE, NOTED_TEXTS, flatten_to_text

if TYPE_CHECKING:
    from aws_cdk import Stack
else:
    Stack = Any


_PROSE = ("Instruction", "CollaborationInstruction", "Text", "SummarizationSystemPrompt")
_DOCUMENTS = ("BasePromptTemplate", "Payload")
_GATES_DIGESTS = {"Cases", "Tools", "Variants"}  # the texts are in the agent's own resource
_OUR_TYPES = ("AWS::Bedrock::Agent", "AWS::BedrockAgentCore::Harness")


def readable_template(stack: Stack) -> dict[str, Any]:
    """The stack's template, in which a one-word edit to a prompt is a one-line difference.

    Prompts become lists of lines, JSON templates are opened up, and digests and asset hashes are masked.
    A value that is known only at deployment shows as `${LogicalId.Attribute}`.
    """
    from aws_cdk.assertions import Template

    template: dict[str, Any] = _masked(Template.from_stack(stack).to_json())
    for resource in template.get("Resources", {}).values():
        if resource.get("Type") == GATE:
            properties = resource["Properties"]
            properties |= dict.fromkeys(properties.keys() & _GATES_DIGESTS, "<digest>")
        if resource.get("Type") in _OUR_TYPES:
            resource["Properties"] = _opened(resource.get("Properties", {}))
            for texts in (resource.get("Metadata", {}).get(key, {}) for key in NOTED_TEXTS.values()):
                texts |= {name: text.split("\n") for name, text in texts.items()}
    return template


def _masked(value: Any, key: str = "") -> Any:
    if isinstance(value, dict) and key not in NOTED_TEXTS.values():
        return {_mask_version(name): _masked(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    if not isinstance(value, str) or key in (*_PROSE, *_DOCUMENTS):
        return value
    if key.startswith("PROMPTED_AGENT_BUNDLE"):
        return "<digest>"
    value = re.sub(r"^prompted-agent [0-9a-f]{32}\b", "prompted-agent <digest>", _mask_version(value))
    value = re.sub(r"/skills-[0-9a-f]{16}/", "/skills-<digest>/", value)
    return re.sub(r"(?:^|(?<=/)|(?<=asset\.))[0-9a-f]{64}(?=\.[a-z]+$|$)", "<asset>", value)


def _mask_version(text: str) -> str:
    """The CDK ends the logical id of a function's version with a hash of its code. An export repeats that."""
    return re.sub(r"(CurrentVersion[0-9A-F]{8})[0-9a-f]{32}([0-9A-F]{8})?", r"\1<digest>", text)


def _opened(value: Any, key: str = "") -> Any:
    if key in _PROSE:
        return flatten_to_text(value).split("\n")
    if key in _DOCUMENTS:
        text = flatten_to_text(value)
        try:
            return (
                _as_lines(json.loads(text, strict=False))
                if text.lstrip().startswith("{")
                else text.split("\n")
            )
        except ValueError:
            return text.split("\n")
    if isinstance(value, dict):
        return {name: _opened(item, name) for name, item in value.items()}
    return [_opened(item) for item in value] if isinstance(value, list) else value


def _as_lines(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _as_lines(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_lines(item) for item in value]
    is_prompt = isinstance(value, str) and ("\n" in value or key in ("system", "text", "content"))
    return value.split("\n") if is_prompt else value
