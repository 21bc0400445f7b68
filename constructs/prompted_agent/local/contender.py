"""A folder as the commands run it: perhaps at a git revision, or with another's recordings. Internal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib.resources.abc import Traversable
from typing import Any

from prompted_agent.local._agent import LocalAgent
from prompted_agent.local.plan import Setup
from prompted_agent.local.recordings import Recordings
from prompted_agent.prompts import PromptSources


class Contender(LocalAgent):
    def __init__(
        self,
        prompts: PromptSources,
        shelved: Recordings | None,
        relocate: Callable[[Traversable], Traversable],
        **options: Any,
    ) -> None:
        self._shelved, self._relocate = shelved, relocate
        super().__init__(prompts, **options)

    def _complete(self, setup: Setup) -> Setup:
        return replace(
            setup, recordings=self._shelved, options=replace(setup.options, relocate=self._relocate)
        )
