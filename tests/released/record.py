"""Adds what is not pinned yet to pinned.json, and never changes a value that is there.

Run it when a public name, a flag, a rule or a stored app is added:

    cd tests && ../dev run python -m released.record
"""

import json
import tempfile
from pathlib import Path

from released import facts
from released.apps import APPS
from released.folders import write_folders

PINNED = Path(__file__).with_name("pinned.json")


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def main():
    pinned = json.loads(PINNED.read_bytes())
    for read in (facts.public_names, facts.command_line, facts.rule_ids):
        pinned[read.__name__] = read() | pinned.get(read.__name__, {})
    with tempfile.TemporaryDirectory() as root:
        write_folders(Path(root))
        pinned |= {
            app: facts.deployed(facts.synthesized(app, Path(root))) for app in APPS if app not in pinned
        }
    # One fact to a line, so that a review shows which ones a change touches.
    sections = (
        f"{dumps(name)}: {{\n" + ",\n".join(f"  {dumps(key)}: {dumps(found[key])}" for key in sorted(found))
        for name, found in pinned.items()
    )
    PINNED.write_text("{\n" + "\n},\n".join(sections) + "\n}\n}\n", "utf-8")


if __name__ == "__main__":
    main()
