"""The settings of a set of documents. Its files are judged as they are read."""

import re
from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent.checks._limits import check_length
from prompted_agent.checks._losses import check_text
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import EMBEDDINGS, count_dimensions
from prompted_agent.prompts import Folder

EMBEDDING = Rule(
    "embedding-model",
    "error",
    "A knowledge base needs an embedding model of its own region. A warning where AWS's list may have grown.",
    _evidence.EMBEDDINGS,
)
UNLISTED = Rule(
    "document-unlisted",
    "error",
    "`documents/` becomes a knowledge base only when it is listed. A warning outside synthesis, since code "
    "may list it.",
    "documents.md",
    is_liftable=True,
)


def check_documents(folder: Folder, region: str | None, *, knows_code: bool) -> Iterator[Finding]:
    for where in folder.unlisted_documents:
        message = "Nothing lists these documents, so the agent cannot search them."
        fix = 'Add [documents] with description = "..." to agent.toml, or give Documents(...) in code.'
        yield UNLISTED.at(where, message, fix, certain=knows_code)
    for each in folder.documents:
        yield from check_length("The knowledge base's description", each.description, 200, each.where)
        yield from check_text("The knowledge base's description", each.description, each.where)
        model, where = each.embedding_model, each.where
        if (named := folder.settings.get((each.name, "embedding_model"))) and named.where.file == where.file:
            where = named.where
        if not re.fullmatch(r"[a-z0-9-]+\.[a-z0-9:-]*embed[a-z0-9.:-]*", model):
            message = f"{model:.80} is not the id of an embedding model."
            yield EMBEDDING.at(where, message, suggestion(model, EMBEDDINGS))
        elif model not in EMBEDDINGS:
            message = f"{model} is not known, so it is taken to have {count_dimensions(model):,} dimensions."
            yield EMBEDDING.at(where, message, suggestion(model, EMBEDDINGS), certain=False)
        elif region and region not in EMBEDDINGS[model].regions.split():
            there = next((id for id, known in EMBEDDINGS.items() if region in known.regions.split()), None)
            fix = f'Set embedding_model to "{there}".' if there else "Check that AWS offers it there."
            yield EMBEDDING.at(where, f"AWS does not list {model} for {region}.", fix, certain=False)
