"""The files that `init` writes."""

from prompted_agent.scaffolding._app import AGENT_FOLDER, draft_app
from prompted_agent.scaffolding._folder import draft_folder
from prompted_agent.scaffolding._origin import find_origin

__all__ = ["AGENT_FOLDER", "draft_app", "draft_folder", "find_origin"]
