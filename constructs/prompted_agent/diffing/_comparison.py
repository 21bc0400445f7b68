"""Pairs the agents of two sides, and says what differs and what becomes of each alias."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from prompted_agent.diffing._effects import describe_memory, list_effects
from prompted_agent.diffing._prose import Line, changed_lines
from prompted_agent.diffing._view import Prose, Secret, TextDocument, Values, View
from prompted_agent.prompts import STEPS

_LONG = 60
_OF_A_FOLDER = ("instruction", "system prompt", "model", "skills/", "documents/documents/", *STEPS)


@dataclass
class Change:
    kind: str
    label: str
    state: str  # added, removed or changed
    texts: dict[str, list[Line]] = field(default_factory=dict)
    settings: dict[str, tuple[str, str]] = field(default_factory=dict)
    effects: list[str] = field(default_factory=list)


def compare(old: Sequence[View], new: Sequence[View]) -> list[Change]:
    return [change for before, after in _pairs(old, new) if (change := _change(before, after))]


def compare_prompts(old: View, new: View) -> list[Change]:
    """For a folder and a template: only what a folder decides, and no word on aliases."""

    # A template from before variants were noted in it has none.
    both_have_variants = all(any(name.startswith("variants/") for name in view.values) for view in (old, new))

    def reduced(view: View) -> View:
        # A file's final line break is not deployed.
        values = {
            name: Prose(value.rstrip("\n")) if isinstance(value, Prose) else value
            for name, value in view.values.items()
            if name.startswith(_OF_A_FOLDER) or (name.startswith("variants/") and both_have_variants)
        }
        return View(view.kind, old.label or new.label, values)

    return compare([reduced(old)], [reduced(new)])


def _pairs(old: Sequence[View], new: Sequence[View]) -> list[tuple[View | None, View | None]]:
    """By place, or failing that by logical id or name, as when one side is a template by itself."""
    keys: list[Callable[[View], object]] = [
        lambda view: view.label,
        lambda view: view.logical_id,
        lambda view: view.name,
        lambda view: view.role and (view.label.rpartition("/")[0], view.role),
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
    if old and new:
        before, after = before | _open_dependencies(old, new), after | _open_dependencies(new, old)
    for name in {**before, **after} if new else ():
        was, now = before.get(name), after.get(name)
        if name.startswith("documents/"):
            if was != now and isinstance(was, TextDocument) and isinstance(now, TextDocument):
                change.texts[name.removeprefix("documents/")] = changed_lines(was.read(), now.read())
            continue
        if name == "variants" or (was == now if isinstance(now, Secret) else _shown(was) == _shown(now)):
            continue
        if all(isinstance(value, str | None) for value in (was, now)) and any(map(_is_prose, (was, now))):
            change.texts[name] = changed_lines(was, now)
        else:
            change.settings[name] = _shown(was), _shown(now)
    rights = _describe_rights(old.rights if old else set(), new.rights) if new else []
    if not (old and new):
        memory = describe_memory(old, is_kept="DeletionPolicy" in old.values) if old else ()
        return replace(change, effects=[*rights, *memory])
    documents = list(_describe_documents(before, after))
    effects = list(list_effects(old, new))
    if not (change.texts or change.settings or documents or rights or any(happens for happens, _ in effects)):
        return None
    change.effects = documents + [text for _, text in effects] + rights
    if any(name.startswith("variants/") for name in change.texts):
        change.effects.append("Variants reach callers with each connected function, not through an alias.")
    if any(name.startswith(("GatewayTargets", "Policies")) for name in (*change.texts, *change.settings)):
        change.effects.append("A gateway has no versions, so its change reaches every endpoint at once.")
    return change


def _describe_documents(before: Values, after: Values) -> Iterator[str]:
    names = [name for name in sorted({*before, *after}) if name.startswith("documents/")]
    changed = [name for name in names if before.get(name) != after.get(name)]
    for name in changed:
        state = "added" if name not in before else "changed" if name in after else "removed"
        yield f"The document {name.removeprefix('documents/')} is {state}."
    if changed:
        yield "A knowledge base has no versions, so that reaches every caller at once."


def _describe_rights(old: set[str], new: set[str]) -> list[str]:
    lost = [f"It loses {right}." for right in sorted(old - new)]
    return lost + [f"It gains {right}." for right in sorted(new - old)]


def _open_dependencies(view: View, other: View) -> Values:
    """Those that both sides have. Where only one has it, what refers to it differs already."""
    values: Values = {}
    for name, value in view.dependencies.items():
        if name in other.dependencies and name.startswith("Resources."):
            values |= {f"{name}.{key}": item for key, item in value.items()}
        elif name in other.dependencies:
            values[name] = value
    return values


def _shown(value: object) -> str:
    if isinstance(value, Secret):
        return "(hidden)"
    return "(unset)" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _is_prose(value: object) -> bool:
    is_sentence = isinstance(value, str) and len(value) > _LONG and (" " in value or not value.isascii())
    return isinstance(value, Prose) or is_sentence or (isinstance(value, str) and "\n" in value)
