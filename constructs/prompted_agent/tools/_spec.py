from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ToolSpec:
    """A function's schema, written out: for a tool in another language, or one that cannot be imported.

    Attributes:
        name: The name that the model calls it by.
        description: What it does, and when to call it.
        parameters: `{"city": {"type": "string", "description": "...", "required": True}}`. A parameter
            is optional unless it says otherwise. A flat JSON Schema object works too.
    """

    name: str
    description: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
