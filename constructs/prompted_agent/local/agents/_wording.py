"""Where the service inserts sentences of its own, these stand in for them. They are ours, not AWS's."""

REJECTED = "I am sorry, but I cannot help with that."
REFUSED = "The user did not approve this call, so it was not run."

ASK_USER_TOOL = "Put a question to the user, when a call needs a value that you do not have."
ASK_USER_PARAMETER = "What to ask the user."
ASK_USER = "- When a call needs a value that you do not have, ask the user for it with the {name} tool."
ATTRIBUTES = """These values are already known:
<provided_argument_values>
{lines}</provided_argument_values>
Where a function takes one of them as an argument, pass it in the form that the function asks for."""

SEARCH_PARAMETER = "What to search for."
SEARCH_RESULTS = "The search found this:"
GENERATED = "Use this result word for word:"
CITE = """When your reply rests on a search result, write each claim in this form inside <answer>:
<answer_part><text>THE CLAIM</text><sources><source>ITS SOURCE</source></sources></answer_part>
If the results do not hold the answer, say so."""

NO_SUCH_TOOL = "That is not the name of a tool. Call one of these by its whole name: {names}."
NO_TOOLS = "There are no tools. Answer without one."
NOT_AN_OBJECT = "The arguments are not one JSON object. Make the call again."
NO_ARGUMENT = "The call needs the argument {name}. Make it again."

# These need no feature, so they are always filled.
GUIDELINES = {
    "action_kb_guideline": "- Reason between <thinking> and </thinking> before each call and each reply.",
    **dict.fromkeys(
        ("final_answer", "final_answer_guideline"),
        "- Write your reply to the user between <answer> and </answer>.",
    ),
    "cannot_answer_guideline": "<answer>I cannot answer that.</answer>",
}
