"""What reading a prompt folder gives: plain values, ready to be checked and built."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

from prompted_agent.files import TextFile, dump_json
from prompted_agent.findings import Finding, Location
from prompted_agent.models import Family, ModelRef
from prompted_agent.prompts._inference import extra_request_fields
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._settings import Setting, Settings, under
from prompted_agent.runtime.prompts import REQUEST_ATTRIBUTE

# "caller" is LangChain or a direct model call: a plain system prompt, with no service's limits.
Target = Literal["agent", "harness", "caller"]

# The service presents attributes as default function arguments, so the model has to be told otherwise.
FOLLOW_VARIANTS = (
    f"If you are given a value named {REQUEST_ATTRIBUTE}, it is not an argument for a function: "
    "it adds to these instructions, so follow it for this request."
)


@dataclass(frozen=True)
class Prompts:
    """An agent's prompts, with layers merged and variables filled in.

    Attributes:
        instruction: The instruction, as its author wrote it.
        templates: The template of each overridden step as it is deployed, by the step's name.
        model: The model's id or ARN. None where `prompted-agent check` was given none.
    """

    instruction: str
    templates: Mapping[str, str]
    model: str | None


@dataclass
class StepPlan:
    name: str
    where: Location  # its file, or the setting that brought it about
    settings: dict[str, Setting]  # enabled, model and custom_parser
    given: dict[str, Setting]  # the inference settings that the author chose
    request_fields: dict[str, Setting]
    model: ModelRef | None
    inference: dict[str, Any] = field(default_factory=dict)  # with the defaults
    whole: Piece | None = None
    parts: Mapping[str, Piece] = field(default_factory=dict)
    content: Any = None  # a JSON value, or text; None where there is nothing to judge
    is_json: bool = False
    dropped: bool = False  # the target has no place for it

    @property
    def enabled(self) -> bool:
        return "enabled" not in self.settings or self.settings["enabled"].value is True

    @property
    def custom_parser(self) -> bool:
        return "custom_parser" in self.settings and self.settings["custom_parser"].value is True

    @property
    def family(self) -> Family | None:
        return self.model.family if self.model else None

    @property
    def pieces(self) -> list[Piece]:
        return [self.whole] if self.whole else list(self.parts.values())

    def harness_request_fields(self, model: ModelRef | None) -> dict[str, Any]:
        """The request fields, and in them the settings that a harness has no field for."""
        extras = extra_request_fields(model, self.inference).values()
        fields = {name: value for extra in extras for name, value in extra.items()}
        return fields | {name: setting.value for name, setting in self.request_fields.items()}

    @property
    def template(self) -> str:
        return dump_json(self.content) if self.is_json else self.content or ""


@dataclass
class Plan:
    target: Target
    layers: list[str]  # the folders, lowest first
    settings: Settings
    settings_files: list[TextFile]
    findings: list[Finding]  # from reading
    model: ModelRef | None = None
    strategy: str | None = None  # the one in use
    instruction: Piece | None = None
    steps: dict[str, StepPlan] = field(default_factory=dict)
    variants: dict[str, dict[str, Piece]] = field(default_factory=dict)
    system: str = ""  # the plain system prompt

    @property
    def where(self) -> Location:
        return Location(self.layers[-1])

    @property
    def deployed_instruction(self) -> str:
        text = self.instruction.text if self.instruction else ""
        return f"{text}\n\n{FOLLOW_VARIANTS}" if self.variants and self.target == "agent" else text

    @property
    def enabled_steps(self) -> list[StepPlan]:
        return [step for step in self.steps.values() if step.enabled]

    @property
    def prose(self) -> list[Piece]:
        """The pieces that are not part of a template."""
        variants = [piece for values in self.variants.values() for piece in values.values()]
        return [self.instruction, *variants] if self.instruction else variants

    @property
    def pieces(self) -> list[Piece]:
        """Every piece that reaches a model."""
        return [*self.prose, *(piece for step in self.enabled_steps for piece in step.pieces)]

    @property
    def variant_texts(self) -> dict[str, dict[str, str]]:
        return {
            key: {value: piece.text for value, piece in values.items()}
            for key, values in self.variants.items()
        }

    @property
    def variables(self) -> dict[str, Setting]:
        return under(self.settings, "variables")

    @property
    def prompts(self) -> Prompts:
        templates = {name: step.template for name, step in self.steps.items() if step.content is not None}
        instruction = self.instruction.text if self.instruction else ""
        return Prompts(instruction, MappingProxyType(templates), self.model.text if self.model else None)
