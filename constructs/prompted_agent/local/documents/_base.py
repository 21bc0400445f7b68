"""Cuts a set of documents into passages, and retrieves some for a question."""

from __future__ import annotations

import hashlib
import json
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from prompted_agent._spelling import suggestion
from prompted_agent.findings import PromptError
from prompted_agent.local.documents._index import Index
from prompted_agent.local.documents._reading import explain_unread, list_parts
from prompted_agent.prompts import Document, DocumentSet
from prompted_agent.runtime import ConfigurationError

_MOST_RESULTS = 5  # the service's default
# Near the service's 300 tokens. It ends at a paragraph or a word where it can.
_PASSAGE = re.compile(r".{1,1200}\Z|.{400,1200}\n\n|.{400,1200}[\s。]|.{1200}", re.S)
_INDEXING = threading.Lock()  # so that cases that start together make one index


@dataclass(frozen=True)
class Passage:
    location: str
    text: str
    metadata: dict[str, Any]

    @property
    def id(self) -> str:
        """What the model cites it by. It is the same in every run, so that a recording fits."""
        return hashlib.sha256(f"{self.location} {self.text}".encode(errors="replace")).hexdigest()[:4]

    def as_reference(self) -> dict[str, Any]:
        return {
            "content": {"text": self.text, "type": "TEXT"},
            "location": {"type": "S3", "s3Location": {"uri": self.location}},
            "metadata": self.metadata,
        }


class LocalBase:
    def __init__(self, documents: DocumentSet) -> None:
        self.documents, self.description = documents, documents.description
        self.id = hashlib.sha256(documents.name.encode(errors="replace")).hexdigest()[:10].upper()

    def search(self, question: str) -> list[Passage]:
        try:
            with _INDEXING:
                passages, index = _index_documents(self.documents.name, tuple(self.documents.uploads))
        except PromptError as error:
            raise ConfigurationError(f"A document has changed since the folder was read. {error}") from None
        return [passages[number] for number in index.rank(question, _MOST_RESULTS)]


def list_differences(sets: Sequence[DocumentSet]) -> Iterator[str]:
    if sets:
        yield "Documents are searched by keyword here, and by meaning on AWS, so the ranking differs."
    if unread := name_unread(sets):
        yield f"These documents are not searched here: {unread}."


def name_unread(sets: Sequence[DocumentSet]) -> str:
    """Each with the reason."""
    names: dict[str, list[str]] = {}
    for document in (document for each in sets for document in each.documents):
        if problem := explain_unread(document):
            names.setdefault(problem, []).append(document.name)
    return "; ".join(
        ", ".join(each[:20]) + f" and {len(each) - 20:,} more" * (len(each) > 20) + f" ({problem})"
        for problem, each in names.items()
    )


def explain_unsearchable(sets: Sequence[DocumentSet], name: str) -> str | None:
    """Why no search of this run can retrieve the document, if none can."""
    known = {document.name: document for each in sets for document in each.documents}
    if name not in known:
        fix = suggestion(name, known) if known else "List them under [documents], or test the deployed agent."
        return f"This run has no document {name}. {fix}"
    problem = explain_unread(known[name])
    return (
        problem and f"{name} is not searched here: it {problem}. Mend that, or give the case only: deployed."
    )


@lru_cache(maxsize=8)
def _index_documents(name: str, uploads: tuple[Document, ...]) -> tuple[list[Passage], Index]:
    by_name, passages = {each.name: each for each in uploads}, list[Passage]()
    for document in (each for each in uploads if not each.name.endswith(".json")):
        sidecar = by_name.get(f"{document.name}.metadata.json")
        described = json.loads(sidecar.read_upload()) if sidecar else {}
        location = f"local://{name.replace('/', '-')}/{document.name}"
        for text, of_row in list_parts(document, described.get("documentStructureConfiguration") or {}):
            metadata = {**described.get("metadataAttributes", {}), **of_row}
            pieces = filter(None, map(str.strip, _PASSAGE.findall(text)))
            passages += (Passage(location, piece, metadata) for piece in pieces)
    return passages, Index(passage.text for passage in passages)
