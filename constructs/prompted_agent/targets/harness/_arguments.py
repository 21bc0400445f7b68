"""What code gives a harness, and the service's limits on it."""

from collections.abc import Iterator
from dataclasses import dataclass

from prompted_agent.checks import check_length, check_pattern, check_range
from prompted_agent.findings import Finding
from prompted_agent.targets._arguments import Arguments, check_key
from prompted_agent.targets._plain_prompt import DROPPED


@dataclass(frozen=True, kw_only=True)
class HarnessArguments(Arguments):
    max_iterations: int
    max_tokens: int
    timeout_seconds: float | None
    built_ins: tuple[str, ...]

    def check_name(self, name: object) -> Iterator[Finding]:
        fix = "Start with a letter, and use at most 40 letters, digits and _. A harness's name has no hyphen."
        return check_pattern("agent_name", name, "[a-zA-Z][a-zA-Z0-9_]{0,39}", fix, self.where, is_name=True)


def check_harness_arguments(arguments: HarnessArguments) -> Iterator[Finding]:
    where, memory = arguments.where, arguments.memory
    yield from check_length("description", arguments.description, 256, where)
    yield from check_range("idle_session_ttl in seconds", arguments.idle_seconds, 60, 28_800, where)
    yield from check_range("timeout in seconds", arguments.timeout_seconds, 1, 28_800, where)
    yield from check_range("max_iterations", arguments.max_iterations, 1, 2**31 - 1, where)
    yield from check_range("max_tokens", arguments.max_tokens, 1, 2**31 - 1, where)
    if memory:
        yield from check_key(arguments)
        yield from check_range("The memory's retention in days", memory.days, 3, 365, memory.where)
        if memory.max_sessions is not None:
            message = "A harness chooses for itself what to recall, so max_sessions is left out."
            yield DROPPED.at(memory.where, message, "Remove it.")
    elif arguments.key_arn:
        message = "A harness uses a key only for its memory, and this one has none."
        yield DROPPED.at(where, message, "Remove encryption_key, or pass memory=Memory().")
