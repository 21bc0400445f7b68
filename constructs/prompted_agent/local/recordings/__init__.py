"""What a model replied in each attempt at a case, kept in the prompt folder and played back. Internal."""

from prompted_agent.local.recordings._format import Source
from prompted_agent.local.recordings._model import RecordedModel
from prompted_agent.local.recordings._shelf import Recordings, Shelf

__all__ = ["RecordedModel", "Recordings", "Shelf", "Source"]
