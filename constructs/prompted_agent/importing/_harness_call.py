"""Writes the `PromptedHarness(...)` call for a harness: from a template, the API or agentcore-cli."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from prompted_agent.cloudformation import Node, Resource, referred_to
from prompted_agent.files import drop_empty
from prompted_agent.findings import Location
from prompted_agent.importing._agents import Loss
from prompted_agent.importing._harness_tools import HarnessTools
from prompted_agent.importing._writers import Code, PythonCall, python, quoted
from prompted_agent.targets import Abilities
from prompted_agent.targets.harness import check_endpoint

_PROVIDERS = {"openaimodelconfig": "openai", "geminimodelconfig": "gemini", "litellmmodelconfig": "litellm"}
_PROVIDERS |= {"open_ai": "openai", "gemini": "gemini", "lite_llm": "litellm"}
_LIMITS = {
    "MaxIterations": "20, not 75",
    "MaxTokens": "32,000, not unlimited",
    "TimeoutSeconds": "300, not 3,600",
}
_EVENTS = ("before_invocation", "before_tool_call", "after_tool_call", "after_invocation")
_SET_BY_SERVICE = ("harnessId", "arn", "status", "harnessVersion", "createdAt", "updatedAt", "failureReason")


class HarnessCall(HarnessTools):
    construct, variable = "PromptedHarness", "harness"

    def _list_keywords(self) -> dict[str, Any]:
        properties = self._agent.properties
        for name, values in _LIMITS.items():
            if not properties[name]:
                self._notes.append(f"{name} was left to the service, and is now {values}.")
        keywords = {
            "agent_name": self._text(properties["HarnessName"] or properties["name"]),
            **self._model(),
            "variables": self._list_variables(),
            **self._list_tool_keywords(),
            "skills": [each for skill in properties["Skills"].tables() for each in self._skill(skill)],
            "hooks": [each for hook in properties["Hooks"].tables() for each in self._hook(hook)],
            **self._memory(properties["Memory"]),
            "max_iterations": properties["MaxIterations"].number(),
            "max_tokens": properties["MaxTokens"].number(),
            "timeout": self._duration("seconds", properties["TimeoutSeconds"]),
            "truncation": self._truncation(properties["Truncation"]),
            **self._machine(),
            "authorizer": self._authorizer(properties["AuthorizerConfiguration"]["CustomJWTAuthorizer"]),
        }
        self.abilities = Abilities(provider=_PROVIDERS.get(self._agent.find_model_block()[0].lower()))
        has_memory = getattr(keywords.get("memory"), "function", None) == "Memory"
        return keywords | {"removal_policy": self._removal_policy(has_memory)}

    def _model(self) -> dict[str, Any]:
        kind, block = self._agent.find_model_block()
        provider, guardrail = _PROVIDERS.get(kind.lower()), block["AdditionalParams"]["guardrailConfig"]
        api_format = block["ApiFormat"].word()
        if not (provider or api_format):
            self._notes.append("ApiFormat is stated: it is the one that serves the model.")
        if guardrail and guardrail["trace"].word() != "enabled":
            self._notes.append(
                "The guardrail's trace is enabled, so that a blocked message leaves the history."
            )
        self._check_address(self._text(block["ApiBase"]), gets_a_key=bool(block["ApiKeyArn"]))
        return {
            "model": self._code(self._folder.model),
            "provider": provider
            and self._ours(
                "ModelProvider",
                provider,
                api_key=self._api_key(self._text(block["ApiKeyArn"])),
                api_base=self._text(block["ApiBase"]),
            ),
            "api_format": None if api_format == "converse_stream" else api_format,
            "guardrail": self._text(guardrail["guardrailIdentifier"]),
            "guardrail_version": self._text(guardrail["guardrailVersion"]),
        }

    def _api_key(self, arn: str | Code | None) -> PythonCall | None:
        return self._ours("ApiKey", arn) if arn else None

    def _skill(self, skill: Node) -> Iterator[Any]:
        if isinstance(skill.value, str):  # agentcore-cli's first format
            yield f"file://{skill.shown()}"
            return
        if uri := self._text(skill["S3"]["Uri"] or skill["s3Uri"]):
            yield uri
        # agentcore-cli puts a repository's settings beside its address.
        git = skill if skill["gitUrl"] else skill["Git"]
        if not skill["gitUrl"] and (path := skill["Path"].word()):
            yield f"file://{path}"
        if skill["AwsSkills"].value is not None:
            yield from [f"aws:{each.shown()}" for each in skill["AwsSkills"]["Paths"].items()] or ["aws:*"]
        if git:
            key = self._text(git["Auth"]["CredentialArn"])
            if name := git["Auth"]["credentialName"].shown():
                key = self._ask_for("CREDENTIAL_PROVIDER_ARN", f"The credential {name}")
            yield self._ours(
                "GitSkill",
                self._text(git["gitUrl"] or git["Url"].required()),
                path=self._text(git["Path"]),
                api_key=self._api_key(key),
                username=self._text(git["Auth"]["Username"]),
            )

    def _hook(self, entry: Node) -> Iterator[PythonCall]:
        for event in _EVENTS:
            if hook := entry[event.replace("_", "")]:
                target = hook["Target"]["Lambda"] or hook["Target"]["Sns"] or hook["Target"]["EventBridge"]
                arn = self._text(target["Arn"].required())
                # A token does not show what it is the ARN of.
                if isinstance(arn, Code):
                    arn = Code(self._refer_to_target(str(target.path[-1]).lower(), hook["Name"].shown(), arn))
                yield self._ours(
                    "Hook",
                    event,
                    arn,
                    name=self._text(hook["Name"]),
                    timeout=self._duration("seconds", target["TimeoutSeconds"]),
                    failure_mode=target["FailureMode"].word(),
                )

    def _refer_to_target(self, kind: str, name: str, arn: Code) -> str:
        importer = {
            "lambda": "aws_lambda.Function.from_function_arn",
            "sns": "aws_sns.Topic.from_topic_arn",
            "eventbridge": "aws_events.EventBus.from_event_bus_arn",
        }[kind]
        return python(self._cdk(importer, Code("self"), f"{self._id}Hook-{name}", arn), None)

    def _memory(self, node: Node) -> dict[str, Any]:
        # agentcore-cli's first format is flat.
        mode = node["mode"].word()
        managed = node if mode == "managed" else node["ManagedMemoryConfiguration"]
        own = node["AgentCoreMemoryConfiguration"] or node
        if mode != "managed" and (own["Arn"] or own["name"]):
            return {"memory": self._own_memory(own)}
        if node.value is None and not self._agent.is_from_cli:
            self._notes.append("Memory was left to the service, which makes a managed one. It is stated.")
        elif managed.value is None:
            return {}
        managed["Arn"].finish()
        strategies = [word for each in managed["Strategies"].items() if (word := each.word())]
        retention = self._duration("days", managed["EventExpiryDuration"])
        if not strategies:
            self._notes.append("Memory states the default strategies: SEMANTIC and SUMMARIZATION.")
        if not retention:
            self._notes.append("Memory states the default retention: 30 days.")
        return {
            "memory": self._ours("Memory", retention=retention, strategies=strategies),
            "encryption_key": self._key(managed["EncryptionKeyArn"]),
        }

    def _own_memory(self, node: Node) -> str | Code | PythonCall:
        arn = self._text(node["Arn"]) or self._ask_for("MEMORY_ARN", f"The memory {node['name'].shown()}")
        if node["ActorId"]:
            self._leave(
                node["ActorId"],
                Loss("The memory's ActorId, which all users share. Give AgentClient memory_id."),
            )
        retrieval = {
            namespace: drop_empty(
                topK=each["TopK"].number(),
                relevanceScore=each["RelevanceScore"].number(),
                strategyId=self._text(each["StrategyId"]),
            )
            for namespace, each in node["RetrievalConfig"].entries().items()
            if isinstance(each.value, dict)
        }
        settings = drop_empty(messages_count=node["MessagesCount"].number(), retrieval_config=retrieval)
        return self._ours("ExistingMemory", arn, **settings) if settings else arn

    def _truncation(self, node: Node) -> PythonCall | None:
        strategy, summary = node["Strategy"].word(), node["Config"]["Summarization"]
        if strategy is None:
            self._notes.append("Truncation is stated: the latest 150 messages are kept.")
            return None
        return self._ours(
            "Truncation",
            strategy,
            messages_count=node["Config"]["SlidingWindow"]["MessagesCount"].number(),
            summary_ratio=summary["SummaryRatio"].number(),
            preserve_recent_messages=summary["PreserveRecentMessages"].number(),
            summarization_system_prompt=self._text(summary["SummarizationSystemPrompt"]),
        )

    def _machine(self) -> dict[str, Any]:
        properties = self._agent.properties
        runtime = properties["Environment"]["AgentCoreRuntimeEnvironment"]
        for name in ("agentRuntimeArn", "agentRuntimeName", "agentRuntimeId"):
            runtime[name].finish()
        life = runtime["LifecycleConfiguration"] or properties["lifecycleConfig"]
        if not (life["IdleRuntimeSessionTimeout"] and life["MaxLifetime"]):
            self._notes.append(
                "Environment states a session's limits: by default 15 idle minutes, and 8 hours."
            )
        network = runtime["NetworkConfiguration"]
        mode = (network["NetworkMode"] or properties["networkMode"]).word()
        places = network["NetworkModeConfig"] or properties["networkConfig"]
        if network["NetworkMode"] and mode is None:
            self._notes.append(
                Loss("The VPC, which only a deployment decides on. The call uses none: pass vpc=.")
            )
        elif mode == "VPC" and not (places["Subnets"].items() and places["SecurityGroups"].items()):
            self._notes.append(
                Loss("The VPC's subnets or security groups. Pass vpc= in place of what is there.")
            )
        in_vpc = {
            keyword: [*map(self._text, places[key].items())] or [self._ask_for(stand_in, key)]
            for keyword, key, stand_in in (
                ("vpc_subnets", "Subnets", "SUBNET_ID"),
                ("security_groups", "SecurityGroups", "SECURITY_GROUP_ID"),
            )
            if mode == "VPC"
        }
        variables = self._read_table("environment variable", properties["EnvironmentVariables"])
        image = properties["EnvironmentArtifact"]["ContainerConfiguration"]["ContainerUri"]
        return {
            "idle_session_ttl": self._duration("seconds", life["IdleRuntimeSessionTimeout"]),
            "max_lifetime": self._duration("seconds", life["MaxLifetime"]),
            **in_vpc,
            "environment_variables": variables,
            "file_systems": list(self._file_systems(runtime["FilesystemConfigurations"])),
            "container_uri": self._text(image or properties["containerUri"]),
        }

    def _file_systems(self, listed: Node) -> Iterator[PythonCall]:
        if path := self._text(self._agent.properties["sessionStoragePath"]):
            yield self._ours("FileSystem", path)
        for entry in listed.tables():
            if mount := entry["SessionStorage"] or entry["EfsAccessPoint"] or entry["S3FilesAccessPoint"]:
                path, arn = self._text(mount["MountPath"].required()), self._text(mount["AccessPointArn"])
                if isinstance(arn, Code) and entry["S3FilesAccessPoint"]:
                    self._notes.append(
                        f"{path} is taken for EFS. Give FileSystem the access point's construct."
                    )
                yield self._ours("FileSystem", path, access_point=arn)

    def _authorizer(self, node: Node) -> PythonCall | None:
        self._agent.properties["authorizerType"].finish()
        if not node:
            return None
        claims = {}
        for claim in node["CustomClaims"].tables():
            match, name = claim["AuthorizingClaimMatchValue"], claim["InboundTokenClaimName"].shown()
            one = self._text(match["ClaimMatchValue"]["MatchValueString"])
            several = [*map(self._text, match["ClaimMatchValue"]["MatchValueStringList"].items())]
            claims[name] = one if match["ClaimMatchOperator"].word() == "EQUALS" else several or [one]
            claim.finish()
        return self._ours(
            "JwtAuthorizer",
            self._text(node["DiscoveryUrl"].required()),
            clients=[*map(self._text, node["AllowedClients"].items())],
            audiences=[*map(self._text, node["AllowedAudience"].items())],
            scopes=[*map(self._text, node["AllowedScopes"].items())],
            claims=claims,
        )

    def _ask_for(self, stand_in: str, what: str) -> str:
        self._notes.append(f'{what}, which the source does not show. Fill it in for "{stand_in}".')
        return stand_in

    def _list_statements(self) -> Iterator[str]:
        """Keeps the logical ids, so that CloudFormation updates what is there."""
        if resource := self._agent.resource:
            yield f"harness.cfn_harness.override_logical_id({quoted(resource.logical_id)})"
            yield from (line for each in resource.aliases for line in self._adopt_endpoint(each, resource))
        tags = self._agent.properties["Tags"]
        pairs = (
            {each["Key"].shown(): each["Value"] for each in tags.tables()}
            if isinstance(tags.value, list)
            else tags.entries()
        )
        yield from self._add_tags("harness.cfn_harness", pairs)

    def _adopt_endpoint(self, endpoint: Resource, harness: Resource) -> Iterator[str]:
        name, target = endpoint.properties["EndpointName"].word(), endpoint.properties["TargetVersion"]
        follows = harness.logical_id in referred_to(target)
        if name is None or any(check_endpoint(name, None, 0, Location())):
            self._notes.append(Loss(f"The endpoint {endpoint.logical_id}. Add it with harness.add_endpoint."))
            return
        version = None if follows or name == "live" else self._text(target)
        if not (follows or version):
            self._notes.append(f"The endpoint {name} now follows every edit.")
        for key in (key for key in ("Description", "Tags") if endpoint.properties[key]):
            self._notes.append(f"The property {key} of the endpoint {name}.")
        if condition := endpoint.node["Condition"].shown():
            self._notes.append(Loss(f"The condition {condition}, under which the endpoint {name} exists."))
        if version:
            self._note_pin(name)
        added = python(PythonCall("harness.add_endpoint", (name,), {"version": version}), None)
        holder = "harness" if name == "live" else added
        yield f"{holder}.cfn_endpoint.override_logical_id({quoted(endpoint.logical_id)})"

    def _note_the_rest(self) -> None:
        agent = self._agent
        if role := agent.properties["ExecutionRoleArn"].shown():
            self._notes.append(f"The role {role}. The harness gets a new one, unless you pass role=.")
        for name in _SET_BY_SERVICE:
            agent.properties[name].finish()
        self._note_unread()
        if agent.resource:
            self._note_template(agent.resource)
        else:
            self._notes.append(
                "The harness's id and memory. Deploying makes a second harness, which needs its own name."
            )
