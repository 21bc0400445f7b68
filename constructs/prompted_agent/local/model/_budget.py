"""Bounds what one question may spend on its model, through all of its rounds."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import NamedTuple

from prompted_agent.local.model._model import Model
from prompted_agent.local.model._seam import ModelRequest, Reply


class Limits(NamedTuple):
    iterations: int
    output_tokens: int
    seconds: float


class OutOfBudget(Exception):
    def __init__(self, stop_reason: str, advice: str) -> None:
        super().__init__(advice)
        self.stop_reason = stop_reason


class Budget:
    def __init__(self, model: Model, limits: Limits) -> None:
        self._model, self._limits = model, limits
        self._iterations = self._tokens = 0
        self._seconds = 0.0

    def send(self, request: ModelRequest, *, is_iteration: bool = True) -> Iterator[str | Reply]:
        """As `Model.send`. Raises `OutOfBudget` where a limit has been reached."""
        limits = self._limits
        if is_iteration and self._iterations >= limits.iterations:
            advice = (
                f"The model was called {limits.iterations} times. Look for a loop, or raise max_iterations."
            )
            raise OutOfBudget("max_iterations_exceeded", advice)
        if self._tokens >= limits.output_tokens:
            advice = f"The model wrote {self._tokens:,} tokens. Ask for less, or raise max_tokens."
            raise OutOfBudget("max_output_tokens_exceeded", advice)
        started = time.monotonic() - self._seconds
        for piece in self._model.send(request):
            self._seconds = time.monotonic() - started
            if self._seconds > limits.seconds:
                raise OutOfBudget(
                    "timeout_exceeded", f"It took over {limits.seconds:g} s. Raise the timeout."
                )
            if isinstance(piece, Reply):
                self._iterations += is_iteration
                self._tokens += piece.usage.get("outputTokens", 0)
            if piece:
                yield piece
