"""Says what differs between two folders, templates or cdk.out directories."""

from prompted_agent.diffing._comparison import Change
from prompted_agent.diffing._prose import Line
from prompted_agent.diffing._revision import open_side
from prompted_agent.diffing._sides import compare_paths

__all__ = ["Change", "Line", "compare_paths", "open_side"]
