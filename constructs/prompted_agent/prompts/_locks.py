"""What a layer's `locked` names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import PurePath

from prompted_agent import _evidence
from prompted_agent._spelling import nearest, squash
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts._layers import Layers
from prompted_agent.prompts._listing import INSTRUCTION, PARTS, Listing, Slot, split_name
from prompted_agent.prompts._settings import INVALID_SETTING, TOP_NAMES, Key, list_keys_named
from prompted_agent.prompts._steps import ORCHESTRATION, STEPS, step_named

LOCKED = Rule(
    "locked", "error", "Nothing above a layer may change or bypass what it locks.", _evidence.LAYERS
)


@dataclass(frozen=True)
class Lock:
    name: str  # as it was written
    where: Location
    level: int  # of its layer
    slot: Slot | None  # a file, or all that start so
    keys: Sequence[Key]  # likewise, settings
    case_files: Sequence[Traversable] = ()  # which then run for every folder above

    def holds(self, key: Key) -> bool:
        if any(key[: len(own)] == own for own in self.keys):
            return True
        # Other ways to the same end.
        if key == ("base_model",) or (key[0] in STEPS and key[1:] == ("model",)):
            return ("model",) in self.keys
        return key[1:2] == ("request_fields",) and any(
            own[:2] == (key[0], "inference") and squash(key[2]) in map(squash, own[2:]) for own in self.keys
        )

    def holds_file(self, slot: Slot) -> bool:
        return self.slot is not None and slot[: len(self.slot)] == self.slot

    def reaches(self, slot: Slot) -> bool:
        """Whether it holds that file or directory, or something inside it."""
        return self.slot is not None and (self.holds_file(slot) or self.slot[: len(slot)] == slot)

    @property
    def step(self) -> str | None:
        """The step that carries what is locked to the model."""
        if self.slot == INSTRUCTION or ("strategy",) in self.keys:
            return ORCHESTRATION
        return self.slot[0] if self.slot and self.slot[0] in STEPS else None

    def refuse(self, where: Location, deed: str) -> Finding:
        message = f"{deed} {self.name}, which is locked at {self.where._replace(column=None)}."
        return LOCKED.at(where, message, "Remove this, or ask that layer's owners to unlock it.")


def read_locks(layers: Layers) -> list[Lock]:
    locks = []
    for level, settings in enumerate(layers.own_settings):
        names, where = settings.get(("locked",), ((), Location()))
        for name in names:
            slot, keys = _spell_slot(name), list_keys_named(name.strip("/"))
            if slot or keys:
                locks.append(Lock(name, where, level, slot, () if slot else keys))
                continue
            of_cases = _list_case_files(layers.listings[level])
            wanted = f"{_tidy(name)}/"
            if held := [file for path, file in of_cases.items() if f"{path}/".startswith(wanted)]:
                locks.append(Lock(name, where, level, None, (), held))
                continue
            known = [
                *of_cases,
                "instruction.md",
                *(f"{step}/{part}.md" for step in STEPS for part in PARTS),
                *TOP_NAMES,
            ]
            fix = (
                "Give the path of a prompt file or of this layer's cases, or a key of agent.toml. Hold other "
                "keywords to a rule in checks=."
            )
            fix = f"Did you mean {meant}?" if (meant := nearest(name, known)) else fix
            layers.findings.append(
                INVALID_SETTING.at(where, f"locked has {name}, which is nothing known.", fix)
            )
    return locks


def _list_case_files(listing: Listing) -> dict[str, Traversable]:
    """Each that may hold cases, by its path in the layer."""
    files = (*listing.cases, *listing.list_other_yaml())
    return {PurePath(str(file)).relative_to(str(listing.folder)).as_posix(): file for file in files}


def _tidy(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").strip("/")


def _spell_slot(name: str) -> Slot | None:
    path = _tidy(name)
    match [*path.split("/")[:-1], split_name(path.rpartition("/")[2])[0]]:
        case [first] if squash(first) == "instruction":
            return INSTRUCTION
        case [first, *rest] if first.lower() == "variants" and len(rest) < 3:
            return ("variants", *rest)
        case [first] if step := step_named(first):
            return (step,)
        case [first, part] if (step := step_named(first)) and (known := nearest(part, PARTS, within=0)):
            return step, known
    return None
