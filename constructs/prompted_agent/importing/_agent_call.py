"""Writes the `PromptedAgent(...)` call that deploys an imported folder, and lists what it leaves out."""

import json
import re
from collections.abc import Iterator
from typing import Any

from prompted_agent.cloudformation import DEFERRED_MARKER, Node, Resource, is_intrinsic
from prompted_agent.findings import Location
from prompted_agent.importing._agents import Loss
from prompted_agent.importing._call import ConstructCall
from prompted_agent.importing._writers import Code, PythonCall, python, quoted
from prompted_agent.targets import Abilities
from prompted_agent.targets.agents import check_alias
from prompted_agent.tools import short_name

_BUILT_IN = {"AMAZON.UserInput": "user_input", "AMAZON.CodeInterpreter": "code_interpreter"}


class AgentCall(ConstructCall):
    construct, variable = "PromptedAgent", "agent"

    def _list_keywords(self) -> dict[str, Any]:
        agent, folder, properties = self._agent, self._folder, self._agent.properties
        guardrail = properties["GuardrailConfiguration"]
        overrides = properties["PromptOverrideConfiguration"]
        team = [self._collaborator(member) for member in agent.collaborators.tables()]
        mode = properties["AgentCollaboration"].choice("DISABLED", "SUPERVISOR", "SUPERVISOR_ROUTER")
        if mode in ("SUPERVISOR", "SUPERVISOR_ROUTER") and not team:
            self._notes.append(Loss(f"The mode {mode}, which needs collaborators=."))
        if team and mode in (None, "DISABLED"):
            self._notes.append("The collaborators, since collaboration is disabled.")
            team = []
        is_custom = properties["OrchestrationType"].word() == "CUSTOM_ORCHESTRATION"
        orchestrator = properties["CustomOrchestration"]["Executor"]["Lambda"] if is_custom else None
        steps = {
            name: self._ours("Step", model=self._code(model)) for name, model in folder.step_models.items()
        }
        memory = self._memory(properties["MemoryConfiguration"])
        keywords: dict[str, Any] = {
            "agent_name": self._text(properties["AgentName"]),
            "description": self._text(properties["Description"]),
            "model": self._code(folder.model),
            "steps": steps,
            "variables": self._list_variables(),
            "idle_session_ttl": self._duration("seconds", properties["IdleSessionTTLInSeconds"]),
            # AWS's import tool replaces this table with the guardrail's own description.
            "guardrail": self._text(guardrail["GuardrailIdentifier"] or guardrail["guardrailId"]),
            "guardrail_version": self._text(guardrail["GuardrailVersion"] or guardrail["version"]),
            "memory": memory,
            "knowledge_bases": list(self._knowledge_bases()),
            "collaborators": team,
            "agent_collaboration": mode if team and mode == "SUPERVISOR_ROUTER" else None,
            "parser": self._text(overrides["OverrideLambda"]) if folder.has_custom_parser else None,
            "custom_orchestration": self._text(orchestrator) if orchestrator else None,
            "encryption_key": self._key(properties["CustomerEncryptionKeyArn"]),
            "skip_resource_in_use_check_on_delete": properties["SkipResourceInUseCheckOnDelete"].flag(),
            "test_alias_tags": {
                k: self._text(v) or "" for k, v in properties["TestAliasTags"].entries().items()
            },
            "removal_policy": self._removal_policy(memory is not None),
            **self._tools(),
        }
        self.abilities = Abilities(
            supervisor=bool(team),
            user_input=keywords.get("user_input", False),
            tools=bool(keywords["tools"]),
            knowledge_bases=len(keywords["knowledge_bases"]),
            memory=memory is not None,
            code_interpreter="code_interpreter" in keywords,
            custom_orchestration=bool(orchestrator),
        )
        return keywords

    def _memory(self, node: Node) -> PythonCall | None:
        days, sessions = node["StorageDays"], node["SessionSummaryConfiguration"]["MaxRecentSessions"]
        if not [kind.choice("SESSION_SUMMARY") for kind in node["EnabledMemoryTypes"].items()]:
            days.finish()
            return None
        return self._ours("Memory", retention=self._duration("days", days), max_sessions=sessions.number())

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
                self._leave(group, Loss(f"The tool group {name}: CloudFormation has no {signature}."))
            elif call := self._group(group, name):
                tools.append(call)
        return {**built_in, "tools": tools}

    def _group(self, group: Node, name: str) -> PythonCall | None:
        executor, schema = group["ActionGroupExecutor"], group["ApiSchema"]
        functions = group["FunctionSchema"]["Functions"].tables()
        if not (executor["Lambda"] or executor["CustomControl"].word()) or not (
            functions or schema["Payload"] or schema["S3"]
        ):
            self._leave(group, Loss(f"The tool group {name}, which lacks an executor or a schema."))
            return None
        is_in_s3 = not functions and not schema["Payload"]
        return self._ours(
            "LambdaTools" if executor["Lambda"] else "ClientTools",
            *([self._text(executor["Lambda"])] if executor["Lambda"] else []),
            name=self._text(group["ActionGroupName"]),
            description=self._text(group["Description"]),
            functions=[self._function(function) for function in functions],
            openapi=self._address(schema["S3"]) if is_in_s3 else self._openapi(schema["Payload"], name),
            confirm=[
                self._text(f["Name"]) for f in functions if f["RequireConfirmation"].word() == "ENABLED"
            ],
        )

    def _address(self, place: Node) -> str | Code | None:
        bucket, key = (place[name].required().text() for name in ("S3BucketName", "S3ObjectKey"))
        return self._code(f"s3://{bucket}/{key}")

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

    def _list_statements(self) -> Iterator[str]:
        """Keeps the logical ids, so that CloudFormation updates what is there."""
        if (resource := self._agent.resource) is None:
            return
        yield f"agent.cfn_agent.override_logical_id({quoted(resource.logical_id)})"
        for alias in resource.aliases:
            name = alias.properties["AgentAliasName"].word()
            routes = alias.properties["RoutingConfiguration"]
            version = next((self._text(route["AgentVersion"]) for route in routes.tables()), None)
            if condition := alias.node["Condition"].shown():
                self._notes.append(
                    Loss(f"The condition {condition}, under which the alias {alias.logical_id} exists.")
                )
            if name is None or (routes and not version):
                self._notes.append(
                    Loss(f"The alias {alias.logical_id}, which depends on a deploy-time value.")
                )
                continue
            if any(check_alias(name, version if isinstance(version, str) else None, 0, Location())):
                self._notes.append(
                    Loss(
                        f"The alias {alias.logical_id}, whose name or version is empty or not valid. "
                        "Add it with agent.add_alias."
                    )
                )
                continue
            if (name == "live" or not version) and not _is_ours(alias):
                self._notes.append(f"The alias {name} now follows every edit.")
            for key in ("Tags",) if _is_ours(alias) else ("Description", "Tags"):
                if alias.properties[key]:
                    self._notes.append(f"The property {key} of the alias {name}.")
            if version and name != "live":
                self._note_pin(name)
            added = PythonCall("agent.add_alias", (name,), {"version": version})
            target = "agent.alias" if name == "live" else python(added, None)
            yield f"{target}.cfn_alias.override_logical_id({quoted(alias.logical_id)})"
        yield from self._add_tags("agent.cfn_agent", resource.properties["Tags"].entries())

    def _note_the_rest(self) -> None:
        agent, notes = self._agent, self._notes
        if role := agent.properties["AgentResourceRoleArn"].shown():
            notes.append(f"The role {role}. The {self.variable} gets a new one, unless you pass role=.")
        if agent.resource:
            agent.properties["AutoPrepare"].finish()
            self._note_unread()
            self._note_template(agent.resource)
            return
        if not agent.has_lists:
            notes.append("Tools, knowledge bases and collaborators, which this file lacks. Import by id.")
        notes.append("Tags, which are not read.")
        if self.variable == "agent":
            notes.append(
                "The agent's id. Deploying makes a second agent, which needs an agent_name of its own."
            )


def _is_ours(alias: Resource) -> bool:
    return re.match("prompted-agent [0-9a-f]{32}", alias.properties["Description"].shown()) is not None
