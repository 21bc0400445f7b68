"""Reads what `connect` put in a Lambda function's environment and layer."""

import json
import os
import sys
from pathlib import Path

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.prompts._rendered import (
    BUNDLE_FOLDER,
    RenderedPrompts,
    arn_variable,
    bundle_variable,
    slot_variable,
)


def connected_arn(name: str | None) -> str:
    variable = arn_variable(name)
    if arn := os.environ.get(variable):
        return arn
    others = ", ".join(sorted(key for key in os.environ if key.startswith(arn_variable(None))))
    call = "agent.connect(function)" if name is None else f"agent.connect(function, name={name!r})"
    hint = f" These are set: {others}. Give from_env the name that connect was given." if others else ""
    raise ConfigurationError(
        f"{variable} is not set. Call {call} in the stack, or set it to the agent's ARN.{hint}"
    )


def connected_prompts(name: str | None) -> RenderedPrompts | None:
    bundle = os.environ.get(bundle_variable(name))
    if not bundle:
        return None
    relative = Path(BUNDLE_FOLDER, f"{bundle}.json")
    path = next((root / relative for root in map(Path, sys.path) if (root / relative).is_file()), None)
    if path is None:
        raise ConfigurationError(
            f"{bundle_variable(name)} names {relative}, which is nowhere on sys.path. "
            "Keep the layer that connect added to this function."
        )

    def fill(text: list[str | int]) -> str:
        return "".join(piece if isinstance(piece, str) else _slot(name, piece) for piece in text)

    try:
        content = json.loads(path.read_bytes())
        variants = {
            key: {value: fill(text) for value, text in texts.items()}
            for key, texts in content["variants"].items()
        }
        return RenderedPrompts(fill(content["system"]), variants, "loses_added_text" not in content)
    except (OSError, json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError) as error:
        raise ConfigurationError(f"{path} is not as connect writes it ({error}). Deploy again.") from error


def _slot(name: str | None, slot: int) -> str:
    variable = slot_variable(name, slot)
    if variable not in os.environ:
        raise ConfigurationError(
            f"{variable} is not set, and the prompt needs it. Keep the environment that connect set."
        )
    return os.environ[variable]
