"""Writes the `PromptedAgent(...)` call that deploys an imported folder, and lists what it leaves out."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prompted_agent._terminal import one_line
from prompted_agent._tokens import EXPANDED
from prompted_agent.cloudformation import DEFERRED_MARKER, Deferred, Node, Resource, is_intrinsic
from prompted_agent.findings import Location
from prompted_agent.importing._agents import SavedAgent
from prompted_agent.importing._folder import FolderFiles
from prompted_agent.importing._writers import Code, PythonCall, python, quoted
from prompted_agent.targets.agents import check_alias
from prompted_agent.tools import short_name

_BUILT_IN = {"AMAZON.UserInput": "user_input", "AMAZON.CodeInterpreter": "code_interpreter"}
_PSEUDO = {
    "AWS::AccountId": "ACCOUNT_ID",
    "AWS::Partition": "PARTITION",
    "AWS::Region": "REGION",
    "AWS::StackId": "STACK_ID",
    "AWS::StackName": "STACK_NAME",
    "AWS::URLSuffix": "URL_SUFFIX",
}


class Snippet:
    """`source` is valid Python for a stack's `__init__`. `files` are the schemas that it names."""

    def __init__(self, agent: SavedAgent, folder: FolderFiles, directory: Path) -> None:
        self.files: dict[str, str] = {}
        self._agent, self._notes, self._directory = agent, agent.notes, directory
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._borrowed: dict[str, None] = {}  # what the call takes from the old template
        self._id = agent.resource.logical_id if agent.resource else short_name(agent.names[0], 100)
        arguments = (Code("self"), self._id)
        statements = [f"agent = {python(self._ours('PromptedAgent', *arguments, **self._keywords(folder)))}"]
        statements += self._adoption(agent.resource) if agent.resource else ()
        self._note_the_rest()
        imports = [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self._imports.items())
        ]
        notes = ["# - " + one_line(note) for note in dict.fromkeys(self._notes)]
        blocks = (imports, statements, ["# Not carried, or changed:", *notes] if notes else [])
        self.source = "\n\n".join("\n".join(block) for block in blocks if block)

    def _keywords(self, folder: FolderFiles) -> dict[str, Any]:
        agent, properties = self._agent, self._agent.properties
        guardrail = properties["GuardrailConfiguration"]
        overrides = properties["PromptOverrideConfiguration"]
        ttl = properties["IdleSessionTTLInSeconds"].number()
        key = self._text(properties["CustomerEncryptionKeyArn"])
        team = [self._collaborator(member) for member in agent.collaborators.tables()]
        mode = properties["AgentCollaboration"].choice("DISABLED", "SUPERVISOR", "SUPERVISOR_ROUTER")
        if mode in ("SUPERVISOR", "SUPERVISOR_ROUTER") and not team:
            self._notes.append(f"The mode {mode}, which needs collaborators=.")
        if team and mode in (None, "DISABLED"):
            self._notes.append("The collaborators, since collaboration is disabled.")
            team = []
        is_custom = properties["OrchestrationType"].word() == "CUSTOM_ORCHESTRATION"
        orchestrator = properties["CustomOrchestration"]["Executor"]["Lambda"] if is_custom else None
        steps = {
            name: self._ours("Step", model=self._code(model)) for name, model in folder.step_models.items()
        }
        return {
            "prompts": self._directory.as_posix(),
            "agent_name": self._text(properties["AgentName"]),
            "description": self._text(properties["Description"]),
            "model": self._code(folder.model),
            "steps": steps,
            "variables": {name: self._code(marker) for name, marker in folder.variables.items()},
            "idle_session_ttl": ttl and self._cdk("Duration.seconds", ttl),
            # AWS's import tool replaces this table with the guardrail's own description.
            "guardrail": self._text(guardrail["GuardrailIdentifier"] or guardrail["guardrailId"]),
            "guardrail_version": self._text(guardrail["GuardrailVersion"] or guardrail["version"]),
            "memory": self._memory(properties["MemoryConfiguration"]),
            "knowledge_bases": list(self._knowledge_bases()),
            "collaborators": team,
            "agent_collaboration": mode if team and mode == "SUPERVISOR_ROUTER" else None,
            "parser": self._text(overrides["OverrideLambda"]) if folder.has_custom_parser else None,
            "custom_orchestration": self._text(orchestrator) if orchestrator else None,
            "encryption_key": key
            and self._cdk("aws_kms.Key.from_key_arn", Code("self"), f"{self._id}Key", key),
            "skip_resource_in_use_check_on_delete": properties["SkipResourceInUseCheckOnDelete"].flag(),
            "test_alias_tags": {
                k: self._text(v) or "" for k, v in properties["TestAliasTags"].entries().items()
            },
            "removal_policy": self._removal_policy(),
            **self._tools(),
        }

    def _memory(self, node: Node) -> PythonCall | None:
        days, sessions = (
            node["StorageDays"].number(),
            node["SessionSummaryConfiguration"]["MaxRecentSessions"],
        )
        if not [kind.choice("SESSION_SUMMARY") for kind in node["EnabledMemoryTypes"].items()]:
            return None
        retention = None if days is None else self._cdk("Duration.days", days)
        return self._ours("Memory", retention=retention, max_sessions=sessions.number())

    def _knowledge_bases(self) -> Iterator[PythonCall]:
        for base in self._agent.knowledge_bases.tables():
            id = base["KnowledgeBaseId"].required()
            if base["KnowledgeBaseState"].choice("ENABLED", "DISABLED") == "DISABLED":
                self._leave(base, f"The knowledge base {id.shown()}, which is disabled.")
            else:
                description = self._text(base["Description"]) or ""
                yield self._ours("KnowledgeBase", self._text(id), description=description)

    def _collaborator(self, member: Node) -> PythonCall:
        # AWS's import tool keeps the collaborator's own definition here, and not always its alias.
        return self._ours(
            "Collaborator",
            self._text(member["AgentDescriptor"]["AliasArn"]) or self._missing_alias(member),
            instruction=self._text(member["CollaborationInstruction"].required()),
            name=self._text(member["CollaboratorName"]),
            relay_conversation_history=member["RelayConversationHistory"].word() == "TO_COLLABORATOR",
        )

    def _missing_alias(self, member: Node) -> str:
        self._notes.append(
            f"The alias of the collaborator {member['CollaboratorName'].shown()}. Fill in its ARN."
        )
        return "ALIAS_ARN"

    def _removal_policy(self) -> Code | None:
        resource = self._agent.resource
        policies = {"Retain": "RETAIN", "RetainExceptOnCreate": "RETAIN_ON_UPDATE_OR_DELETE"}
        policy = policies.get(resource.node["DeletionPolicy"].shown()) if resource else None
        return Code(f"{self._imported('aws_cdk', 'RemovalPolicy')}.{policy}") if policy else None

    def _tools(self) -> dict[str, Any]:
        built_in: dict[str, bool] = {}
        tools = []
        for group in self._agent.groups.tables():
            name = group["ActionGroupName"].required().shown()
            signature = (group["ParentActionGroupSignature"] or group["parentActionSignature"]).shown()
            group["SkipResourceInUseCheckOnDelete"].finish()
            if group["ActionGroupState"].choice("ENABLED", "DISABLED") == "DISABLED":
                self._leave(
                    group, "" if signature in _BUILT_IN else f"The tool group {name}, which is disabled."
                )
            elif signature in _BUILT_IN:
                built_in[_BUILT_IN[signature]] = True
                ours = f"{signature.removeprefix('AMAZON.')}Action"
                self._leave(group, "" if name == ours else f"The built-in group {name} is renamed {ours}.")
            elif signature:
                self._leave(group, f"The tool group {name}: CloudFormation has no {signature}.")
            elif call := self._group(group, name):
                tools.append(call)
        return {**built_in, "tools": tools}

    def _group(self, group: Node, name: str) -> PythonCall | None:
        executor, schema = group["ActionGroupExecutor"], group["ApiSchema"]
        functions = group["FunctionSchema"]["Functions"].tables()
        if not (executor["Lambda"] or executor["CustomControl"].word()) or not (
            functions or schema["Payload"] or schema["S3"]
        ):
            self._leave(group, f"The tool group {name}, which lacks an executor or a schema.")
            return None
        file = self._schema_file(name, ".json")
        is_in_s3 = not functions and not schema["Payload"]
        call = self._ours(
            "LambdaTools" if executor["Lambda"] else "ClientTools",
            *([self._text(executor["Lambda"])] if executor["Lambda"] else []),
            name=self._text(group["ActionGroupName"]),
            description=self._text(group["Description"]),
            functions=[self._function(function) for function in functions],
            openapi=(self._directory / file).as_posix()
            if is_in_s3
            else self._openapi(schema["Payload"], name),
            confirm=[
                self._text(f["Name"]) for f in functions if f["RequireConfirmation"].word() == "ENABLED"
            ],
        )
        if not is_in_s3:
            return call
        place = f"s3://{schema['S3']['S3BucketName'].shown()}/{schema['S3']['S3ObjectKey'].shown()}"
        self._notes.append(f"The tool group {name}, whose schema is {place}. Download it, and add to tools:")
        self._notes[-1] += f" {python(call, None)}"
        return None

    def _function(self, function: Node) -> PythonCall:
        parameters = {
            name: {"type": self._text(parameter["Type"].required())}
            | (
                {"description": self._text(parameter["Description"])}
                if parameter["Description"].text()
                else {}
            )
            | ({"required": True} if parameter["Required"].flag() else {})
            for name, parameter in function["Parameters"].entries().items()
        }
        name, description = self._text(function["Name"].required()), self._text(function["Description"])
        return self._ours("ToolSpec", name, description or "", *([parameters] if parameters else []))

    def _openapi(self, payload: Node, name: str) -> str | Code | None:
        if isinstance(payload.value, dict) and not is_intrinsic(payload.value):
            payload.finish()
            text = json.dumps(payload.value, indent=2, ensure_ascii=False)
        else:
            text = payload.text() or ""
        if not text or DEFERRED_MARKER.search(text):
            return self._code(text)  # a file cannot hold a deploy-time value
        file = self._schema_file(name, ".json" if text.lstrip().startswith("{") else ".yaml")
        self.files[file] = text.rstrip("\n") + "\n"
        return (self._directory / file).as_posix()

    def _schema_file(self, name: str, extension: str) -> str:
        # The underscore says that these are no prompts. Some file systems ignore case.
        stem = f"_tools/{short_name(name, 64)}"
        while (stem + extension).lower() in map(str.lower, self.files):
            stem += "_"
        return stem + extension

    def _adoption(self, resource: Resource) -> Iterator[str]:
        """Keeps the logical ids, so that CloudFormation updates what is there."""
        yield f"agent.cfn_agent.override_logical_id({quoted(resource.logical_id)})"
        for alias in resource.aliases:
            name = alias.properties["AgentAliasName"].word()
            routes = alias.properties["RoutingConfiguration"]
            version = next((self._text(route["AgentVersion"]) for route in routes.tables()), None)
            if condition := alias.node["Condition"].shown():
                self._notes.append(
                    f"The condition {condition}, under which the alias {alias.logical_id} exists."
                )
            if name is None or (routes and not version):
                self._notes.append(f"The alias {alias.logical_id}, which depends on a deploy-time value.")
                continue
            if any(check_alias(name, version if isinstance(version, str) else None, 0, Location())):
                self._notes.append(
                    f"The alias {alias.logical_id}, whose name or version is empty or not valid. "
                    "Add it with agent.add_alias."
                )
                continue
            if (name == "live" or not version) and not _is_ours(alias):
                self._notes.append(f"The alias {name} now follows every edit.")
            for key in ("Tags",) if _is_ours(alias) else ("Description", "Tags"):
                self._notes += [f"The property {key} of the alias {name}."] * bool(alias.properties[key])
            added = PythonCall("agent.add_alias", (name,), {"version": version})
            target = "agent.alias" if name == "live" else python(added, None)
            yield f"{target}.cfn_alias.override_logical_id({quoted(alias.logical_id)})"
        for key, value in resource.properties["Tags"].entries().items():
            tags = python(self._cdk("Tags.of", Code("agent.cfn_agent")))
            yield python(PythonCall(f"{tags}.add", (key, self._text(value) or "")), None)

    def _note_the_rest(self) -> None:
        agent, notes = self._agent, self._notes
        if role := agent.properties["AgentResourceRoleArn"].shown():
            notes.append(f"The role {role}. The agent gets a new one, unless you pass role=.")
        if agent.resource is None:
            if not agent.has_lists:
                notes.append("Tools, knowledge bases and collaborators, which this file lacks. Import by id.")
            notes.append("Tags, which are not read.")
            notes.append(
                "The agent's id. Deploying makes a second agent, which needs an agent_name of its own."
            )
            return
        agent.properties["AutoPrepare"].finish()
        for node in agent.properties.unread():
            path = ".".join(map(str, node.path[3:])) or "Properties"
            notes.append(
                f"{path}, which depends on a deploy-time value."
                if is_intrinsic(node.value)
                else f"The property {path}."
            )
        if condition := agent.resource.node["Condition"].shown():
            notes.append(f"The condition {condition}. Put the call under an if.")
        if agent.resource.node["DependsOn"]:
            notes.append(
                "DependsOn. The agent waits for its role. Add others with agent.node.add_dependency."
            )
        for value in agent.flattener.deferred.values():
            if value.known is not None and isinstance(value.expression, dict):
                notes.append(
                    f"The parameter {value.name} is replaced by its default. Check the deployed value."
                )
        if self._borrowed:
            notes.append(
                f"The call refers to {', '.join(self._borrowed)}. Keep each in the stack, or replace it."
            )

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


def _name_expression(value: Deferred) -> str:
    match value.expression:
        case {"Fn::If": [str(condition), *_]}:
            return f"the condition {condition}"
        case {"Fn::FindInMap": [str(mapping), *_]}:
            return f"the mapping {mapping}"
    return textwrap.shorten(value.shown, 120, placeholder=" ...")


def _is_ours(alias: Resource) -> bool:
    return re.match("prompted-agent [0-9a-f]{32}", alias.properties["Description"].shown()) is not None
