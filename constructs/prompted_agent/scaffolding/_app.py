"""A whole CDK app to start from. Its files are in app/."""

from __future__ import annotations

import re
from importlib.resources import files
from string import Template

from prompted_agent.models import SONNET
from prompted_agent.scaffolding._folder import draft_folder

AGENT_FOLDER = "prompts/assistant"

_CONSTRUCTS = {"agent": "PromptedAgent", "harness": "PromptedHarness"}
_CODE = ("app.py", "cdk.json", "requirements.txt", "functions/orders.py", "test_snapshot.py", ".gitignore")
_PROMPTS = ("instruction.md", "agent.toml", "cases.yaml")
_NO_ORIGIN = (
    "# Where did you get the library? Write its git URL or wheel here:\n# prompted-agent[local] @ URL"
)


def draft_app(
    strategy: str | None, target: str, origin: str | None, name: str, model: str | None
) -> dict[str, str]:
    # Two apps of one name would deploy over each other, so the stack is named after the directory.
    stack = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z][A-Za-z0-9]*", name))[:40]
    values = {
        "construct": _CONSTRUCTS[target],
        "library": f"prompted-agent[local] @ {origin}" if origin else _NO_ORIGIN,
        "model": SONNET,
        "stack": stack or "Assistant",
    }

    def fill(path: str) -> str:
        source = files(__package__) / "app" / f"{path.rpartition('/')[2].lstrip('.')}.in"
        return Template(source.read_text("utf-8")).substitute(values)

    folder = draft_folder(strategy, target, {path: fill(path) for path in _PROMPTS}, model)
    return {path: fill(path) for path in _CODE} | {
        f"{AGENT_FOLDER}/{path}": text for path, text in folder.items()
    }
