"""How a model's reply can end. Any ending that is not named here is not known, and so not whole."""

ANSWERED = ("end_turn", "stop_sequence")
WHOLE = (*ANSWERED, "tool_use")
# The agent's own doing, so a case fails on one. Any other way of stopping short gives no verdict.
OWN_ENDINGS = (
    *("max_iterations_exceeded", "max_output_tokens_exceeded", "max_rounds_exceeded", "max_tokens"),
    *("model_context_window_exceeded", "hook_stopped", "guardrail_intervened", "content_filtered"),
    "post_processing_unreadable",
)
CUT_REPLY = "cut reply"  # names the note of a trace that holds the ending of a reply on the way to the answer
