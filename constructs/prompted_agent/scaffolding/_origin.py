"""Where this library came from. It is on no index, so its bare name could install a stranger's code."""

from __future__ import annotations

import json
from importlib import metadata


def find_origin() -> str | None:
    """A URL for a requirements file, from what the installer recorded (PEP 610)."""
    found = next(iter(metadata.distributions(name="prompted-agent")), None)
    recorded = found and found.read_text("direct_url.json")
    if not recorded:
        return None
    origin = json.loads(recorded)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url
