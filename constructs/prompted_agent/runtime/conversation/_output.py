"""A typed answer: how it is asked for, and how the text becomes the value."""

from __future__ import annotations

import json
import re
import reprlib
from typing import Any, NoReturn

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.tools import NotCarried, WrongArguments, convert_value, read_float, read_parameter

_FENCE = re.compile(r"^```(?:json)?[ \t]*\n(.*?)\n```[ \t]*$", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_FOOTNOTE = re.compile(r"\[\d+\]")


class WantedOutput:
    def __init__(self, kind: Any) -> None:
        self.name = getattr(kind, "__name__", reprlib.repr(kind))
        try:
            self._shape = read_parameter("output", kind).shape
        except NotCarried as reason:
            raise ConfigurationError(f"output={self.name} cannot be asked for: {reason}.") from None
        if self._shape.type not in ("object", "array"):
            raise ConfigurationError(
                "output is a dataclass, a TypedDict, a pydantic model, or a list of one."
            )

    @property
    def demand(self) -> str:
        schema = json.dumps(self._shape.schema, ensure_ascii=False)
        return (
            "Give your final answer as one JSON value and nothing else. It must fit this JSON "
            f"Schema:\n{schema}"
        )

    def write_repair(self, mistake: str) -> str:
        return f"That answer cannot be used. {mistake} Call no tool: all that you did stands. {self.demand}"

    def read(self, text: str) -> Any:
        """Raises `WrongArguments`, with words for the model."""
        fenced = _FENCE.findall(text)
        text = fenced[0] if len(fenced) == 1 else text
        # Only from the first bracket: a later one may open a whole part of a value that was cut off.
        start = re.search(r"[{\[]" if self._shape.items or text.lstrip()[:1] == "[" else r"\{", text)
        if start is None:
            raise WrongArguments("It holds no JSON.")
        decoder = json.JSONDecoder(strict=False, parse_constant=_refuse, parse_float=read_float)
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise WrongArguments(f"It is not whole, valid JSON ({error}).") from None
        # Beside a list of plain values, a footnote's mark such as [1] looks just like the answer.
        is_plain_list = self._shape.items is not None and self._shape.items.type != "object"
        if "{" in text[end:] or (is_plain_list and "[" in text[end:]):
            raise WrongArguments("It holds more than one JSON value.")
        written = text[start.start() : end]
        if is_plain_list and _FOOTNOTE.fullmatch(written) and written != text.strip():
            raise WrongArguments("It holds other text beside the JSON.")
        return convert_value(self._shape, value, "answer")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
