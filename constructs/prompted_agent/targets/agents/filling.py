"""Which placeholders the service fills for which model, and a template for a folder that has none."""

from __future__ import annotations

from collections.abc import Container, Mapping

from prompted_agent.models import NOVA, UNTUNED, Family
from prompted_agent.prompts import ORCHESTRATION, PLACEHOLDER, PLACEHOLDERS, Folder, Parts, read_strategy
from prompted_agent.targets._spec import BuiltStep
from prompted_agent.targets.agents._inference import effective_inference
from prompted_agent.targets.agents._templates import build_template

_WITH_TOOLS_IN_PROMPT = {"tools", "functions", "any_function_name"}
_OF_TEXT_MODELS = {
    *("conversation_history", "model_instruction", "model_instructions", "thought", "bot_response"),
    *("ask_user_missing_parameters", "ask_user_confirm_parameters", "ask_user_input_examples"),
    *("ask_user_function", "ask_user_function_format"),
}
_FROM_CLAUDE_3_5 = {
    *("action_kb_guideline", "final_answer", "final_answer_guideline", "cannot_answer_guideline"),
    *(name for name in PLACEHOLDERS[ORCHESTRATION] if name.startswith("respond_to_user_")),
}


def list_filled(step: str, family: Family | None) -> set[str]:
    """Any other name reaches the model as it is. A family with no trace on record is taken for Claude 3.5."""
    names, family = set(PLACEHOLDERS[step]), family or UNTUNED
    if step != ORCHESTRATION or family.shape == "text":
        return names
    names -= _OF_TEXT_MODELS
    if not family.tools_in_prompt:
        names -= _WITH_TOOLS_IN_PROMPT
    if family.tools_in_prompt or family is NOVA:
        names -= _FROM_CLAUDE_3_5
    if family is NOVA:
        names.remove("knowledge_base_guideline")
    return names


def fill_in(text: str, values: Mapping[str, str], filled: Container[str]) -> list[str]:
    """In runs. Every second one is the name of a placeholder that is `filled`, and has no value here.

    It takes one pass, so that a placeholder in the user's words stays text.
    """
    first, *rest = PLACEHOLDER.split(text)
    runs = [first]
    for name, following in zip(rest[::2], rest[1::2], strict=True):
        if name not in filled:
            runs[-1] += f"${name}${following}"
        elif name in values:
            runs[-1] += values[name] + following
        else:
            runs += [name, following]
    return runs


def build_stand_in(folder: Folder, step: str = ORCHESTRATION) -> BuiltStep:
    """A default prompt is AWS's text, so ours stands in for it, with its settings. That is `react`."""
    model = folder.model
    family = (model and model.family) or UNTUNED
    parts = Parts(
        read_strategy("react", names_speaker=False) if step == ORCHESTRATION else {}, folder.speakers
    )
    return BuiltStep(
        name=step,
        where=folder.where,
        settings={},
        given={},
        request_fields={},
        model=model,
        whole_file=None,
        part_files={},
        inference=effective_inference(step, model.facts if model else None, {}),
        content=build_template(step, parts, UNTUNED if family.shape == "text" else family),
        is_json=True,
    )
