"""Where this library came from. It is on no index, so its bare name could install a stranger's code."""

from __future__ import annotations

import json
import re
from importlib import metadata


def find_distribution() -> metadata.Distribution | None:
    names = ("prompted-agent", "prompted-agent-slim")
    return next((found for name in names for found in metadata.distributions(name=name)), None)


def find_origin() -> str | None:
    """The whole package's URL for a requirements file, from what the installer recorded (PEP 610)."""
    found = find_distribution()
    if not (found and (recorded := found.read_text("direct_url.json"))):
        return None
    origin = json.loads(recorded)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    url = f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url
    if found.name == "prompted-agent":
        return url
    # The slim package is built in a directory of the whole one. Its wheel says nothing of that one.
    whole, count = re.subn(r"(#subdirectory=|/)slim/?$", "", url)
    return whole if count else None
