"""Applies agent.toml's `ignore`."""

from collections.abc import Callable, Iterable, Iterator

from prompted_agent._spelling import nearest
from prompted_agent.findings import RULES, Finding
from prompted_agent.prompts import UNKNOWN_SETTING, Folder


def drop_ignored(
    findings: list[Finding], folder: Folder, load_rules: Callable[[], Iterable[str]]
) -> Iterator[Finding]:
    ignore = folder.settings.get(("ignore",))
    if ignore is None:
        yield from findings
        return
    ids = [id.removeprefix("prompted-agent:") for id in ignore.value]
    yield from (found for found in findings if found.severity == "error" or found.rule not in ids)
    # An id that resembles none of ours may be a team's own rule.
    for id in sorted(set(ids) - RULES.keys() - {found.rule for found in findings}):
        if (meant := nearest(id, load_rules())) not in (None, id):
            message = f"ignore names {id}, which is not a built-in rule."
            yield UNKNOWN_SETTING.at(ignore.where, message, f"Did you mean {meant}?", certain=False)
