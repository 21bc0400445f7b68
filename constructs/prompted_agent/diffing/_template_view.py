"""The agents and harnesses of a template, as `diff` sees them. No property is left out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompted_agent.cloudformation import (
    AGENT,
    DEFERRED_MARKER,
    HARNESS,
    NOTED_TEXTS,
    Document,
    Node,
    Resource,
    is_intrinsic,
    is_versioned,
    parse_document,
    read_document,
    referred_to,
    resources_of,
)
from prompted_agent.diffing._dependencies import DependencyFinder, list_rights
from prompted_agent.diffing._view import Alias, Prose, Values, View, as_prose, step_values
from prompted_agent.files import TextFile, drop_empty
from prompted_agent.findings import PromptError
from prompted_agent.prompts import OFF_BY_DEFAULT, ORCHESTRATION
from prompted_agent.runtime.inference import IN_AGENTS, IN_HARNESS
from prompted_agent.runtime.prompts import BUNDLE_FOLDER, bundle_variable
from prompted_agent.targets.agents import name_template_texts

_GATEWAY, _TARGET = "AWS::BedrockAgentCore::Gateway", "AWS::BedrockAgentCore::GatewayTarget"
_OWNERS = ("AgentId", "HarnessId", "TargetVersion", "GatewayIdentifier")
# The items of a list are told apart by one of these, so that an insertion shifts nothing.
_NAMES = ("Id", "ActionGroupName", "CollaboratorName", "KnowledgeBaseId", "PromptType", "Name", "Key")
_FREE_FORM = ("AdditionalModelRequestFields", "additionalModelRequestFields")
_EMPTY_IS_NONE = ("Skills", "Hooks", "EnvironmentVariables", "FilesystemConfigurations")
_SETTINGS = {api.lower(): name for names in (IN_AGENTS, IN_HARNESS) for name, api in names.items()}


def template_views(document: Document, stack: str, documents: Sequence[Document]) -> Iterator[View]:
    """`documents` are all the templates of its app."""
    for resource in resources_of(document, [AGENT, HARNESS], stack):
        with document.bounded(resource.node.path):
            yield _view(resource, documents)
    for function in resources_of(document, ["AWS::Lambda::Function"], stack):
        yield from _connected(function)


def _view(resource: Resource, documents: Sequence[Document]) -> View:
    properties = _resolved(resource.properties)
    if not isinstance(properties, dict):
        raise resource.properties.wrong("a table of properties")
    versioned = {key: value for key, value in _resolved(resource.properties).items() if is_versioned(key)}
    is_agent = resource.type == AGENT
    values = _take_agent(properties) if is_agent else _take_harness(properties)
    finder = DependencyFinder(documents)
    finder.follow_resource(resource, resource.properties.value)
    versioned["dependencies"] = dict(finder.values)
    # A harness's Lambda tools and knowledge bases are its gateway's.
    gateways = referred_to(resource.properties["Tools"])
    targets = [
        each
        for each in resource.siblings(_TARGET)
        if gateways & referred_to(each.properties["GatewayIdentifier"])
    ]
    own = [each for each in resource.siblings(_GATEWAY) if each.logical_id in gateways]
    if not is_agent:
        properties["GatewayTargets"] = [_resolved(target.properties) for target in targets]
        properties |= drop_empty(
            Gateways=[{"Id": each.logical_id, **_resolved(each.properties)} for each in own],
            Policies=list(_describe_policies(resource, own)),
        )
    values |= _flattened(properties, "") | drop_empty(Condition=resource.node["Condition"].shown())
    policies = {name: resource.node[name].shown() for name in ("DeletionPolicy", "UpdateReplacePolicy")}
    values |= {name: policy for name, policy in policies.items() if policy not in ("", "Delete")}
    for alias in resource.aliases:
        values |= {
            f"{alias.logical_id}.Condition": name for name in [alias.node["Condition"].shown()] if name
        }
    for other in (*targets, *resource.aliases):
        finder.follow_resource(
            other, {key: node.value for key, node in other.properties.entries().items() if key not in _OWNERS}
        )
    if gate := resource.gate:
        values["Gate"] = "skipped" if gate.properties["Skip"] else "on"
        values |= drop_empty(**{"Gate.JudgeModel": gate.properties["JudgeModel"].shown()})
    for kind, key in NOTED_TEXTS.items():
        texts = resource.node["Metadata"][key].entries()
        values |= {f"{kind}/{name}": as_prose(text.value) for name, text in texts.items()}
    role = resource.properties["AgentResourceRoleArn"] or resource.properties["ExecutionRoleArn"]
    return View(
        "agent" if is_agent else "harness",
        resource.label,
        values,
        resource.logical_id,
        resource.name,
        dict(_alias(alias, versioned) for alias in resource.aliases),
        versioned,
        finder.values,
        min(referred_to(role), default=None),
        list_rights(resource, own),
        {target.properties["Name"].shown(): target.logical_id for target in targets},
    )


def _describe_policies(harness: Resource, gateways: Sequence[Resource]) -> Iterator[Values]:
    """Those that name one of the gateways, or are of their engine and name none."""
    ids = {gateway.logical_id for gateway in gateways}
    engines = {id for each in gateways for id in referred_to(each.properties["PolicyEngineConfiguration"])}
    others = {each.logical_id for each in harness.siblings(_GATEWAY)} - ids
    for policy in harness.siblings("AWS::BedrockAgentCore::Policy"):
        named = referred_to(policy.properties["Definition"])
        if named & ids or (engines & referred_to(policy.properties["PolicyEngineId"]) and not named & others):
            yield _resolved(policy.properties)


def _resolved(node: Node, *, free_form: bool = False) -> Any:
    """The value with each function as text. Outside free-form data, "900" and 900 are one value."""
    if is_intrinsic(node.value) or isinstance(node.value, str):
        key = node.path[-1]
        if key in ("BasePromptTemplate", "Payload"):
            return _opened(node)
        text = node.shown()
        if (
            free_form
            or isinstance(key, int)
            or not re.fullmatch(r"(?i)true|false|(0|[1-9]\d{0,14})(\.\d+)?", text)
        ):
            return text
        return text.lower() == "true" if text.isalpha() else _whole(float(text))
    if isinstance(node.value, dict):
        entries = ((key, child) for key, child in node.entries().items() if child or child.value in ({}, []))
        return {key: _resolved(child, free_form=free_form or key in _FREE_FORM) for key, child in entries}
    if isinstance(node.value, list):
        return [_resolved(item, free_form=free_form) for item in node.items()]
    return _whole(node.value)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _opened(node: Node) -> Any:
    """A prompt template or a schema, parsed where it parses."""

    def shown(value: Any) -> Any:
        if isinstance(value, dict):
            return {shown(key): shown(item) for key, item in value.items()}
        if isinstance(value, list):
            return [shown(item) for item in value]
        return node.document.flattener.shown(value) if isinstance(value, str) else value

    text = node.text() or ""
    if text.lstrip().startswith("{") or node.path[-1] == "Payload":
        with suppress(PromptError):
            return shown(parse_document(TextFile("", text)))
    return shown(text)


def _take_agent(properties: dict[str, Any]) -> Values:
    """Removes from `properties` what a folder decides, and returns it under the folder's names."""
    values = {"model": properties.pop("FoundationModel", None)}
    if "Instruction" in properties:
        values["instruction"] = as_prose(properties.pop("Instruction"))
    steps = _table(properties, "PromptOverrideConfiguration").get("PromptConfigurations")
    for step in steps if isinstance(steps, list) else ():
        name = step.get("PromptType") if isinstance(step, dict) else None
        if not isinstance(name, str) or f"{name}.enabled" in values:
            continue
        if step.get("PromptCreationMode") != "OVERRIDDEN":
            continue
        del step["PromptCreationMode"]
        texts = name_template_texts(name, step.pop("BasePromptTemplate", ""))
        values |= {key: as_prose(text) for key, text in texts.items()}
        state = step.pop("PromptState", "DISABLED" if name in OFF_BY_DEFAULT else "ENABLED")
        values[f"{name}.enabled"] = _as_flag(state, "ENABLED", "DISABLED")
        values[f"{name}.custom_parser"] = (
            _as_flag(step.pop("ParserMode", None), "OVERRIDDEN", "DEFAULT") or None
        )
        values[f"{name}.model"] = step.pop("FoundationModel", None)
        values |= _take_inference(name, _table(step, "InferenceConfiguration"), _table(step, _FREE_FORM[0]))
    return {name: value for name, value in values.items() if value is not None}


