"""What reading a prompt folder gives. It says nothing of where the agent will run."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources.abc import Traversable

from prompted_agent.files import TextFile
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.models import Family, ModelRef
from prompted_agent.prompts._documents import DocumentSet
from prompted_agent.prompts._listing import Slot
from prompted_agent.prompts._locks import LOCKED, Lock
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._settings import Key, Setting, settings_under
from prompted_agent.prompts._skills import Skill


@dataclass(frozen=True)
class PromptFile:
    """A step's file. Its `problems` count only on a target that uses it."""

    path: str
    piece: Piece | None
    problems: tuple[Finding, ...] = ()
    is_json: bool = False


@dataclass(frozen=True, kw_only=True)
class FolderStep:
    """A step that the folder has files or settings for."""

    name: str
    where: Location  # its file, or the setting that brought it about
    settings: Mapping[str, Setting]  # enabled, model and custom_parser
    given: Mapping[str, Setting]  # the inference settings that the author chose
    request_fields: Mapping[str, Setting]
    model: ModelRef | None
    whole_file: PromptFile | None
    part_files: Mapping[str, PromptFile]

    @property
    def enabled(self) -> bool:
        return "enabled" not in self.settings or self.settings["enabled"].value is True

    @property
    def custom_parser(self) -> bool:
        return "custom_parser" in self.settings and self.settings["custom_parser"].value is True

    @property
    def own_model(self) -> str | None:
        return self.model.text if self.model and "model" in self.settings else None

    @property
    def family(self) -> Family | None:
        return self.model.family if self.model else None


@dataclass(frozen=True, kw_only=True)
class Folder:
    """Layers merged, and variables filled in."""

    layers: tuple[str, ...]  # lowest first
    settings: Mapping[Key, Setting]
    settings_files: tuple[TextFile, ...]
    model: ModelRef | None
    strategy: str | None  # the one that the author chose
    speakers: Mapping[str, str]
    instruction: Piece | None
    steps: Mapping[str, FolderStep]
    variants: Mapping[str, Mapping[str, Piece]]
    listed_skills: Mapping[str, Location]  # each path or address, and where it is listed
    skills: Mapping[str, Skill]  # by path, listed or not. Their findings count only on a target with skills.
    documents: tuple[DocumentSet, ...]  # those that are listed
    unlisted_documents: tuple[Location, ...]
    locks: tuple[Lock, ...]
    case_files: tuple[Traversable, ...]  # of the highest layer alone, and not yet read
    other_yaml_files: tuple[Traversable, ...]  # likewise. One may hold cases under another name
    findings: tuple[Finding, ...]

    @property
    def where(self) -> Location:
        return Location(self.layers[-1])

    @property
    def names_speaker(self) -> bool:
        return any((name,) in self.settings for name in self.speakers)

    @property
    def may_have_cases(self) -> bool:
        return bool(self.case_files or self.other_yaml_files or any(lock.case_files for lock in self.locks))

    def report_loss(
        self, rule: Rule, where: Location, message: str, fix: str, *, slot: Slot = (), key: Key = ()
    ) -> Finding:
        """That these files or this setting will have no effect. `ignore` accepts it, unless one is locked."""
        for lock in self.locks:
            if (slot and lock.reaches(slot)) or (key and lock.holds(key)):
                locked = f"{lock.name} is locked at {lock.where._replace(column=None)}."
                return LOCKED.at(where, f"{message} {locked}", fix)
        return rule.at(where, message, fix, liftable=True)

    def has_user_input(self, in_code: bool | None = None) -> bool:
        """Whether the author lets the agent ask the user. Either agent.toml or code can switch that on."""
        setting = self.settings.get(("user_input",))
        return bool(in_code) or (setting is not None and setting.value is True)

    @property
    def instruction_text(self) -> str:
        return self.instruction.text if self.instruction else ""

    @property
    def prose(self) -> list[Piece]:
        """The pieces that belong to no step."""
        variants = [piece for values in self.variants.values() for piece in values.values()]
        return [self.instruction, *variants] if self.instruction else variants

    @property
    def variant_texts(self) -> dict[str, dict[str, str]]:
        return {
            key: {value: piece.text for value, piece in values.items()}
            for key, values in self.variants.items()
        }

    @property
    def variables(self) -> dict[str, Setting]:
        return settings_under(self.settings, "variables")
