"""Values that are worked out at synthesis, so that they follow later edits and aspects."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jsii
from aws_cdk import IAnyProducer, IResolvable, IResolveContext, IStringProducer, Lazy


@jsii.implements(IAnyProducer, IStringProducer)
class _Producer:
    def __init__(self, write: Callable[[IResolveContext], object]) -> None:
        self._write = write

    def produce(self, context: IResolveContext) -> Any:
        return self._write(context)


def write_later(write: Callable[[IResolveContext], object]) -> IResolvable:
    return Lazy.uncached_any(_Producer(write))


def write_text_later(write: Callable[[IResolveContext], str]) -> str:
    return Lazy.uncached_string(_Producer(write))
