"""What an agent depends on outside its own properties: mappings, conditions, parameters and resources."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prompted_agent.cloudformation import (
    Document,
    Node,
    Resource,
    flatten_to_text,
    is_intrinsic,
    referred_to,
    select_identity,
)
from prompted_agent.diffing._view import DENIAL, Secret, Values
from prompted_agent.files import drop_empty, strings_in, walk_values

_MOST = 150  # a longer chain of references would exhaust the stack


class DependencyFinder:
    """Follows references, also into the other templates of a cdk.out directory."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._seen: set[tuple[int, str]] = set()
        self.values: Values = {}

    def follow_resource(self, resource: Resource, properties: object) -> None:
        self._follow(
            resource.node.document,
            [properties, {"Condition": resource.node["Condition"].value}],
            is_shown=True,
        )

    def _follow(self, document: Document, value: Any, *, is_shown: bool = False) -> None:
        """`is_shown` says that a parameter's default stands in the compared text already."""
        match value:
            case {"Ref": str(name)} | {"Fn::GetAtt": str(name)}:
                self._follow_name(document, name, is_shown)
            case {"Fn::GetAtt": [str(name), attribute]}:
                self._follow_name(document, f"{name}.{attribute}", is_shown)
            case {"Fn::Sub": str(text)} | {"Fn::Sub": [str(text), _]}:
                for name in re.findall(r"\$\{([\w.]+)\}", text):
                    self._follow_name(document, name, is_shown)
                self._follow(document, value["Fn::Sub"][1:], is_shown=is_shown)
            case {"Fn::FindInMap": [mapping, first, second, *default]}:
                for path, entry in walk_values(_find_section(document, "Mappings"), ()):
                    wanted = zip((mapping, first, second), path, strict=False)
                    if len(path) == 3 and all(
                        isinstance(key, dict) or str(key) == part for key, part in wanted
                    ):
                        self.values[f"Mappings.{'.'.join(map(str, path))}"] = entry
                self._follow(document, [mapping, first, second, *default])
            case {"Fn::If": [str(name), *branches]}:
                self._follow(document, [{"Condition": name}, *branches])
            case {"Condition": str(name), **rest}:
                self._note(document, f"Conditions.{name}", _find_section(document, "Conditions").get(name))
                self._follow(document, rest)
            case {"Fn::ImportValue": str(name)} | {"Fn::GetStackOutput": {"OutputName": str(name)}}:
                for other in self._documents:
                    for id, output in _find_section(other, "Outputs").items():
                        if isinstance(output, dict) and (
                            id == name or output.get("Export") == {"Name": name}
                        ):
                            self._note(other, f"Outputs.{name}", output.get("Value"))
            case dict() | list():
                for item in value.values() if isinstance(value, dict) else value:
                    self._follow(
                        document, item, is_shown=is_shown and (not is_intrinsic(value) or "Fn::Join" in value)
                    )

    def _follow_name(self, document: Document, reference: str, is_shown: bool) -> None:
        name, _, attribute = reference.partition(".")
        parameter = _find_section(document, "Parameters").get(name)
        resource = _find_section(document, "Resources").get(name)
        if isinstance(parameter, dict) and document.parent:
            self._note(
                document.parent.document,
                f"Parameters.{name}",
                document.parent["Properties"]["Parameters"][name].value,
            )
        if isinstance(parameter, dict) and not (
            is_shown and document.flattener.find_default(name) is not None
        ):
            is_secret = str(parameter.get("NoEcho")).lower() == "true"
            default = parameter.get("Default")
            self.values[f"Parameters.{name}.Default"] = Secret(default) if is_secret else default
        elif name in document.nested:
            output = _find_section(document.nested[name], "Outputs").get(
                attribute.removeprefix("Outputs."), {}
            )
            self._note(document.nested[name], f"{name}.{attribute}", output.get("Value"))
        elif isinstance(resource, dict) and isinstance(properties := resource.get("Properties", {}), dict):
            identity = select_identity(str(resource.get("Type")), properties)
            self._note(
                document, f"Resources.{name}", identity | drop_empty(Condition=resource.get("Condition"))
            )

    def _note(self, document: Document, name: str, value: Any) -> None:
        if (id(document), name) not in self._seen and len(self._seen) < _MOST:
            self._seen.add((id(document), name))
            # Two stacks may use one logical id.
            self.values[
                name if name not in self.values else f"{name} in {Path(document.source.file).name}"
            ] = value
            self._follow(document, value)


def _find_section(document: Document, name: str) -> dict[str, Any]:
    section = document.value.get(name)
    return section if isinstance(section, dict) else {}


def list_rights(resource: Resource, gateways: Sequence[Resource]) -> set[str]:
    """What the agent's role and its gateways' may do, and the functions that let the agent call them."""
    role = resource.properties["AgentResourceRoleArn"] or resource.properties["ExecutionRoleArn"]
    rights = set(_list_role_rights(resource, role))
    for gateway in gateways:
        through = _list_role_rights(gateway, gateway.properties["RoleArn"])
        rights |= {f"{right}, through its gateway" for right in through}
    return rights | {
        f"lambda:InvokeFunction on {permission.properties['FunctionName'].shown()}"
        for permission in resource.siblings("AWS::Lambda::Permission")
        if resource.logical_id in referred_to(permission.properties["SourceArn"])
    }


def _list_role_rights(owner: Resource, role: Node) -> Iterator[str]:
    roles, waits_for = referred_to(role), set(strings_in(owner.node["DependsOn"].value))
    holders = [each for each in owner.siblings("AWS::IAM::Role") if each.logical_id in roles]
    for type in ("AWS::IAM::Policy", "AWS::IAM::ManagedPolicy"):
        holders += [
            each
            for each in owner.siblings(type)
            if each.logical_id in waits_for or roles & referred_to(each.properties["Roles"])
        ]
    for holder in holders:
        for arn in _as_list(holder.properties["ManagedPolicyArns"].value or []):
            yield f"the policy {flatten_to_text(arn)}"
        for _, statement in walk_values(holder.properties.value, ()):
            if isinstance(statement, dict) and statement.get("Effect") in ("Allow", "Deny"):
                yield from _describe_statement(statement)


def _describe_statement(statement: dict[str, Any]) -> Iterator[str]:
    def list_names(key: str) -> list[str]:
        if f"Not{key}" in statement:
            return ["all but " + ", ".join(map(flatten_to_text, _as_list(statement[f"Not{key}"])))]
        return list(map(flatten_to_text, _as_list(statement.get(key, []))))

    opening = DENIAL if statement["Effect"] == "Deny" else ""
    conditions = "".join(
        f" if {path[1]} {path[0]} {', '.join(map(flatten_to_text, _as_list(value)))}"
        for path, value in walk_values(statement.get("Condition"), ())
        if len(path) == 2
    )
    for action in list_names("Action"):
        for target in list_names("Resource"):
            yield f"{opening}{action} on {target}{conditions}"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
