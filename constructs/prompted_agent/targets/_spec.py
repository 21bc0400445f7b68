"""What a target makes of a folder. Whatever shows, sends or deploys a prompt takes it from here."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self, cast

from prompted_agent.checks import (
    check_files,
    check_safety_part,
    check_stray_placeholders,
    drop_ignored,
    find_expansions,
)
from prompted_agent.files import dump_json
from prompted_agent.findings import RULES, Finding, in_order
from prompted_agent.prompts import (
    ORCHESTRATION,
    PARTS,
    STEPS,
    Folder,
    FolderStep,
    Piece,
    PromptFile,
    check_variable,
    read_strategy,
)
from prompted_agent.targets._arguments import Arguments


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


Properties = dict[str, Any]  # of an L1 resource
# A title, and text in runs. Every second run is the name of a placeholder that the service fills.
Section = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Abilities:
    """What code gives an agent that changes its prompt."""

    supervisor: bool = False
    user_input: bool = False


@dataclass(frozen=True, kw_only=True)
class BuiltStep(FolderStep):
    inference: Mapping[str, Any]  # with the target's defaults
    whole: Piece | None = None
    parts: Mapping[str, Piece] = field(default_factory=dict)
    content: Any = None  # a JSON value, or text; None where there is nothing to judge
    is_json: bool = False

    @property
    def pieces(self) -> list[Piece]:
        return [self.whole] if self.whole else list(self.parts.values())

    @cached_property
    def template(self) -> str:
        return dump_json(self.content) if self.is_json else self.content or ""


def read_parts(
    files: Mapping[str, PromptFile], strategy: str | None, findings: list[Finding]
) -> dict[str, Piece]:
    """A step's parts over those of a strategy."""
    findings += (problem for file in files.values() for problem in file.problems)
    pieces = {**(read_strategy(strategy) if strategy else {}), **{n: f.piece for n, f in files.items()}}
    return {name: piece for name in PARTS if (piece := pieces.get(name))}


@dataclass(frozen=True, kw_only=True)
class Spec(ABC):
    target: ClassVar[str]

    folder: Folder
    steps: Mapping[str, BuiltStep]  # those that the target has a place for
    strategy: str | None  # the one in use
    build_findings: tuple[Finding, ...]

    @classmethod
    @abstractmethod
    def build(cls, folder: Folder, abilities: Abilities) -> Self: ...

    @abstractmethod
    def preview(self, step: str, question: str | None, added: str) -> Iterator[Section]:
        """What the model would be sent."""

    @abstractmethod
    def list_texts(self) -> dict[str, Any]:
        """The texts and templates that are deployed, by the names that `diff` shows."""

    @abstractmethod
    def list_settings(self) -> dict[str, Any]:
        """Likewise, the other values that the folder decides."""

    @abstractmethod
    def _check(self, region: str | None, arguments: Any) -> Iterator[Finding]:
        """The target's own rules. `arguments` are of its own kind."""

    @property
    def enabled_steps(self) -> list[BuiltStep]:
        return [step for step in self.steps.values() if step.enabled]

    @cached_property
    def pieces(self) -> list[Piece]:
        """Every piece that reaches a model."""
        return [*self.folder.prose, *(piece for step in self.enabled_steps for piece in step.pieces)]

    @cached_property
    def findings(self) -> list[Finding]:
        """From reading and building. With an error among them, the spec is not whole."""
        findings = [*self.folder.findings, *self.build_findings]
        for name, (value, where) in self.folder.variables.items():
            if any(name in piece.mentions for piece in self.pieces):
                findings += check_variable(name, value, where)
        return findings

    @cached_property
    def expansions(self) -> list[Finding]:
        """Text that the CDK or CloudFormation would replace, were it deployed."""
        built = [(step.content or [p.text for p in step.pieces], step.where) for step in self.enabled_steps]
        return list(find_expansions(self.folder, self.pieces, built))

    @cached_property
    def prompts(self) -> Prompts:
        templates = {name: step.template for name, step in self.steps.items() if step.content is not None}
        model = self.folder.model.text if self.folder.model else None
        return Prompts(self.folder.instruction_text, MappingProxyType(templates), model)

    def check(
        self, region: str | None = None, arguments: Arguments | None = None, others: Iterable[Finding] = ()
    ) -> list[Finding]:
        """Every finding, `others` too, without those that agent.toml accepts.

        Synthesis and the command line both come through here. The command line has no `arguments`.
        """
        findings = [
            *self.findings,
            *check_files(self.folder, self.pieces, [step.whole for step in self.enabled_steps]),
            *check_stray_placeholders(self.folder, self.pieces),
            *self._check(region, arguments),
            *others,
        ]
        if not (arguments and arguments.guardrail) and ORCHESTRATION in self.steps:
            findings += check_safety_part(self.steps[ORCHESTRATION].parts)
        return in_order(drop_ignored(findings, self.folder, _load_rules))

    def list_origins(self, step_name: str) -> list[tuple[str, str]]:
        """Each piece and setting, with the layer or line that it came from."""
        folder, step = self.folder, self.steps.get(step_name)
        pieces = {"instruction": folder.instruction, "template": step.whole if step else None}
        pieces |= step.parts if step else {}
        for key, values in folder.variants.items():
            pieces |= {f"{key}={value}": piece for value, piece in values.items()}
        rows = [("layers, lowest first", ", ".join(folder.layers))]
        for label, piece in pieces.items():
            if piece:
                own = any(Path(piece.file).is_relative_to(layer) for layer in folder.layers)
                rows.append((label, piece.file if own else f"the {self.strategy} strategy"))
                rows += [("  includes", source.file) for source in piece.sources[1:]]
        shown = (key for key in folder.settings if key[0] not in STEPS or (step and key[0] == step.name))
        rows += [(".".join(key), str(folder.settings[key].where._replace(column=None))) for key in shown]
        if step:
            rows += [(name, "the model's default") for name in step.inference if name not in step.given]
        return rows


# Each target that can be deployed, with its package and its spec. Only the one in use is loaded.
TARGETS = {"agent": ("agents", "AgentSpec"), "harness": ("harness", "HarnessSpec")}


def find_target(name: str) -> type[Spec]:
    package, spec = TARGETS[name]
    return cast(type[Spec], getattr(import_module(f"{__package__}.{package}"), spec))


def _load_rules() -> Iterable[str]:
    for name in TARGETS:
        find_target(name)
    return RULES
