"""The settings of a step, as code gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prompted_agent._accepted import ModelLike


@dataclass(frozen=True, kw_only=True)
class Inference:
    """Inference settings. A value left out is inherited from agent.toml or the model's defaults.

    `unset` names settings to remove, so that neither a default nor a lower layer supplies them.
    """

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    max_tokens: int | None = None
    stop_sequences: Sequence[str] | None = None
    unset: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Step:
    """The settings of one step. A value left out is inherited from agent.toml.

    Attributes:
        enabled: False switches the step off. A step with a template is on.
        inference: Its inference settings.
        model: A model for this step alone, in any form that the agent's `model` takes.
        custom_parser: Whether the agent's `parser` function reads this step's output.
        request_fields: Additional model request fields, handed to the model as they are.
    """

    enabled: bool | None = None
    inference: Inference | None = None
    model: ModelLike | None = None
    custom_parser: bool | None = None
    request_fields: Mapping[str, Any] | None = None
