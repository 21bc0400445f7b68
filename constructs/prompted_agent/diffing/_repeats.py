"""Shows an edit once, however many stages or agents it reaches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from prompted_agent.diffing._comparison import Change


def drop_repeats(changes: Sequence[Change]) -> list[Change]:
    """Each agent keeps its heading and its effects, which may differ where the edit does not."""
    shown_in: dict[object, str] = {}
    result = []
    for change in changes:
        # Line numbers and context may differ by stage.
        edits: dict[str, object] = {
            name: tuple((line.sign, *line.spans) for line in lines if line.sign != " ")
            for name, lines in change.texts.items()
        }
        edits |= change.settings
        repeats: dict[str, list[str]] = {}
        for name, edit in edits.items():
            if (name, edit) in shown_in:
                repeats.setdefault(shown_in[name, edit], []).append(name)
            shown_in.setdefault((name, edit), change.label)
        dropped = {name for names in repeats.values() for name in names}
        notes = [f"The same change as in {label}: {', '.join(names)}." for label, names in repeats.items()]
        result.append(
            replace(
                change,
                texts={name: lines for name, lines in change.texts.items() if name not in dropped},
                settings={name: pair for name, pair in change.settings.items() if name not in dropped},
                effects=[*change.effects, *notes],
            )
        )
    return result
