"""A spec and its arguments as the properties of `CfnHarness`, in the CDK's spelling."""

from prompted_agent.files import drop_empty
from prompted_agent.targets._arguments import GuardrailValues, MemoryValues
from prompted_agent.targets._spec import Properties
from prompted_agent.targets.harness._arguments import HarnessArguments
from prompted_agent.targets.harness._spec import HarnessSpec


def build_harness_properties(spec: HarnessSpec, arguments: HarnessArguments) -> Properties:
    """All but the role and the tools. An update keeps whatever it omits, so every limit is always given."""
    lifecycle = {"idleRuntimeSessionTimeout": arguments.idle_seconds or 900, "maxLifetime": 28_800}
    return {
        "harness_name": arguments.name,
        "model": _build_model(spec, arguments.guardrail),
        "system_prompt": [{"text": spec.system}],
        "memory": _build_memory(arguments.memory, arguments.key_arn),
        "max_iterations": arguments.max_iterations,
        "max_tokens": arguments.max_tokens,
        "timeout_seconds": arguments.timeout_seconds or 300,
        "truncation": {"strategy": "sliding_window", "config": {"slidingWindow": {"messagesCount": 150}}},
        "environment": {"agentCoreRuntimeEnvironment": {"lifecycleConfiguration": lifecycle}},
    }


def _build_model(spec: HarnessSpec, guardrail: GuardrailValues | None) -> Properties:
    # The loop blanks a blocked message only when the reply has the guardrail's trace.
    guard = guardrail and guardrail.configuration | {"trace": "enabled"}
    has_converse = spec.folder.model is None or spec.folder.model.has_converse
    extra = drop_empty(guardrailConfig=guard, additionalModelRequestFields=spec.request_fields)
    configuration = drop_empty(
        modelId=spec.prompts.model,
        apiFormat="converse_stream" if has_converse else "responses",
        temperature=spec.inference.get("temperature"),
        topP=spec.inference.get("top_p"),
        maxTokens=spec.inference.get("max_tokens"),
        additionalParams=extra if has_converse else spec.request_fields,
    )
    return {"bedrockModelConfig": configuration}


def _build_memory(memory: MemoryValues | None, key_arn: str | None) -> Properties:
    if memory is None:
        return {"disabled": {}}  # left unset, the service would create one, and bill for it
    # Summaries are filed by session, so only SEMANTIC's facts are found from a later one.
    managed = drop_empty(
        strategies=["SEMANTIC", "SUMMARIZATION"],
        eventExpiryDuration=memory.days or 30,
        encryptionKeyArn=key_arn,
    )
    return {"managedMemoryConfiguration": managed}
