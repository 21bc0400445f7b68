"""The call that deploys an imported folder: what it imports, and the notes on what it leaves out."""

from __future__ import annotations

import textwrap
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from prompted_agent._terminal import one_line
from prompted_agent._tokens import EXPANDED
from prompted_agent.checks import PIN_ACCESS
from prompted_agent.cloudformation import Deferred, Node, Resource, is_intrinsic
from prompted_agent.findings import Finding, Location
from prompted_agent.importing._agents import Loss, SavedAgent
from prompted_agent.importing._folder import FolderFiles
from prompted_agent.importing._writers import Code, PythonCall, python, quoted
from prompted_agent.targets import Abilities
from prompted_agent.tools import short_name

_PSEUDO = {
    "AWS::AccountId": "ACCOUNT_ID",
    "AWS::Partition": "PARTITION",
    "AWS::Region": "REGION",
    "AWS::StackId": "STACK_ID",
    "AWS::StackName": "STACK_NAME",
    "AWS::URLSuffix": "URL_SUFFIX",
}


class ConstructCall(ABC):
    """Once it is written, `files` are the schemas that it names, and `abilities` what it gives the agent.

    `findings` are those that only synthesis would make of it.
    """

    construct: ClassVar[str]
    variable: ClassVar[str]
    keeps_ids: ClassVar[bool] = True  # so that, from a template, deploying it changes the agent itself

    def __init__(self, agent: SavedAgent, folder: FolderFiles, directory: Path) -> None:
        self.files: dict[str, str] = {}
        self.abilities = Abilities()
        self.findings: list[Finding] = []
        self._agent, self._folder, self._notes, self._directory = agent, folder, agent.notes, directory
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._borrowed: dict[str, None] = {}  # what the call takes from the old template
        self._id = agent.resource.logical_id if agent.resource else short_name(agent.names[0], 100)

    def write(self) -> str:
        """Valid Python for a stack's `__init__`."""
        keywords = {"prompts": self._directory.as_posix(), **self._list_keywords()}
        call = self._ours(self.construct, Code("self"), self._id, **keywords)
        statements = [f"{self.variable} = {python(call)}", *self._list_statements()]
        self._note_the_rest()
        imports = [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self._imports.items())
        ]
        notes = ["# - " + one_line(note) for note in dict.fromkeys(self._notes)]
        blocks = (
            imports,
            self._write_stop(),
            statements,
            ["# Not carried, or changed:", *notes] if notes else [],
        )
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _write_stop(self) -> list[str]:
        """A comment is easily missed, and the deployment would then take these from a running agent."""
        losses = [one_line(note) for note in dict.fromkeys(self._notes) if isinstance(note, Loss)]
        if not (losses and self.keeps_ids and self._agent.resource):
            return []
        lines = [
            f"The deployed {self.variable} would lose the following.",
            "Add each to the call, or accept its loss. Then delete this statement.",
            *(f"- {loss}" for loss in losses),
        ]
        return ["raise NotImplementedError(", *(f"    {quoted(line + chr(10))}" for line in lines), ")"]

    def _note_pin(self, name: str) -> None:
        message = f"{name} is pinned, and the source does not show what that version uses."
        self.findings.append(PIN_ACCESS.at(Location(), message, "Name its model and tools in keep_access."))

    @abstractmethod
    def _list_keywords(self) -> dict[str, Any]: ...

    @abstractmethod
    def _list_statements(self) -> Iterator[str]:
        """What follows the call."""

    @abstractmethod
    def _note_the_rest(self) -> None: ...

    def _note_unread(self) -> None:
        properties = self._agent.properties
        for node in properties.unread():
            path = ".".join(map(str, node.path[len(properties.path) :])) or "Properties"
            is_open = is_intrinsic(node.value)
            note = f"{path}, which depends on a deploy-time value." if is_open else f"The property {path}."
            self._notes.append(Loss(note))

    def _note_template(self, resource: Resource) -> None:
        notes = self._notes
        if condition := resource.node["Condition"].shown():
            notes.append(Loss(f"The condition {condition}. Put the call under an if."))
        if resource.node["DependsOn"]:
            name = self.variable
            notes.append(
                f"DependsOn. The {name} waits for its role. Add others with {name}.node.add_dependency."
            )
        for value in self._agent.flattener.deferred.values():
            if value.known is not None and isinstance(value.expression, dict):
                notes.append(
                    f"The parameter {value.name} is replaced by its default. Check the deployed value."
                )
        if self._borrowed:
            notes.append(
                f"The call refers to {', '.join(self._borrowed)}. Keep each in the stack, or replace it."
            )

    def _list_variables(self) -> dict[str, str | Code | None]:
        return {name: self._code(marker) for name, marker in self._folder.variables.items()}

    def _add_tags(self, target: str, tags: Mapping[str, Node]) -> Iterator[str]:
        for key, value in tags.items():
            holder = python(self._cdk("Tags.of", Code(target)))
            yield python(PythonCall(f"{holder}.add", (key, self._text(value) or "")), None)

    def _duration(self, unit: str, node: Node) -> PythonCall | None:
        amount = node.number()
        return None if amount is None else self._cdk(f"Duration.{unit}", amount)

    def _key(self, node: Node) -> PythonCall | None:
        arn = self._text(node)
        return self._cdk("aws_kms.Key.from_key_arn", Code("self"), f"{self._id}Key", arn) if arn else None

    def _leave(self, node: Node, note: str) -> None:
        node.finish()
        self._notes += [note] if note else []

    def _text(self, node: Node) -> str | Code | None:
        return self._code(node.text())

    def _code(self, text: str | None) -> str | Code | None:
        """Marked text as a string, or as a sum of strings and tokens."""
        parts = self._agent.flattener.split(text or "")
        for found in EXPANDED.findall(text or ""):
            self._notes.append(f"The text {found} in the call would be expanded at deployment. Reword it.")
        if all(isinstance(part, str) for part in parts):
            return text or None
        return Code(
            " + ".join(quoted(part) if isinstance(part, str) else self._token(part) for part in parts)
        )

    def _token(self, value: Deferred) -> str:
        match value.expression:
            case {"Ref": name} if name in _PSEUDO:
                return f"{self._imported('aws_cdk', 'Aws')}.{_PSEUDO[name]}"
            case {"Ref": str(name)}:
                self._borrowed[name] = None
                return python(self._cdk("Fn.ref", name), None)
            case {"Fn::GetAtt": [str(name), str(attribute)]}:
                self._borrowed[name] = None
                return f"{python(self._cdk('Fn.get_att', name, attribute), None)}.to_string()"
        self._borrowed[_name_expression(value)] = None
        return python(self._cdk("Token.as_string", value.expression), None)

    def _ours(self, name: str, /, *arguments: Any, **keywords: Any) -> PythonCall:
        return PythonCall(self._imported("prompted_agent", name), arguments, keywords)

    def _cdk(self, name: str, *arguments: Any) -> PythonCall:
        return PythonCall(self._imported("aws_cdk", name), arguments)

    def _imported(self, module: str, name: str) -> str:
        self._imports[module].add(name.partition(".")[0])
        return name

    def _removal_policy(self, has_memory: bool) -> Code | None:
        resource, policies = self._agent.resource, {"Retain": "RETAIN"}
        if not has_memory:  # with which it is the default
            policies["RetainExceptOnCreate"] = "RETAIN_ON_UPDATE_OR_DELETE"
        policy = policies.get(resource.node["DeletionPolicy"].shown()) if resource else None
        return Code(f"{self._imported('aws_cdk', 'RemovalPolicy')}.{policy}") if policy else None


def _name_expression(value: Deferred) -> str:
    match value.expression:
        case {"Fn::If": [str(condition), *_]}:
            return f"the condition {condition}"
        case {"Fn::FindInMap": [str(mapping), *_]}:
            return f"the mapping {mapping}"
    return textwrap.shorten(value.shown, 120, placeholder=" ...")
