"""A prompt folder to start from."""

from __future__ import annotations

import json
from collections.abc import Mapping

from prompted_agent.models import SONNET
from prompted_agent.prompts import ORCHESTRATION, read_strategy

_INSTRUCTION = """\
You answer questions for the people who use this service.
Be brief and exact, and say so when you do not know.
"""
_SETTINGS = f"""\
# The prefix is the geography that you deploy in: us, eu, jp, au or global.
model = "us.{SONNET}"
"""


def draft_folder(
    strategy: str | None, target: str, own: Mapping[str, str] | None = None, model: str | None = None
) -> dict[str, str]:
    """`own` files take the place of the plain ones."""
    files = {"instruction.md": _INSTRUCTION, "agent.toml": _SETTINGS, **(own or {})}
    if model:
        files["agent.toml"] = f"model = {json.dumps(model, ensure_ascii=False)}\n"
    files["agent.toml"] += f'target = "{target}"\n'
    if strategy:
        files["agent.toml"] += f'strategy = "{strategy}"\n'
        for part, piece in read_strategy(strategy, names_speaker=False).items():
            files[f"{ORCHESTRATION}/{part}.md"] = f"{piece.text}\n"
    return files
