"""What every file below recordings/ has in common: its mark, its version, its limit and its errors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from prompted_agent.files import (
    KeyPath,
    TextFile,
    dump_yaml,
    locate_value,
    parse_yaml,
    read_text,
    replace_file,
)
from prompted_agent.findings import Location, PromptError
from prompted_agent.runtime.cases import NoVerdict

_MARK, VERSION = "prompted-agent recording", 2
# Half of what is read, so that a file also stays within the values that YAML may have.
_MOST_WRITTEN, _MOST_READ = 5_000_000, 10_000_000
_AFRESH = "Restore it from git, or delete it and record again."
_CONFLICT = re.compile(r"(?m)^(<{7}|={7}|>{7})( |$)")
_HEADING = re.compile(r"(?m)^(format|version|case|file|target|against|through|named_model): .+")


class StoredTable:
    def __init__(self, path: Path) -> None:
        """Of a file with a merge's conflict marks, only the heading is read. Raises `NoVerdict`."""
        self.place: KeyPath = ()  # that is being read
        try:
            text = read_text(path, _MOST_READ)
            self.has_conflict = _CONFLICT.search(text) is not None
            if self.has_conflict:
                text = "\n".join({found[1]: found[0] for found in _HEADING.finditer(text)}.values())
            self._source = TextFile(str(path), text)
            self._table = table = parse_yaml(self._source)
        except PromptError as error:
            first = error.findings[0]
            raise NoVerdict(f"{Location(first.file, first.line)}: {first.message} {_AFRESH}") from None
        if not isinstance(table, dict) or table.get("format") != _MARK:
            raise NoVerdict(
                f"{path}:1: This is not a recording, and is left as it is. Move it, or delete it."
            )
        if isinstance(table.get("version"), int) and table["version"] > VERSION:
            raise NoVerdict(f"{path}:2: A later release wrote this recording. Upgrade prompted-agent.")

    @contextmanager
    def explain_damage(self) -> Iterator[dict[str, Any]]:
        """Gives the table. Whatever fails in reading it is raised as `NoVerdict`."""
        try:
            if self._table["version"] not in (1, VERSION):
                raise ValueError("it has no known version")
            yield self._table
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            if isinstance(error, TypeError | AttributeError):
                cause = "a value is of the wrong kind"
            where = locate_value(self._source, self.place)._replace(column=None)
            raise NoVerdict(f"{where}: This recording is damaged: {cause}. {_AFRESH}") from None


def write_table(path: Path, content: Mapping[str, Any]) -> None:
    """Only what can be read again is written. Raises `NoVerdict`, and then the file is as it was."""
    table = {"format": _MARK, "version": VERSION, **content}
    text, read_again = dump_yaml(table), None
    if len(data := text.encode()) > _MOST_WRITTEN:
        raise NoVerdict(
            f"{path} would have {len(data):,} bytes, and the limit is {_MOST_WRITTEN:,}. Record fewer "
            "attempts or cases, or shorter replies."
        )
    with suppress(PromptError):
        read_again = parse_yaml(TextFile(str(path), text))
    if read_again != table:
        raise NoVerdict(f"{path} cannot hold a value of the model's reply, such as NaN. Record again.")
    try:
        replace_file(path, data)
    except OSError as error:
        raise NoVerdict(f"{path} cannot be written: {error.strerror}.") from None
