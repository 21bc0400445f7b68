"""Asks that a pinned version keeps its rights, while it is still known what those are."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from prompted_agent._tokens import is_token
from prompted_agent.cdk._internals import find_reference
from prompted_agent.checks import PIN_ACCESS
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef
from prompted_agent.targets import GuardrailValues


def ask_for_access(
    name: str,
    where: Location,
    models: Sequence[ModelRef],
    guardrail: GuardrailValues | None,
    knowledge_bases: Sequence[str],
    functions: Sequence[str],
) -> Finding:
    """The arguments are what the newest version uses."""
    keywords = [f"guardrail={_spell(guardrail.identifier)}"] if guardrail else []
    for keyword, values in {"knowledge_bases": knowledge_bases, "functions": functions}.items():
        keywords += [f"{keyword}=[{', '.join(map(_spell, dict.fromkeys(values)))}]"] if values else []
    first, *others = dict.fromkeys(models)
    calls = [[*_name_model(first), *keywords], *([*_name_model(model)] for model in others)]
    lines = " and ".join(f"keep_access({', '.join(call)})" for call in calls)
    message = (
        f"{name} is pinned, and all versions share one role. It would lose its model and its tools as soon "
        "as the newest version has others."
    )
    return PIN_ACCESS.at(
        where, message, f"Say what it uses. If that is what this folder has today, call {lines}."
    )


def _name_model(model: ModelRef) -> Iterator[str]:
    yield f"model={_spell(model.text)}"
    if model.id and model.id not in model.text:
        yield f"base_model={_spell(model.id)}"


def _spell(value: str) -> str:
    """As Python. A construct shows as its path, since the name of its variable is not known."""
    if not is_token(value):
        return json.dumps(value)
    target, _ = find_reference(value) or (None, "")
    return f"<{target.node.path.removesuffix('/Resource')}>" if target else "<the same value>"
