"""Turns an agent's prompts and their settings into the files of a prompt folder."""

import json
import keyword
import re
from contextlib import suppress
from typing import Any

from prompted_agent._tokens import SOME_TOKEN
from prompted_agent.cloudformation import DEFERRED_MARKER, Node, is_intrinsic
from prompted_agent.files import drop_empty, parse_json
from prompted_agent.findings import Location, PromptError
from prompted_agent.importing._agents import Loss, SavedAgent
from prompted_agent.importing._writers import jinja, toml
from prompted_agent.models import ModelRef, look_up
from prompted_agent.prompts import (
    KNOWLEDGE_BASE,
    MEMORY,
    OFF_BY_DEFAULT,
    ORCHESTRATION,
    PLACEHOLDER,
    ROUTING,
    SPEAKERS,
    STEPS,
)
from prompted_agent.runtime.inference import IN_AGENTS
from prompted_agent.targets.agents import default_inference

_RESERVED = {"true", "false", "none", "self", "model", "strategy", *SPEAKERS, *keyword.kwlist}


class FolderFiles:
    """The files, and the values that only code can supply, as marked text."""

    def __init__(self, agent: SavedAgent, target: str) -> None:
        self.files: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        self.model: str | None = None
        self.step_models: dict[str, str] = {}
        self.has_custom_parser = False
        self._agent, self._notes, self._flattener = agent, agent.notes, agent.flattener
        self._names: dict[str, str] = {}
        self._settings: dict[str, Any] = {"variables": {}, "steps": {}}

        if agent.service == "harness":
            self._add_harness()
        else:
            self._add_agent()
        if target != "agent":
            self._settings["target"] = target
        if self.variables:
            self._settings["input_variables"] = list(self.variables)
        self._settings["steps"] = drop_empty(
            **{n: drop_empty(**t) for n, t in self._settings["steps"].items()}
        )
        self.add_settings()

    def add_settings(self, **settings: Any) -> None:
        self._settings |= settings
        self.files["agent.toml"] = toml(drop_empty(**self._settings))

    def _add_agent(self) -> None:
        properties = self._agent.properties
        model = self._add_model(properties["FoundationModel"])
        self._add_instruction(properties["Instruction"].marked())
        for name, step in self._steps().items():
            self._add_step(name, step, model)

    def _add_harness(self) -> None:
        (provider, block), prompt = self._agent.find_model_block(), self._agent.properties["SystemPrompt"]
        self._add_model(block["ModelId"])
        blocks = [prompt] if isinstance(prompt.value, str) else [each["Text"] for each in prompt.tables()]
        if len(blocks) > 1:
            self._notes.append(f"SystemPrompt: its {len(blocks)} blocks are joined into one.")
        self._add_instruction(
            "\n\n".join(each.marked() or "" for each in blocks) or self._agent.prompt_beside
        )
        names = ("temperature", "top_p", "top_k", "max_tokens")
        self._settings["inference"] = drop_empty(**{n: block[n.replace("_", "")].number() for n in names})
        fields = block["AdditionalParams"]
        if provider.lower().startswith("bedrock") and block["ApiFormat"].word() in (None, "converse_stream"):
            fields = fields["additionalModelRequestFields"]
        self._settings["steps"][ORCHESTRATION] = {"request_fields": self._request_fields("Model", fields)}

    def _add_model(self, node: Node) -> str | None:
        model = node.text()
        if not model:
            self._notes.append("The model, since the agent names none. Set model in agent.toml.")
        elif DEFERRED_MARKER.search(model):
            self.model = model
        else:
            self._settings["model"] = model
        return model

    def _add_instruction(self, text: str | None) -> None:
        if text and text.strip():
            self._write("instruction.md", text)
        else:
            self._notes.append("The instruction, since the source has no prompt. Write instruction.md.")

    def _steps(self) -> dict[str, Node]:
        steps: dict[str, Node] = {}
        for step in self._agent.properties["PromptOverrideConfiguration"]["PromptConfigurations"].tables():
            name = step["PromptType"].required().shown()
            if name in steps:
                raise step.document.error(step.path, f"{name} is configured twice.", "Keep one of the two.")
            steps[name] = step
            if name not in STEPS:
                self._notes.append(Loss(f"The step {name}, which PromptedAgent does not know."))
                step.finish()
        return {name: steps[name] for name in STEPS if name in steps}

    def _add_step(self, name: str, step: Node, agent_model: str | None) -> None:
        table: dict[str, Any] = self._settings["steps"].setdefault(name, {})
        state = step["PromptState"].choice("ENABLED", "DISABLED")
        custom_parser = step["ParserMode"].choice("DEFAULT", "OVERRIDDEN") == "OVERRIDDEN"
        template = step["BasePromptTemplate"]
        if step["PromptCreationMode"].choice("DEFAULT", "OVERRIDDEN") != "OVERRIDDEN" or not template:
            if state == "DISABLED" and self._would_run(name):
                table["enabled"] = False
            elif (state == "ENABLED" and name in OFF_BY_DEFAULT) or (custom_parser and state != "DISABLED"):
                what = "a custom parser" if custom_parser else "its being switched on"
                self._notes.append(
                    Loss(f"{name}: {what}, with the service's own prompt. That needs {name}.json.")
                )
            # The API lists the service's own prompts. In a template, what is left here is reported.
            return
        if state == "DISABLED" or (state is None and name in OFF_BY_DEFAULT):
            table["enabled"] = False
            if state is None:
                self._notes.append(
                    f"{name} has no PromptState. It is off by default, so it is written as off."
                )
        if custom_parser:
            table["custom_parser"] = self.has_custom_parser = True
        own_model = step["FoundationModel"].text()
        if own_model and DEFERRED_MARKER.search(own_model):
            self.step_models[name] = own_model
        elif own_model:
            table["model"] = own_model
        model = look_up(DEFERRED_MARKER.sub(SOME_TOKEN, own_model or agent_model or ""))
        self._add_template(name, template, model)
        table["inference"] = _inference(name, step["InferenceConfiguration"], model)
        table["request_fields"] = self._request_fields(name, step["AdditionalModelRequestFields"])

    def _would_run(self, name: str) -> bool:
        """Whether a step runs when nothing is said of it."""
        agent = self._agent
        conditions = {
            KNOWLEDGE_BASE: bool(agent.knowledge_bases) or not agent.has_lists,
            MEMORY: bool(agent.properties["MemoryConfiguration"]["EnabledMemoryTypes"]),
            ROUTING: agent.properties["AgentCollaboration"].word() == "SUPERVISOR_ROUTER",
        }
        return conditions.get(name, name not in OFF_BY_DEFAULT)

    def _add_template(self, name: str, node: Node, model: ModelRef) -> None:
        if isinstance(node.value, dict) and not node.document.is_template:
            self._notes.append(
                f"The line breaks of {name}, which the export lost. Import by id to keep them."
            )
            self._write(f"{name}.json", json.dumps(node.value, indent=2, ensure_ascii=False))
            return
        text = node.marked() or ""
        if not re.match(r'\s*\{\s*"', text) or model.takes_text:
            self._write(f"{name}.txt", text)
            return
        # The author's layout is kept, unless there is none or a file would lose its carriage returns.
        if "\n" not in text.strip() or "\r" in text:
            with suppress(PromptError):
                text = json.dumps(parse_json(text, lambda _: Location()), indent=2, ensure_ascii=False)
        self._write(f"{name}.json", text)

    def _request_fields(self, name: str, node: Node) -> dict[str, Any]:
        fields = {key: _plain(field) for key, field in node.entries().items()}
        for key in (key for key, value in fields.items() if value is None):
            self._notes.append(
                Loss(f"{name}: the request field {key}, which holds null or a deploy-time value.")
            )
        if not is_intrinsic(node.value):
            node.finish()
        return {key: value for key, value in fields.items() if value is not None}

    def _write(self, file: str, text: str) -> None:
        def inlined(found: re.Match[str]) -> str:
            # A variable is escaped for JSON and may hold no placeholder, where CloudFormation only pastes.
            value = self._flattener.filled(found[0])
            is_pasted = file.endswith(".json") and found[0] not in self._flattener.escaped
            is_source = PLACEHOLDER.search(value) or (is_pasted and re.search(r'["\\]', value))
            return value if is_source else found[0]

        text = DEFERRED_MARKER.sub(inlined, text)
        if "\r" in self._flattener.filled(text) or text.startswith("\ufeff"):
            self._notes.append(f"The carriage returns or byte order mark in {file}. Its lines end in LF.")
        text = re.sub(r"\r\n?", "\n", text).rstrip("\n") + "\n"
        markers = [marker for marker in DEFERRED_MARKER.findall(text) if marker in self._flattener.deferred]
        for marker in markers:
            self._declare(marker)
        self.files[f"{file}.j2" if markers else file] = jinja(text, self._names) if markers else text

    def _declare(self, marker: str) -> None:
        if marker in self._names:
            return
        value = self._flattener.deferred[marker]
        words = re.findall("[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*", value.name)
        name = stem = "_".join(words).lower() or "value"
        number = 1
        while name in _RESERVED or name in self.variables or name in self._settings["variables"]:
            number += 1
            name = f"{stem}_{number}"
        self._names[marker] = name
        if value.known is None:
            self.variables[name] = marker
        else:
            self._settings["variables"][name] = value.known


def _inference(step: str, node: Node, model: ModelRef) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, key in IN_AGENTS.items():
        if name != "stop_sequences":
            values[name] = node[key].number()
        else:
            values[name] = [word for stop in node[key].items() if (word := stop.word()) is not None] or None
    given = {name: value for name, value in values.items() if value is not None}
    # Of a model that is unknown today, any setting may come to have a default.
    defaults = default_inference(step, model.facts) if model.facts else IN_AGENTS
    unset = [name for name in IN_AGENTS if name in defaults and name not in given]
    return given | ({"unset": unset} if unset else {})


def _plain(node: Node) -> Any:
    """A free-form value, or None if TOML cannot hold all of it."""
    if is_intrinsic(node.value):
        return node.word()
    if isinstance(node.value, dict):
        table = {key: _plain(child) for key, child in node.entries().items()}
        return None if None in table.values() else table
    if isinstance(node.value, list):
        items = [_plain(Node(node.document, item, (*node.path, at))) for at, item in enumerate(node.value)]
        return None if None in items else items
    return node.value
