"""The directories of documents that agent.toml or code lists."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent._call_site import Located
from prompted_agent.findings import Finding, Location, PromptError
from prompted_agent.models import DEFAULT_EMBEDDING
from prompted_agent.prompts._document_files import INVALID_DOCUMENT, METADATA, Document, find_documents
from prompted_agent.prompts._layers import Layers
from prompted_agent.prompts._packages import PACKAGE, find_in_package
from prompted_agent.prompts._settings import INVALID_SETTING, settings_under

DOCUMENTS = "documents"


@dataclass(frozen=True)
class Documents(Located):
    """A directory of documents. A knowledge base is made of it, and a local run searches it.

    Attributes:
        path: The directory, from the working directory as `prompts` is, or `package:NAME/PATH`.
        description: What is in it, so that the model knows when to search. Up to 200 characters.
        name: The directory's own name when left out. Changing it replaces the knowledge base.
        embedding_model: A foundation model's id. Titan Text Embeddings V2 when left out.
    """

    path: str | os.PathLike[str] | Traversable
    _: KW_ONLY
    description: str
    name: str | None = None
    embedding_model: str | None = None


@dataclass(frozen=True, kw_only=True)
class DocumentSet:
    """Its files are looked at only when they are asked for: an agent's caller does not need them."""

    name: str
    description: str
    embedding_model: str
    where: Location  # where it is listed
    directories: tuple[Traversable, ...]  # lowest first
    how_to_fill: str

    @property
    def uploads(self) -> list[Document]:
        return self._contents[0]

    @property
    def documents(self) -> list[Document]:
        return [each for each in self.uploads if not each.name.endswith(METADATA)]

    @property
    def findings(self) -> list[Finding]:
        return self._contents[1]

    def list_digests(self) -> dict[str, str]:
        return {f"{self.name}/{each.name}": each.digest() for each in self.uploads}

    @cached_property
    def _contents(self) -> tuple[list[Document], list[Finding]]:
        findings: list[Finding] = []
        try:
            uploads = find_documents([each for each in self.directories if each.is_dir()], findings)
        except PromptError as error:
            return [], list(error.findings)
        if not uploads:
            message = f"There are no documents in {self.name}/, so every search would find nothing."
            findings.append(INVALID_DOCUMENT.at(self.where, message, self.how_to_fill))
        return uploads, findings


def list_document_sets(layers: Layers, given: Sequence[Documents]) -> list[DocumentSet]:
    """That of agent.toml, and those that code gives. Their files are no longer taken for lost prompts."""
    sets = [*_read_table(layers)]
    for entry in given:
        try:
            sets.append(_read_entry(entry, layers))
        except PromptError as error:
            layers.findings += error.findings
    for number, each in enumerate(sets):
        if any(each.name.casefold() == earlier.name.casefold() for earlier in sets[:number]):
            message = f"Two sets of documents are named {each.name}."
            layers.findings.append(INVALID_SETTING.at(each.where, message, "Give one of them name=."))
    listed = {os.path.realpath(str(directory)) for each in sets for directory in each.directories}
    for listing in layers.listings if listed else ():
        listing.other_folders = [
            each for each in listing.other_folders if os.path.realpath(str(each)) not in listed
        ]
    return sets


def find_unlisted(layers: Layers, sets: Sequence[DocumentSet]) -> Iterator[Location]:
    """Each documents/ that holds something, and of which no set has any part."""
    if (DOCUMENTS,) in layers.settings:
        return
    listed = [Path(os.path.realpath(str(directory))) for each in sets for directory in each.directories]
    for directory in _list_directories(layers):
        own = Path(os.path.realpath(str(directory)))
        if not any(own.is_relative_to(each) or each.is_relative_to(own) for each in listed):
            with suppress(OSError):  # such as a file of that name
                if any(not entry.name.startswith(".") for entry in directory.iterdir()):
                    yield Location(str(directory))


def _list_directories(layers: Layers) -> list[Traversable]:
    directories: list[Traversable] = []
    for listing in layers.listings:
        with suppress(OSError):
            directories += (each for each in listing.folder.iterdir() if each.name.lower() == DOCUMENTS)
    return directories


def _read_table(layers: Layers) -> list[DocumentSet]:
    if not (table := layers.settings.get((DOCUMENTS,))):
        return []
    own = settings_under(layers.settings, DOCUMENTS)
    if "description" not in own:
        message = "[documents] has no description, from which the model knows when to search them."
        layers.findings.append(INVALID_SETTING.at(table.where, message, 'Add description = "...".'))
        return []
    made = DocumentSet(
        name=DOCUMENTS,
        description=own["description"].value.strip(),
        embedding_model=own["embedding_model"].value.strip()
        if "embedding_model" in own
        else DEFAULT_EMBEDDING,
        where=own["description"].where,
        directories=tuple(_list_directories(layers)),
        how_to_fill="Put them in documents/, beside agent.toml.",
    )
    return [made]


def _read_entry(entry: Documents, layers: Layers) -> DocumentSet:
    where, path = entry._where, entry.path
    texts = {"description": entry.description, "name": entry.name, "embedding_model": entry.embedding_model}
    for key, value in texts.items():
        if not (isinstance(value, str) and value.strip()) and (value is not None or key == "description"):
            raise PromptError([INVALID_SETTING.at(where, f"{key} is {value!r:.80}.", "Give text.")])
    if isinstance(path, str) and path.startswith(PACKAGE):
        path = find_in_package(path, where)
    directory = Path(path) if isinstance(path, str | os.PathLike) else path
    if not (isinstance(directory, Traversable) and directory.is_dir()):
        inside = layers.listings[-1].folder / str(path)
        fix = f"Did you mean {inside}?" if inside.is_dir() else "A path starts at the working directory."
        raise PromptError([INVALID_DOCUMENT.at(where, f"There is no directory {path}.", fix)])
    return DocumentSet(
        name=entry.name or Path(os.path.abspath(str(directory))).name,  # noqa: PTH100  a link keeps its name
        description=entry.description.strip(),
        embedding_model=entry.embedding_model or DEFAULT_EMBEDDING,
        where=where,
        directories=(directory,),
        how_to_fill=f"Put them in {directory}.",
    )
