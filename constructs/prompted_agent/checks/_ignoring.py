"""Applies agent.toml's `ignore`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from prompted_agent._spelling import nearest
from prompted_agent.findings import RULES, Finding
from prompted_agent.prompts import UNKNOWN_SETTING, Folder


def drop_ignored(findings: Iterable[Finding], folder: Folder) -> list[Finding]:
    """A team's own error is never lifted, whatever its id."""
    ids = _list_ignored(folder)
    return [
        found
        for found in findings
        if found.rule not in ids or (found.severity == "error" and not found._is_liftable)
    ]


def check_ignored(
    folder: Folder, found: Iterable[Finding], load_rules: Callable[[], Iterable[str]]
) -> Iterator[Finding]:
    # An id that resembles none of ours may be a team's own rule.
    for id in sorted(_list_ignored(folder) - RULES.keys() - {finding.rule for finding in found}):
        if (meant := nearest(id, load_rules())) not in (None, id):
            message = f"ignore names {id}, which is not a built-in rule."
            yield UNKNOWN_SETTING.at(
                folder.settings["ignore",].where, message, f"Did you mean {meant}?", certain=False
            )


def _list_ignored(folder: Folder) -> set[str]:
    ignore = folder.settings.get(("ignore",))
    return {id.removeprefix("prompted-agent:") for id in ignore.value} if ignore else set()
