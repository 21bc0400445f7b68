"""The files that `init` writes."""

from prompted_agent.scaffolding._app import AGENT_FOLDER, draft_app
from prompted_agent.scaffolding._folder import draft_folder
from prompted_agent.scaffolding._origin import find_distribution, find_origin
from prompted_agent.scaffolding._steps import Addition, draft_parts, draft_template, take_template

__all__ = [
    "AGENT_FOLDER", "Addition", "draft_app", "draft_folder", "draft_parts", "draft_template",
    "find_distribution", "find_origin", "take_template",
]  # fmt: skip