def _take_harness(properties: dict[str, Any]) -> Values:
    model = _table(blocks := _table(properties, "Model"), next(iter(blocks), ""))
    values: Values = {"model": model.pop("ModelId")} if "ModelId" in model else {}
    match properties.get("SystemPrompt"):
        case [{"Text": text}]:
            values["system prompt"] = as_prose(text)
            del properties["SystemPrompt"]
    return values | _take_inference(
        ORCHESTRATION, model, _table(_table(model, "AdditionalParams"), _FREE_FORM[1])
    )


def _take_inference(step: str, settings: dict[str, Any], fields: dict[str, Any]) -> Values:
    taken = {_SETTINGS[key.lower()]: settings.pop(key) for key in list(settings) if key.lower() in _SETTINGS}
    values = step_values(step, "inference", {name: value for name, value in taken.items() if value != []})
    return values | step_values(step, "request_fields", {key: fields.pop(key) for key in list(fields)})


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key)
    return table if isinstance(table, dict) else {}


def _as_flag(value: Any, on: str, off: str) -> Any:
    return value == on if value in (on, off) else value


def _flattened(value: Any, path: str) -> Values:
    key = path.rpartition(".")[2]
    if key in ("Payload", "BasePromptTemplate", "CollaborationInstruction"):
        return {path: as_prose(value)}
    if value in ([], {}) and key in _EMPTY_IS_NONE:
        return {}
    values: Values = {}
    if isinstance(value, dict):
        for name, item in value.items():
            values |= _flattened(item, f"{path}.{name}".lstrip("."))
        # `Disabled: {}` says something by being there. What we have emptied does not.
        is_emptied = key in ("", "InferenceConfiguration", "BedrockModelConfig", *_FREE_FORM)
        return values if value or is_emptied else {path: {}}
    if not isinstance(value, list) or (value and not any(isinstance(item, dict) for item in value)):
        return {path: value}
    taken: set[str] = set()
    for index, item in enumerate(value):
        by = next((name for name in _NAMES if isinstance(item, dict) and name in item), None)
        if by and str(item[by]) not in taken:
            taken.add(str(item[by]))
            rest = {name: each for name, each in item.items() if name != by}
            values |= _flattened(rest, f"{path}[{item[by]}]") if rest or by != "PromptType" else {}
        else:
            values |= _flattened(item, f"{path}[{index}]")
    return values


