"""Says what differs between two folders, templates or cdk.out directories."""

from prompted_agent.diffing._comparison import Change, compare, compare_prompts
from prompted_agent.diffing._folder_view import folder_view
from prompted_agent.diffing._prose import Line
from prompted_agent.diffing._template_view import template_views
from prompted_agent.diffing._view import View

__all__ = ["Change", "Line", "View", "compare", "compare_prompts", "folder_view", "template_views"]
