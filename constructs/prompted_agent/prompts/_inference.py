"""Lays a step's inference settings over the defaults of its model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prompted_agent.models import NOVA, Model, ModelRef
from prompted_agent.prompts._settings import INFERENCE_NAMES, Setting

SAMPLING = ("temperature", "top_p", "top_k")

_PARSER_STOPS = ("</answer>", "</invoke>", "</error>", "</function_calls>", "<thinking>", "Human:")

# Each setting's name in the service's API.
API_NAMES = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "max_tokens": "maximumLength",
    "stop_sequences": "stopSequences",
}


def default_inference(step: str, model: Model | None) -> dict[str, Any]:
    defaults = model.family.defaults if model else {}
    values = defaults.get(step, defaults.get("*", {}))
    refused = SAMPLING if model and model.sampling == "none" else ()
    return {name: value for name, value in values.items() if name not in refused}


def effective_inference(step: str, model: Model | None, given: Mapping[str, Setting]) -> dict[str, Any]:
    values = default_inference(step, model)
    # A default never causes a refusal: it gives way to what the author chose.
    if model and model.sampling == "not-both" and "top_p" in given and given["top_p"].value is not None:
        values.pop("temperature", None)
    values.update({name: setting.value for name, setting in given.items()})
    return {name: _canonical(values[name]) for name in INFERENCE_NAMES if values.get(name) is not None}


def without_parser_stops(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings for a target whose output Bedrock Agents' parser does not read."""
    kept = {name: value for name, value in values.items() if name != "stop_sequences"}
    stops = [stop for stop in values.get("stop_sequences", ()) if stop.strip() not in _PARSER_STOPS]
    return {**kept, "stop_sequences": stops} if stops else kept


def extra_request_fields(model: ModelRef | None, values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """For each setting that a harness has no field for, the model's own request fields, where known."""
    if model and model.family is NOVA:
        return {"top_k": {"inferenceConfig": {"topK": values["top_k"]}}} if "top_k" in values else {}
    is_claude = bool(model and model.facts and model.facts.id.startswith("anthropic."))
    return {
        name: {name: values[name]} for name in ("top_k", "stop_sequences") if is_claude and name in values
    }


def _canonical(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
