"""Lays a step's inference settings over the defaults of its model."""

from collections.abc import Mapping
from typing import Any

from prompted_agent.models import SAMPLING, Model
from prompted_agent.prompts import Setting, merge_inference


def default_inference(step: str, model: Model | None) -> dict[str, Any]:
    defaults = model.family.defaults if model and model.family else {}
    values = defaults.get(step, defaults.get("*", {}))
    refused = SAMPLING if model and model.sampling == "none" else ()
    return {name: value for name, value in values.items() if name not in refused}


def effective_inference(step: str, model: Model | None, given: Mapping[str, Setting]) -> dict[str, Any]:
    values = default_inference(step, model)
    # A default never causes a refusal: it gives way to what the author chose.
    if model and model.sampling == "not-both" and "top_p" in given and given["top_p"].value is not None:
        values.pop("temperature", None)
    return merge_inference(values, given)
