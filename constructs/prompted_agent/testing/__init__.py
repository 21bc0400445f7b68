"""For users' own tests: a template that suits a snapshot, and an agent that follows a script."""

from prompted_agent import _show_as_public
from prompted_agent.testing._scripted import AsyncScriptedAgent, ScriptedAgent, ScriptedRequest
from prompted_agent.testing._templates import readable_template

__all__ = ["AsyncScriptedAgent", "ScriptedAgent", "ScriptedRequest", "readable_template"]

_show_as_public(__name__, [AsyncScriptedAgent, ScriptedAgent, ScriptedRequest])
