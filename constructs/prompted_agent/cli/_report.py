from collections.abc import Iterable
from typing import TextIO

from prompted_agent.findings import Finding


def as_text(findings: Iterable[Finding], stream: TextIO) -> str:
    return "\n".join(map(str, findings))
