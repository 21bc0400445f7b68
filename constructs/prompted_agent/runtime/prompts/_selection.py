"""Chooses the text that a request's context adds to the prompt."""

import inspect
from collections.abc import Mapping
from enum import Enum
from typing import Any

from prompted_agent.runtime._errors import ConfigurationError

Variants = Mapping[str, Mapping[str, str]]


def context_values(variants: Variants, context: Any) -> dict[str, str]:
    """The context's value for each key that has variants, spelt as a file would be named."""
    if isinstance(context, str | bytes | list):
        raise ConfigurationError(f"context is a mapping or an object, not a {type(context).__name__}.")
    values = {}
    for key in sorted(variants):
        value = context.get(key) if isinstance(context, Mapping) else getattr(context, key, None)
        value = value.value if isinstance(value, Enum) else value
        if value is not None:
            values[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return values


def added_text(variants: Variants, context: Any, dynamic: object = None) -> str:
    """The variants that the context selects, by key, and then what `dynamic_prompt` returned."""
    if not isinstance(dynamic, str | None):
        if inspect.iscoroutine(dynamic):
            dynamic.close()
        raise ConfigurationError(f"dynamic_prompt must return text or None, not a {type(dynamic).__name__}.")
    chosen = [variants[key].get(value) for key, value in context_values(variants, context).items()]
    return join_prompt(*chosen, dynamic)


def join_prompt(*texts: str | None) -> str:
    return "\n\n".join(text.rstrip() for text in texts if text and text.strip())
