"""Writes the `PromptedHarness(...)` call for a Bedrock agent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from prompted_agent.cloudformation import Node
from prompted_agent.importing._agent_call import AgentCall
from prompted_agent.importing._writers import Code, PythonCall, python
from prompted_agent.prompts import STEPS
from prompted_agent.tools import short_name

_LEFT_BEHIND = {
    "steps": "The models of single steps: a harness has one model.",
    "agent_collaboration": "Routing. Collaborators are tools here, and the model chooses among them.",
    "parser": "The parser function. Rework the answer in the caller.",
    "custom_orchestration": (
        "The orchestration function. Steer the harness's loop with the prompt and hooks=."
    ),
    "skip_resource_in_use_check_on_delete": "SkipResourceInUseCheckOnDelete, which a harness lacks.",
    "test_alias_tags": "The test alias's tags: a harness has no test alias.",
}


class MovingCall(AgentCall):
    construct, variable = "PromptedHarness", "harness"
    keeps_ids = False

    def _list_keywords(self) -> dict[str, Any]:
        # Under the agent's own id, the role's trust would change before the harness exists.
        self._id += "Harness"
        keywords = super()._list_keywords()
        if any(member.keywords["relay_conversation_history"] for member in keywords["collaborators"]):
            self._notes.append("The history that collaborators were relayed. They get only the message.")
            keywords["collaborators"] = [
                replace(member, keywords={**member.keywords, "relay_conversation_history": False})
                for member in keywords["collaborators"]
            ]
        self._notes += [note for name, note in _LEFT_BEHIND.items() if keywords.pop(name)]
        self._notes.append(
            "The agent itself. This makes a harness beside it, so move its callers before you remove it."
        )
        self._notes.append("The service's own prompt, with its safety text. Setting a strategy adds ours.")
        self._notes += [
            f"{name}: a harness has one system prompt. Move the rules in it to the instruction."
            for name in self._folder.files
            if name.partition(".")[0] in STEPS
        ]
        return keywords | {
            "agent_name": self._rename(keywords["agent_name"]),
            "tools": list(map(self._move_group, keywords["tools"])),
        }

    def _rename(self, name: str | Code | None) -> str | None:
        if not isinstance(name, str):
            self._notes.append(
                "The name, which depends on a deploy-time value. The harness gets one of its own."
            )
            return None
        legal = short_name(name if re.match("[a-zA-Z]", name) else f"agent {name}", 40)
        if legal != name:
            self._notes.append(
                f"The name {name} is {legal}: a harness's has at most 40 letters, digits and _."
            )
        return legal

    def _move_group(self, group: PythonCall) -> PythonCall:
        if group.keywords["confirm"]:
            self._notes.append(
                f"Confirmation in {group.keywords['name']}. Synthesis fails until those tools are "
                "ClientTools "
                "with @needs_approval."
            )
        if python(group.keywords["openapi"]).startswith('"s3://'):
            self._notes.append(
                f"The schema of {group.keywords['name']} is in S3. Synthesis fails until openapi= "
                "names a copy of it."
            )
        if group.function != "LambdaTools":
            return group
        self._notes.append(
            "The session. A function still gets Bedrock Agents' event, but with no session attributes or "
            "inputText."
        )
        return replace(group, keywords={**group.keywords, "agents_event": bool(group.keywords["functions"])})

    def _memory(self, node: Node) -> PythonCall | None:
        if (memory := super()._memory(node)) is None:
            return None
        self._notes.append("What the agent remembers. The harness's memory starts empty.")
        if memory.keywords["max_sessions"]:
            self._notes.append("MaxRecentSessions: a harness chooses for itself what to recall.")
        if (node["StorageDays"].number() or 30) >= 3:
            return self._ours("Memory", retention=memory.keywords["retention"])
        self._notes.append("The memory is kept for 3 days, which is a harness's least.")
        return self._ours("Memory", retention=self._cdk("Duration.days", 3))

    def _knowledge_bases(self) -> Iterator[PythonCall]:
        for number, base in enumerate(super()._knowledge_bases(), 1):
            self._notes.append("Citations. A knowledge base is a tool, and answer.sources has what it found.")
            named = {"name": None if isinstance(base.arguments[0], str) else f"knowledge{number}"}
            yield replace(base, keywords={**base.keywords, **named, "managed": Code("False")})

    def _list_statements(self) -> Iterator[str]:
        if (resource := self._agent.resource) is None:
            return
        for alias in resource.aliases:
            name = alias.properties["AgentAliasName"].shown() or alias.logical_id
            if name != "live":
                self._notes.append(f"The alias {name}. Call live, or add one with harness.add_endpoint.")
        yield from self._add_tags("harness.cfn_harness", resource.properties["Tags"].entries())