def _alias(alias: Resource, versioned: object) -> tuple[str, Alias]:
    properties = alias.properties
    if properties["EndpointName"]:
        target = properties["TargetVersion"]
        follows = not target or bool(referred_to(target) & referred_to(properties["HarnessId"]))
        # With no target, nothing about the endpoint changes when the harness does.
        trigger: object = versioned if target else None
        return properties["EndpointName"].shown(), Alias(
            alias.logical_id, None if follows else target.shown(), trigger
        )
    routes = properties["RoutingConfiguration"]
    versions = ", ".join(route["AgentVersion"].shown() for route in routes.tables())
    version = versions or (routes.shown() if is_intrinsic(routes.value) else "") or None
    description = properties["Description"]
    flattener = alias.node.document.flattener
    also_on = ", ".join(map(flattener.shown, DEFERRED_MARKER.findall(description.text() or "")))
    trigger = description.shown()
    if ".UpdatedAt}" in also_on:
        trigger, also_on = (trigger, versioned), "a parameter or another deploy-time value of the agent"
    return properties["AgentAliasName"].shown(), Alias(alias.logical_id, version, trigger, also_on)


def _connected(function: Resource) -> Iterator[View]:
    """Variants are in no agent's properties. They travel in the layer of a connected function."""
    directory = Path(function.node.document.source.file).parent
    for variable, node in function.properties["Environment"]["Variables"].entries().items():
        if not variable.startswith(bundle_variable(None)):
            continue
        bundle = node.shown()
        values: Values = {"bundle": bundle}
        # The stacks of a stage share the assets of the directory above.
        pattern = f"asset.*/python/{BUNDLE_FOLDER}/{bundle}.json"
        files = (file for parent in (directory, directory / "..") for file in parent.glob(pattern))
        if bundle.isalnum() and (file := next(files, None)):
            values["variants"] = True
            for key, texts in read_document(file).root["variants"].entries().items():
                for value, text in texts.entries().items():
                    parts = (item.value if isinstance(item.value, str) else "${...}" for item in text.items())
                    values[f"variants/{key}/{value}"] = Prose("".join(parts))
        name = variable.removeprefix(bundle_variable(None)).lstrip("_")
        suffix = f" ({name})" * bool(name)
        yield View("function", function.label + suffix, values, function.logical_id + suffix)
