"""Pairs the agents of two sides, and says what differs and what becomes of each alias."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from prompted_agent.diffing._prose import Line, changed_lines
from prompted_agent.diffing._view import Alias, Prose, View
from prompted_agent.prompts import STEPS

_LONG = 60
_OF_A_FOLDER = ("instruction", "system prompt", "model", *STEPS)


@dataclass
class Change:
    kind: str
    label: str
    state: str  # added, removed or changed
    texts: dict[str, list[Line]] = field(default_factory=dict)
    settings: dict[str, tuple[str, str]] = field(default_factory=dict)
    effects: list[str] = field(default_factory=list)


def compare(old: Sequence[View], new: Sequence[View]) -> list[Change]:
    changes = (_change(before, after) for before, after in _pairs(old, new))
    return [change for change in changes if change]


def compare_prompts(old: View, new: View) -> list[Change]:
    """For a folder and a template: only what a folder decides, and no word on aliases."""

    def reduced(view: View) -> View:
        # A file's final line break is not deployed.
        values = {
            name: Prose(value.rstrip("\n")) if isinstance(value, Prose) else value
            for name, value in view.values.items()
            if name.startswith(_OF_A_FOLDER)
        }
        return View(view.kind, old.label or new.label, values)

    return compare([reduced(old)], [reduced(new)])


def _pairs(old: Sequence[View], new: Sequence[View]) -> list[tuple[View | None, View | None]]:
    """By place, or failing that by logical id or name, as when one side is a template by itself."""
    keys: list[Callable[[View], object]] = [
        lambda view: view.label,
        lambda view: view.logical_id,
        lambda view: view.name,
    ]
    # With one on each side, a comparison says more than a removal and an addition.
    if all(sum(view.kind != "function" for view in side) == 1 for side in (old, new)):
        keys.append(lambda view: view.kind != "function")
    partners: dict[int, int] = {}
    for key in keys:
        taken = set(partners.values())
        before = {index: key(view) for index, view in enumerate(old) if index not in taken}
        after = {index: key(view) for index, view in enumerate(new) if index not in partners}
        counts = Counter(before.values()), Counter(after.values())
        places = {
            name: index for index, name in before.items() if name and counts[0][name] == counts[1][name] == 1
        }
        partners |= {index: places[name] for index, name in after.items() if name in places}
    taken = set(partners.values())
    removed = [(view, None) for index, view in enumerate(old) if index not in taken]
    return [*removed, *((old[partners[at]] if at in partners else None, view) for at, view in enumerate(new))]


def _change(old: View | None, new: View | None) -> Change | None:
    view = new or old
    assert view is not None
    if (
        old
        and new
        and view.kind == "function"
        and not ("variants" in old.values and "variants" in new.values)
    ):
        # Away from its cdk.out, a template has only the bundle's digest.
        old, new = (replace(each, values={"bundle": each.values["bundle"]}) for each in (old, new))
    change = Change(view.kind, view.label, "changed" if old and new else "added" if new else "removed")
    before, after = old.values if old else {}, new.values if new else {}
    for name in {**before, **after} if new else ():
        was, now = before.get(name), after.get(name)
        if name == "variants" or _shown(was) == _shown(now):
            continue
        if all(isinstance(value, str | None) for value in (was, now)) and any(map(_is_prose, (was, now))):
            change.texts[name] = changed_lines(was, now)
        else:
            change.settings[name] = _shown(was), _shown(now)
    if not (old and new):
        return change
    effects = list(_effects(old, new))
    if not (change.texts or change.settings or any(happens for happens, _ in effects)):
        return None
    change.effects = [text for _, text in effects]
    if any(name.startswith("variants/") for name in change.texts):
        change.effects.append("Variants reach callers with each connected function, not through an alias.")
    if any(name.startswith("GatewayTargets") for name in (*change.texts, *change.settings)):
        change.effects.append("A gateway has no versions, so its change reaches every endpoint at once.")
    return change


def _shown(value: object) -> str:
    return "(unset)" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _is_prose(value: object) -> bool:
    is_sentence = isinstance(value, str) and len(value) > _LONG and (" " in value or not value.isascii())
    return isinstance(value, Prose) or is_sentence or (isinstance(value, str) and "\n" in value)


def _effects(old: View, new: View) -> Iterator[tuple[bool, str]]:
    """Each effect of deploying, and whether it is a difference in itself."""
    if new.kind == "function":
        return
    stacks = [view.label.rpartition("/")[0] if view.logical_id else "" for view in (old, new)]
    moved = old.logical_id != new.logical_id or (all(stacks) and stacks[0] != stacks[1])
    if moved or old.kind != new.kind:
        yield True, f"It replaces the {old.kind} {old.label}, so callers get new ids."
        return
    noun = "alias" if new.kind == "agent" else "endpoint"
    for name in {**old.aliases, **new.aliases}:
        happens, effect = _effect(
            old.aliases.get(name), new.aliases.get(name), old.versioned != new.versioned
        )
        yield happens, f"The {noun} {name} {effect}."


def _effect(old: Alias | None, new: Alias | None, is_behind: bool) -> tuple[bool, str]:
    if old is None or new is None:
        return True, "will be created" if new else "will be deleted"
    if old.logical_id != new.logical_id:
        return True, "has a new logical id. That replaces it, which fails while the old one has the name"
    if new.version:
        moves = old.version != new.version
        return (
            moves,
            f"will move to version {new.version}" if moves else f"stays pinned to version {new.version}",
        )
    if old.version or old.trigger != new.trigger:
        return True, "will move to a new version"
    if new.also_on:
        return False, f"will not move, unless {new.also_on} changes"
    return False, "will not move, so its callers will not get this change" if is_behind else "will not move"
