"""Each inference setting, by its name in agent.toml and then by an API's name for it. Internal."""

IN_AGENTS = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "max_tokens": "maximumLength",
    "stop_sequences": "stopSequences",
}
IN_CONVERSE = {
    "temperature": "temperature",
    "top_p": "topP",
    "max_tokens": "maxTokens",
    "stop_sequences": "stopSequences",
}
# Only some providers' blocks have topK.
IN_HARNESS = {"temperature": "temperature", "top_p": "topP", "top_k": "topK", "max_tokens": "maxTokens"}
