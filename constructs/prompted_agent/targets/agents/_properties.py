"""A spec and its arguments as the properties of `CfnAgent`, in the CDK's spelling."""

from collections.abc import Callable, Mapping

from prompted_agent.files import drop_empty
from prompted_agent.runtime.inference import IN_AGENTS
from prompted_agent.targets._arguments import CollaboratorValues, MemoryValues
from prompted_agent.targets._spec import BuiltStep, Properties
from prompted_agent.targets.agents._arguments import AgentArguments
from prompted_agent.targets.agents._spec import AgentSpec
from prompted_agent.tools import FLAT_TYPES, Tool, describe_in_words


def build_agent_properties(
    spec: AgentSpec, arguments: AgentArguments, escape_tokens: Callable[[str], str] = str
) -> Properties:
    """All but the role and the tools. `escape_tokens` is given each JSON template."""
    steps = [_build_step(step, escape_tokens) for step in spec.steps.values()]
    overrides = drop_empty(promptConfigurations=steps, overrideLambda=arguments.parser_arn)
    bases = {base.id: base.description for base in arguments.knowledge_bases}
    orchestrator = arguments.orchestrator_arn
    return {
        "agent_name": arguments.name,
        "description": arguments.description,
        "instruction": spec.instruction,
    } | drop_empty(
        auto_prepare=True,
        foundation_model=spec.prompts.model,
        prompt_override_configuration=overrides if steps else None,
        knowledge_bases=[
            {"knowledgeBaseId": id, "description": description, "knowledgeBaseState": "ENABLED"}
            for id, description in bases.items()
        ],
        agent_collaborators=list(map(_build_collaborator, arguments.collaborators)),
        agent_collaboration=arguments.mode or ("SUPERVISOR" if arguments.collaborators else None),
        guardrail_configuration=arguments.guardrail and arguments.guardrail.configuration,
        memory_configuration=arguments.memory and _build_memory(arguments.memory),
        custom_orchestration=orchestrator and {"executor": {"lambda": orchestrator}},
        orchestration_type=orchestrator and "CUSTOM_ORCHESTRATION",
        customer_encryption_key_arn=arguments.key_arn,
        idle_session_ttl_in_seconds=arguments.idle_seconds,
        skip_resource_in_use_check_on_delete=arguments.skips_in_use_check or None,
        test_alias_tags=dict(arguments.test_alias_tags or {}),
    )


def build_action_groups(arguments: AgentArguments, api_schemas: Mapping[str, Properties]) -> list[Properties]:
    """`api_schemas` has the schema of each OpenAPI group, inline or in S3."""
    groups: dict[str, Properties] = {
        name: {"parent_action_group_signature": signature}
        for name, signature in arguments.built_in_groups.items()
    }
    for group in arguments.groups:
        executor = (
            {"lambda": group.function_arn} if group.function_arn else {"customControl": "RETURN_CONTROL"}
        )
        groups[group.name] = {"description": group.description, "action_group_executor": executor}
        if group.api or group.in_s3:
            groups[group.name]["api_schema"] = api_schemas[group.name]
        else:
            functions = [_build_function(tool, tool.name in group.confirm) for tool in group.tools]
            groups[group.name]["function_schema"] = {"functions": functions}
    # Without the flag, removing an enabled group fails with "in use".
    common = {"action_group_state": "ENABLED", "skip_resource_in_use_check_on_delete": True}
    # By name, so that reordering the groups changes nothing.
    return [{"action_group_name": name, **common, **groups[name]} for name in sorted(groups)]


def _build_step(step: BuiltStep, escape_tokens: Callable[[str], str]) -> Properties:
    template = escape_tokens(step.template) if step.is_json else step.template
    return drop_empty(
        promptType=step.name,
        promptCreationMode="OVERRIDDEN",
        promptState="ENABLED" if step.enabled else "DISABLED",
        basePromptTemplate=template or " ",  # an empty one is reported at validation
        inferenceConfiguration={IN_AGENTS[name]: value for name, value in step.inference.items()},
        parserMode="OVERRIDDEN" if step.custom_parser else None,
        foundationModel=step.own_model,
        additionalModelRequestFields={name: setting.value for name, setting in step.request_fields.items()},
    )


def _build_function(tool: Tool, confirm: bool) -> Properties:
    """A function schema has a type and a description for each parameter, and nothing more."""
    parameters = {
        name: drop_empty(
            type=schema["type"] if schema.get("type") in FLAT_TYPES else "string",  # or it is reported
            description=describe_in_words(schema),
            required=name in tool.required,
        )
        for name, schema in tool.properties.items()
    }
    return drop_empty(
        name=tool.name,
        description=tool.description,
        parameters=parameters,
        requireConfirmation="ENABLED" if confirm else None,
    )


def _build_memory(memory: MemoryValues) -> Properties:
    return drop_empty(
        enabledMemoryTypes=["SESSION_SUMMARY"],
        storageDays=memory.days,
        sessionSummaryConfiguration=drop_empty(maxRecentSessions=memory.max_sessions),
    )


def _build_collaborator(member: CollaboratorValues) -> Properties:
    return {
        "agentDescriptor": {"aliasArn": member.arn},
        "collaboratorName": member.name,
        "collaborationInstruction": member.instruction,
        "relayConversationHistory": "TO_COLLABORATOR" if member.relays_history else "DISABLED",
    }
