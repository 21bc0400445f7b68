"""Reads the files and the filters that go with a question, by the limits of Bedrock Agents."""

from __future__ import annotations

import os
import re
import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime._values import File

FileSource = File | str | os.PathLike[str]
FileUse = Literal["chat", "code_interpreter"]
_MOST_FILES, _MOST_BYTES = 5, 10 * 2**20


def read_files(sources: Sequence[FileSource], use: FileUse) -> list[dict[str, Any]]:
    sources = [sources] if isinstance(sources, File | str | os.PathLike) else list(sources)
    if use not in ("chat", "code_interpreter"):
        raise ConfigurationError(f'files_for is {use!r}. Give "chat" or "code_interpreter".')
    if len(sources) > _MOST_FILES:
        raise ConfigurationError(
            f"There are {len(sources)} files. Send at most {_MOST_FILES} with a question."
        )
    files, room = [], _MOST_BYTES
    for source in sources:
        place: dict[str, Any]
        if isinstance(source, str) and source.startswith("s3://"):
            name, place = source.rpartition("/")[2], {"sourceType": "S3", "s3Location": {"uri": source}}
        else:
            file = source if isinstance(source, File) else _read_file(source, room + 1)
            if (room := room - len(file.data)) < 0:
                raise ConfigurationError(
                    f"With {file.name}, the files pass 10 MB. Send fewer or smaller ones."
                )
            content = {"mediaType": file.media_type, "data": file.data}
            name, place = file.name, {"sourceType": "BYTE_CONTENT", "byteContent": content}
        files.append({"name": name, "source": place, "useCase": use.upper()})
    return files


def _read_file(source: str | os.PathLike[str], most: int) -> File:
    import mimetypes

    try:
        path = Path(source)
        with path.open("rb") as stream:
            return File(path.name, mimetypes.guess_type(path.name)[0] or "text/plain", stream.read(most))
    except (OSError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is no path"
        raise ConfigurationError(
            f"The file {reprlib.repr(source)} cannot be read: {cause}. Give a path, an s3:// address or a "
            "File."
        ) from None


def read_filters(given: Mapping[str, Mapping[str, Any]] | None) -> dict[str, Any]:
    # The client cannot learn which knowledge bases the agent has.
    if given is not None and not (
        isinstance(given, Mapping)
        and given
        and all(
            re.fullmatch("[0-9A-Z]{10}", str(id)) and isinstance(each, Mapping) and each
            for id, each in given.items()
        )
    ):
        raise ConfigurationError(
            "knowledge_base_filter has a filter for each knowledge base's id: "
            '{"KB12345678": {"equals": {"key": "shop", "value": "north"}}}.'
        )
    return {id: dict(each) for id, each in (given or {}).items()}
