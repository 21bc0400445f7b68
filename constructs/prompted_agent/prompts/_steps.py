"""The six steps of a Bedrock agent, and the placeholders that the service fills in each."""

import re

from prompted_agent._spelling import squash

ORCHESTRATION = "ORCHESTRATION"
PRE_PROCESSING = "PRE_PROCESSING"
KNOWLEDGE_BASE = "KNOWLEDGE_BASE_RESPONSE_GENERATION"
POST_PROCESSING = "POST_PROCESSING"
MEMORY = "MEMORY_SUMMARIZATION"
ROUTING = "ROUTING_CLASSIFIER"

# Steps are emitted in this order, so it is part of the alias's digest.
STEPS = (PRE_PROCESSING, ORCHESTRATION, KNOWLEDGE_BASE, POST_PROCESSING, MEMORY, ROUTING)
OFF_BY_DEFAULT = (PRE_PROCESSING, POST_PROCESSING)

_NAMES = {
    ORCHESTRATION: """
        instruction question agent_scratchpad prompt_session_attributes tools functions any_function_name
        conversation_history ask_user_missing_information ask_user_missing_parameters
        ask_user_confirm_parameters ask_user_function ask_user_function_format ask_user_input_examples
        knowledge_base_guideline knowledge_base_additional_guideline memory_content memory_guideline
        memory_action_guideline long_term_memory output_format_guideline code_interpreter_files
        code_interpreter_guideline agent_collaborators multi_agent_collaboration
        multi_agent_collaboration_guideline multi_agent_payload_reference_guideline
        agent_collaboration_kb_guideline action_kb_guideline final_answer final_answer_guideline
        cannot_answer_guideline respond_to_user_guideline respond_to_user_final_answer
        respond_to_user_final_answer_guideline respond_to_user_cannot_answer_guideline
        respond_to_user_knowledge_base_additional_guideline model_instruction model_instructions thought
        bot_response""",
    PRE_PROCESSING: "question tools functions conversation_history",
    KNOWLEDGE_BASE: "search_results query",
    POST_PROCESSING: "latest_response question responses bot_response",
    MEMORY: "conversation past_conversation_summary",
    ROUTING: """
        reachable_agents last_user_request conversation knowledge_base_routing
        knowledge_base_routing_guideline action_routing action_routing_guideline
        last_most_specialized_agent_guideline last_most_specialized_agent prompt_session_attributes""",
}
PLACEHOLDERS = {step: tuple(names.split()) for step, names in _NAMES.items()}
ALL_PLACEHOLDERS = frozenset(name for names in PLACEHOLDERS.values() for name in names)

# Without these, a step has nothing to work on.
ESSENTIAL = {
    ORCHESTRATION: ("question", "instruction", "agent_scratchpad"),
    PRE_PROCESSING: ("question",),
    KNOWLEDGE_BASE: ("search_results",),
    POST_PROCESSING: ("latest_response",),
    MEMORY: ("conversation",),
    ROUTING: ("reachable_agents", "last_user_request"),
}

# Only real names match, so that the `$` that ends a price cannot swallow the start of one.
PLACEHOLDER = re.compile(rf"\$({'|'.join(sorted(ALL_PLACEHOLDERS))})\$")

_BY_SQUASHED_NAME = {squash(step): step for step in STEPS}


def step_named(name: str) -> str | None:
    """The step that `name` spells, whatever its case and separators."""
    return _BY_SQUASHED_NAME.get(squash(name))
