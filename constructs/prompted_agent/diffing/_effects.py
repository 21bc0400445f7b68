"""What deploying a change does: to each alias or endpoint, to pinned versions, and to the resource itself."""

from __future__ import annotations

import re
from collections.abc import Iterator

from prompted_agent.diffing._view import DENIAL, Alias, View

_MEMORY_KEY = "Memory.ManagedMemoryConfiguration.EncryptionKeyArn"


def list_effects(old: View, new: View) -> Iterator[tuple[bool, str]]:
    """Each effect of deploying, and whether it is a difference in itself."""
    if new.kind == "function":
        return
    if replacement := list(_describe_replacement(old, new)):
        yield from ((True, text) for text in replacement)
        return
    if old.values.get("Gate") == "on" and (now := new.values.get("Gate", "removed")) != "on":
        yield True, f"The gate is {now}, so no case has to pass before live moves."
    noun = "alias" if new.kind == "agent" else "endpoint"
    for name in {**old.aliases, **new.aliases}:
        happens, effect = _effect(
            old.aliases.get(name), new.aliases.get(name), old.versioned != new.versioned
        )
        yield happens, f"The {noun} {name} {effect}."
    pinned = [name for name, alias in new.aliases.items() if alias.version]
    lost = [right for right in sorted(old.rights - new.rights) if not right.startswith(DENIAL)]
    for right in lost if pinned else ():
        yield True, f"{', '.join(pinned)} is pinned, and loses {right}. If it needs that, call keep_access."
    for name in _list_omitted(old, new):
        yield (
            True,
            f"{name} is now left out, and an update keeps what it omits, so it may stay in force. "
            "To be sure that it goes, replace the harness by changing its name.",
        )
    for name, logical_id in new.targets.items():
        if old.targets.get(name, logical_id) != logical_id:
            yield (
                True,
                f"The gateway target {name} has a new logical id, and will clash with the old one's name.",
            )
    for key, name in new.values.items():
        if re.fullmatch(r"Gateways\[\w+\]\.Name", key) and old.values.get(key, name) != name:
            yield True, "A gateway cannot be renamed, so expect the deployment to fail."


def describe_memory(old: View, *, is_kept: bool) -> Iterator[str]:
    """For an agent that is removed or replaced."""
    if any(name.startswith(("Memory.Managed", "MemoryConfiguration")) for name in old.values):
        if is_kept:
            yield f"The old {old.kind} is retained with its memory, which no other {old.kind} will recall."
        else:
            yield f"Its memory is deleted with the old {old.kind}, and so is lost."


def _list_omitted(old: View, new: View) -> list[str]:
    """The properties that a harness's template had, and no longer states."""
    if not (new.kind == "harness" and isinstance(old.versioned, dict) and isinstance(new.versioned, dict)):
        return []
    return [name for name, value in old.versioned.items() if value and name not in new.versioned]


def _describe_replacement(old: View, new: View) -> Iterator[str]:
    stacks = [view.label.rpartition("/")[0] if view.logical_id else "" for view in (old, new)]
    moved = old.logical_id != new.logical_id or (all(stacks) and stacks[0] != stacks[1])
    key = [view.values.get(_MEMORY_KEY) for view in (old, new)]
    rekeyed = key[0] != key[1]
    if not (moved or old.kind != new.kind or (new.kind == "harness" and (old.name != new.name or rekeyed))):
        return
    yield f"It replaces the {old.kind} {old.label}, so callers get new ids."
    # What leaves the template follows the policy that is deployed, and not the new one.
    is_kept = "DeletionPolicy" in old.values if moved else "UpdateReplacePolicy" in new.values
    yield from describe_memory(old, is_kept=is_kept)
    if old.kind == new.kind and old.name == new.name:
        yield f"The new {new.kind} is made first, so the name {new.name} will clash. Change agent_name too."
    if old.kind != new.kind and old.role and old.role == new.role:
        yield (
            f"The role's trust changes in place, so the {old.kind} is cut off before the {new.kind} exists. "
            f"Add the {new.kind} under an id of its own, and remove the {old.kind} in a later deployment."
        )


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
