"""What a model replied in each attempt at a case, kept in the prompt folder and played back. Internal."""

from prompted_agent.local.recordings._difference import Shared
from prompted_agent.local.recordings._format import Source
from prompted_agent.local.recordings._model import RecordedModel
from prompted_agent.local.recordings._player import Player
from prompted_agent.local.recordings._shelf import Recordings
from prompted_agent.local.recordings._trials import TrialShelf

__all__ = ["Player", "RecordedModel", "Recordings", "Shared", "Source", "TrialShelf"]
