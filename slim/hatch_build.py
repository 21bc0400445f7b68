"""Adds the package, which lies outside this directory, to a wheel or an sdist."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddPackage(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        in_sdist, in_checkout = (
            Path(self.root, "prompted_agent"),
            Path(self.root, "../constructs/prompted_agent"),
        )
        build_data["force_include"][str(in_sdist if in_sdist.is_dir() else in_checkout)] = "prompted_agent"
