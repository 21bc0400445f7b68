"""Chooses the text that a request's context adds to the prompt."""

import inspect
import logging
import re
import unicodedata
from collections.abc import Mapping
from enum import Enum
from typing import Any

from prompted_agent.runtime._errors import ConfigurationError

Variants = Mapping[str, Mapping[str, str]]
_log = logging.getLogger("prompted_agent.runtime")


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


def choose_variants(variants: Variants, context: Any) -> dict[str, str]:
    """The value of each key whose variant the context selects. A near miss is logged."""
    values = context_values(variants, context)
    for key, texts in variants.items():
        if key not in values and isinstance(context, Mapping):
            for given in (given for given in context if given != key and _is_near(str(given), key)):
                _log.warning("The context has the key %r, and variants are chosen by %r.", given, key)
        elif key in values and values[key] not in texts:
            for name in (name for name in texts if _is_near(values[key], name)):
                _log.warning(
                    "The context's %s is %r, which does not select the variant %r.", key, values[key], name
                )
    return {key: value for key, value in values.items() if value in variants[key]}


def added_text(variants: Variants, chosen: Mapping[str, str], dynamic: object = None) -> str:
    """The chosen variants, by key, and then what `dynamic_prompt` returned."""
    if not isinstance(dynamic, str | None):
        if inspect.iscoroutine(dynamic):
            dynamic.close()
        raise ConfigurationError(f"dynamic_prompt must return text or None, not a {type(dynamic).__name__}.")
    return join_prompt(*(variants[key][value] for key, value in chosen.items()), dynamic)


def _is_near(given: str, name: str) -> bool:
    """Whether they differ only by case, spacing, Unicode form or a slip. Other digits mean another thing."""
    from difflib import SequenceMatcher

    given, name = (
        re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", text[:200])).casefold() for text in (given, name)
    )
    same_digits = re.findall(r"\d", given) == re.findall(r"\d", name)
    return same_digits and SequenceMatcher(None, given, name).ratio() >= 0.85


def join_prompt(*texts: str | None) -> str:
    return "\n\n".join(text.rstrip() for text in texts if text and text.strip())
