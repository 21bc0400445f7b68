"""The harness's L1, which takes the construct's values and the user's own, and keeps both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from aws_cdk import Stack
from aws_cdk.aws_bedrockagentcore import CfnHarness

from prompted_agent.cdk._internals import read_l1_properties
from prompted_agent.cloudformation import flatten_to_text, is_intrinsic
from prompted_agent.findings import Finding, Location
from prompted_agent.targets.harness import L1_EDIT


class WatchedHarness(CfnHarness):
    """Remembers what is set on it. The CDK gives no way to read overrides, and its getters lose tokens."""

    on_edit: Callable[[], None] | None = None
    _watched = ("tools", "allowed_tools", "system_prompt")

    def watch(self, system_prompt: object, on_edit: Callable[[], None]) -> None:
        self.values: dict[str, Any] = {"system_prompt": system_prompt, "tools": []}
        self.edited: set[str] = set()  # by the user
        self.overrides: list[tuple[str, Any]] = []
        self.on_edit = on_edit

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._watched and self.on_edit:
            self.values[name] = value
            self.edited.add(name)
            self.on_edit()

    def put(self, name: str, value: Any) -> None:
        """Set a property for the construct, which is no edit."""
        super().__setattr__(name, value)
        self.values[name] = value

    def put_override(self, path: str, value: Any) -> None:
        super().add_override(f"Properties.{path}", value)

    def add_override(self, path: str, value: Any) -> None:
        super().add_override(path, value)
        if path.startswith("Properties.") and self.on_edit:
            self.overrides.append((path.removeprefix("Properties."), value))
            self.on_edit()

    def list_tools(self) -> dict[str, str]:
        """The type of each tool, by its name."""
        tools = self._read_list("tools", ("name", "type")) or []
        return {str(tool["name"]): tool.get("type", "") for tool in tools if tool.get("name")}

    def read_system_prompt(self) -> str | None:
        """None where it is not a list of texts."""
        texts = [block.get("text") for block in self._read_list("system_prompt", ("text",)) or [{}]]
        return "\n\n".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None

    def render(self, stack: Stack) -> dict[str, Any]:
        """The properties as they will be deployed, with keys in lower case."""
        overrides = [(path, stack.resolve(value)) for path, value in self.overrides]
        return _apply_overrides(stack.resolve(read_l1_properties(self)), overrides)

    def _read_list(self, name: str, keys: Sequence[str]) -> list[dict[str, Any]] | None:
        given, key = self.values[name], name.replace("_", "")
        if not isinstance(given, list | tuple):
            return None
        items = [
            item if isinstance(item, dict) else {each: getattr(item, each, None) for each in keys}
            for item in given
        ]
        result = _apply_overrides({key: items}, self.overrides).get(key)
        return [item for item in result if isinstance(item, dict)] if isinstance(result, list) else None


def _apply_overrides(properties: Mapping[str, Any], overrides: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = _lower_keys(properties)
    for path, value in overrides:
        change = _lower_keys(value)
        for key in reversed(path.lower().split(".")):
            change = {key: change}
        result = _merge(result, change)
    return result


def _merge(old: Any, new: Any) -> Any:
    """As the CDK does it: tables merge, also into a list by index, and None deletes."""
    if not isinstance(new, dict) or is_intrinsic(new):
        return new
    is_list = isinstance(old, list)
    merged = (
        {str(index): item for index, item in enumerate(old)}
        if is_list
        else dict(old)
        if isinstance(old, dict)
        else {}
    )
    merged |= {key: _merge(merged.get(key), value) for key, value in new.items()}
    kept = {key: value for key, value in merged.items() if value is not None}
    return list(kept.values()) if is_list else kept


def _lower_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return (
            dict(value)
            if is_intrinsic(value)
            else {str(key).lower(): _lower_keys(item) for key, item in value.items()}
        )
    return list(map(_lower_keys, value)) if isinstance(value, list | tuple) else value


def check_connected_prompt(deployed: Mapping[str, Any], sent: object, where: Location) -> Iterator[Finding]:
    """`sent` is the prompt that connected functions add their variants to, resolved."""
    blocks = deployed.get("systemprompt")
    texts = [block.get("text") for block in blocks] if isinstance(blocks, list) else [None]
    if "\n\n".join(map(flatten_to_text, texts)) != flatten_to_text(sent):
        message = (
            "The system prompt was changed in a way that connect cannot follow, so a variant would undo it."
        )
        yield L1_EDIT.at(where, message, "Set cfn_harness.system_prompt to a list of texts.", certain=False)
