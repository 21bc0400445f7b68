"""The first promise: a program that follows the manual of a release keeps working.

pinned.json only grows. A program's break is a step in CHANGELOG.md.
"""

import json
from pathlib import Path

import pytest

from released import facts

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_bytes())


def still_takes(released, current):
    """Whether every call that the released parameters took is still taken."""
    # A parameter may become optional.
    was_required = {name for name, _, need in released if need == "required"}
    current = [[name, kind, "required" if name in was_required else need] for name, kind, need in current]
    positional = [parameter for parameter in released if parameter[1].startswith("POSITIONAL")]
    added = [parameter for parameter in current if parameter not in released]
    return (
        current[: len(positional)] == positional
        and all(parameter in current for parameter in released)
        and all(need != "required" or kind.startswith("VAR") for _, kind, need in added)
    )


@pytest.mark.parametrize("read", [facts.public_names, facts.command_line, facts.rule_ids])
def test_what_programs_use_is_still_there(read):
    pinned, current = PINNED[read.__name__], read()
    for name in pinned.keys() & current.keys():
        if name.endswith("()") and still_takes(pinned[name], current[name]):
            current[name] = pinned[name]
    # What is only in `current` is new, and record.py pins it.
    assert current == pinned


@pytest.mark.parametrize(
    ("current", "verdict"),
    [
        ([["a", "POSITIONAL_OR_KEYWORD", "optional"], ["b", "KEYWORD_ONLY", "optional"]], True),
        ([["b", "POSITIONAL_OR_KEYWORD", "optional"], ["a", "POSITIONAL_OR_KEYWORD", "optional"]], False),
        ([["a", "POSITIONAL_OR_KEYWORD", "optional"], ["b", "KEYWORD_ONLY", "required"]], False),
        ([["a", "POSITIONAL_OR_KEYWORD", "required"]], False),
        ([["a", "KEYWORD_ONLY", "optional"]], False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(current, verdict):
    assert still_takes([["a", "POSITIONAL_OR_KEYWORD", "optional"]], current) is verdict
