"""What a target makes of a folder. Whatever shows, sends or deploys a prompt takes it from here."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self, cast

from prompted_agent._spelling import squash, suggestion
from prompted_agent.checks import (
    check_files,
    check_hidden_characters,
    check_ignored,
    check_leftovers,
    check_safety_part,
    check_stray_placeholders,
    drop_ignored,
    find_expansions,
)
from prompted_agent.files import dump_json, walk_values
from prompted_agent.findings import RULES, Finding, in_order
from prompted_agent.prompts import (
    INVALID_SETTING,
    ORCHESTRATION,
    PARTS,
    STEPS,
    Folder,
    FolderStep,
    Piece,
    check_examples,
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
        system: The system prompt with the instruction in it. On Bedrock Agents the service's placeholders
            are still open, and without a template for ORCHESTRATION it is the instruction alone.
        variants: The text of each variant, by key and then by value.
        tools: The description of each tool, collaborator, server and built-in tool, by its name.
        has_guardrail: None, as is `has_shell`, where there is no construct, as in `prompted-agent check`.
        has_shell: Whether the model may run commands. Only a harness can.
    """

    instruction: str
    templates: Mapping[str, str]
    model: str | None
    system: str = ""
    variants: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    _others: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    _: KW_ONLY
    tools: Mapping[str, str] = field(default_factory=dict, compare=False)
    has_guardrail: bool | None = field(default=None, compare=False)
    has_shell: bool | None = field(default=None, compare=False)

    @property
    def texts(self) -> Mapping[str, str]:
        """Every text of the folder that reaches a model, without JSON's escapes, by a name for messages."""
        variants = {
            f"variants/{key}/{value}": text
            for key, texts in self.variants.items()
            for value, text in texts.items()
        }
        return {"instruction": self.instruction, "system": self.system, **self._others, **variants}


Properties = dict[str, Any]  # of an L1 resource
# A title, and text in runs. Every second run is the name of a placeholder that the service fills.
Section = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Abilities:
    """What code gives an agent that changes its prompt, or that needs a place in it."""

    supervisor: bool = False
    user_input: bool | None = None  # None where code does not say
    tools: bool = False
    knowledge_bases: int = 0  # beside the folder's documents
    memory: bool = False
    code_interpreter: bool = False
    custom_orchestration: bool = False
    dynamic_prompt: bool = False  # its caller has one
    provider: str | None = None  # of the model, if not Bedrock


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


def read_parts(step: FolderStep, folder: Folder, findings: list[Finding]) -> dict[str, Piece]:
    """A step's parts, over those of the strategy."""
    findings += (problem for file in step.part_files.values() for problem in file.problems)
    pieces: dict[str, Piece | None] = {}
    if step.name == ORCHESTRATION:
        pieces |= read_strategy(folder.strategy or "react", folder.names_speaker)
    pieces |= {name: file.piece for name, file in step.part_files.items()}
    return {name: piece for name in PARTS if (piece := pieces.get(name))}


def list_words(content: object) -> Iterator[str]:
    """The texts of a template that a model reads."""
    for path, value in walk_values(content, ()):
        if isinstance(value, str) and path[-1:] not in (("role",), ("type",), ("anthropic_version",)):
            yield value


@dataclass(frozen=True, kw_only=True)
class Spec(ABC):
    target: ClassVar[str]

    folder: Folder
    steps: Mapping[str, BuiltStep]  # those that the target has a place for
    strategy: str | None  # the one in use
    system: str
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

    def settle(self, arguments: Any) -> Any:
        """The arguments, with what the folder and the target decide for them."""
        return arguments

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
        findings = [*self.folder.findings, *_check_target(self.folder), *self.build_findings]
        for name, (value, where) in self.folder.variables.items():
            if any(name in piece.mentions for piece in self.pieces):
                findings += check_variable(name, value, where)
                findings += check_hidden_characters(name, value, where)
        return drop_ignored(findings, self.folder)

    @cached_property
    def expansions(self) -> list[Finding]:
        """Text that the CDK or CloudFormation would replace, were it deployed."""
        built = [(step.content or [p.text for p in step.pieces], step.where) for step in self.enabled_steps]
        return list(find_expansions(self.folder, self.pieces, built))

    @cached_property
    def prompts(self) -> Prompts:
        templates = {name: step.template for name, step in self.steps.items() if step.content is not None}
        model = self.folder.model.text if self.folder.model else None
        return Prompts(
            self.folder.instruction_text,
            MappingProxyType(templates),
            model,
            self.system,
            self.folder.variant_texts,
            self._list_other_texts(),
        )

    def _list_other_texts(self) -> dict[str, str]:
        return {step.name: "\n".join(list_words(step.content)) for step in self.enabled_steps if step.content}

    def check(
        self, region: str | None = None, arguments: Arguments | None = None, others: Sequence[Finding] = ()
    ) -> list[Finding]:
        """Every finding, `others` too, without those that agent.toml accepts.

        Synthesis and the command line both come through here. The command line has no `arguments`.
        """
        findings = [
            *self.findings,
            *check_files(self.folder, self.pieces, [step.whole for step in self.enabled_steps]),
            *check_stray_placeholders(self.folder),
            *self._check(region, arguments),
            *check_leftovers(
                self.folder, self.pieces, [p for step in self.enabled_steps for p in step.parts.values()]
            ),
        ]
        for step in self.enabled_steps:
            if "examples" in step.parts:
                findings += check_examples(step.parts["examples"], self.folder.speakers)
        if not (arguments and arguments.guardrail) and ORCHESTRATION in self.steps:
            findings += check_safety_part(self.steps[ORCHESTRATION].parts)
        findings += (*others, *check_ignored(self.folder, others, _load_rules))
        return in_order(drop_ignored(findings, self.folder))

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


def _check_target(folder: Folder) -> Iterator[Finding]:
    if (named := folder.settings.get(("target",))) and squash(named.value) not in TARGETS:
        message = f"There is no target named {named.value!r}."
        yield INVALID_SETTING.at(named.where, message, suggestion(named.value, TARGETS))


def _load_rules() -> Iterable[str]:
    for name in TARGETS:
        find_target(name)
    return RULES
