"""Model ids that cannot work, and settings that a model refuses."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from prompted_agent import _evidence
from prompted_agent._spelling import nearest
from prompted_agent._tokens import is_token
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.models import (
    KNOWN,
    PREFIXES,
    SAMPLING,
    SONNET,
    Model,
    ModelRef,
    other_purpose,
    prefixes_for,
)
from prompted_agent.prompts import Folder, FolderStep

MISSING = Rule(
    "model-missing",
    "error",
    "There is no default model: one that moved with AWS's retirements would change deployed agents.",
    _evidence.LIFECYCLE,
)
NEEDS_PROFILE = Rule(
    "model-needs-profile",
    "error",
    "A bare id that needs an inference profile deploys, then fails at the first question. "
    "A warning where that depends on a region that is unknown or not on record.",
    _evidence.ON_DEMAND_REPORT,
)
WRONG_REGION = Rule(
    "model-region",
    "error",
    "A profile or an ARN is called from its own geography. A warning for a profile that is not on record.",
    _evidence.MODEL_CARD,
)
NOT_FOR_TEXT = Rule("model-not-text", "error", "An agent needs a model that converses.", _evidence.MODEL_CARD)
MISSPELT = Rule(
    "model-misspelt", "error", "The id is a known one, mistyped or cut short.", _evidence.MODEL_CARD
)
UNKNOWN = Rule(
    "model-unknown",
    "warning",
    "The model is not on record. Those released after July 2026 are offered to a harness, not to an agent.",
    _evidence.MAINTENANCE,
)
RETIRED = Rule(
    "model-retired", "warning", "The model is retired, or closed to new users.", _evidence.LIFECYCLE
)
SAMPLING_REFUSED = Rule(
    "sampling-refused",
    "error",
    "Newer Claude models refuse temperature together with top_p, or any sampling setting. "
    "A warning where that is inferred from a related model.",
    _evidence.MODEL_CARD,
)


def require_model(folder: Folder) -> list[Finding]:
    fix = f'Put model = "us.{SONNET}" in agent.toml, or pass model=.'
    return [] if folder.model else [MISSING.at(folder.where, "No model is named.", fix)]


def check_model(model: ModelRef, where: Location, region: str | None) -> Iterator[Finding]:
    if region and model.region and model.region != region:
        message = f"The model's ARN is in {model.region}, and the stack is in {region}."
        yield WRONG_REGION.at(where, message, f"Use an ARN in {region}, or the model's id.")
    if model.kind == "token" and not is_token(model.text):
        fix = "Write arn:PARTITION:bedrock:REGION:ACCOUNT:TYPE/ID, or give the id alone."
        yield MISSPELT.at(where, f"{model.text} is not the ARN of a Bedrock model.", fix)
    if model.id is None:
        return
    facts = model.facts if model.facts and model.facts.id in KNOWN else None
    if purpose := other_purpose(model.id):
        yield NOT_FOR_TEXT.at(
            where, f"{model.id} is {purpose}.", f"Use a text model, such as {_id_in(region)}."
        )
    elif facts is None:
        yield _unknown(model, model.id, where, region)
    elif facts.successor:
        state = "is retired" if facts.state == "retired" else "is legacy: closed to new users, and due to end"
        yield RETIRED.at(where, f"{model.id} {state}.", f"Move to {_id_in(region, facts.successor)}.")
    elif model.kind == "foundation-model" and model.id == facts.id:
        yield from _bare(facts, where, region or model.region)
    if model.prefix:
        yield from _profile(model, facts, where, region)


def _id_in(region: str | None, id: str = SONNET) -> str:
    """The profile id to call a model by from a region."""
    offered = KNOWN[id].profiles if id in KNOWN else ()
    callable_ = prefixes_for(region or "us-") or ("global",)
    return next((f"{prefix}.{id}" for prefix in callable_ if prefix in offered or not offered), id)


def _bare(model: Model, where: Location, region: str | None) -> Iterator[Finding]:
    if not model.not_bare_in or region in model.bare_in:
        return
    certain = (region or "").startswith(model.not_bare_in)
    profile = _id_in(region, model.id)
    fix = f"Use {profile}" + ("." if region else ", or the profile of your geography.")
    if profile == model.id:
        fix = f"No profile of it is on record for {region}. Choose another model or region."
    if certain:
        message = f"{model.id} can be called only through an inference profile"
        yield NEEDS_PROFILE.at(where, message + (f" in {region}." if region else "."), fix)
    elif "us-" in model.not_bare_in:
        message = f"{model.id} needs an inference profile in most regions."
        yield NEEDS_PROFILE.at(where, message, fix, certain=False)


def _profile(model: ModelRef, facts: Model | None, where: Location, region: str | None) -> Iterator[Finding]:
    callable_ = prefixes_for(region) if region else None
    fix = f"Use {_id_in(region, model.id or SONNET)}."
    if region and model.prefix in PREFIXES and model.prefix not in (callable_ or ("global",)):
        message = f"The profile {model.prefix}.{model.id} is for another geography than {region}."
        yield WRONG_REGION.at(where, message, fix, certain=callable_ is not None)
    elif facts and facts.profiles and model.prefix not in facts.profiles:
        message = f"No {model.prefix} profile of {model.id} is on record, only {', '.join(facts.profiles)}."
        yield WRONG_REGION.at(where, message, fix, certain=False)


def _core(id: str) -> str:
    """An id less what people leave out or mistype: provider, date, version and punctuation."""
    id = re.sub(r"^([a-z-]+[./ ])+(?=[a-z])", lambda start: start[0] * ("claude" in start[0]), id.lower())
    return re.sub(r"[^a-z0-9]", "", re.sub(r"-\d{8}|(?<!claude)-v\d+(:\d*)?$", "", id))


def _unknown(model: ModelRef, id: str, where: Location, region: str | None) -> Finding:
    def digits(text: str) -> str:
        return re.sub(r"\D", "", text)

    typed = _core(id)
    # Another number may be another model, so only a slip in the rest is certain.
    alike = [known for known in KNOWN if digits(_core(known)) == digits(typed)]
    cores = {_core(known): known for known in alike if digits(known).startswith(digits(id))}
    core = nearest(typed, cores, within=1)
    meant = cores[core] if core else nearest(id, [k for k in alike if digits(k) == digits(id)], within=2)
    doubtful = (
        None if meant else nearest(id, KNOWN, within=2) or next((k for k in alike if _core(k) == typed), None)
    )
    if close := meant or doubtful:
        needs_profile = "" in KNOWN[close].not_bare_in or "us-" in KNOWN[close].not_bare_in
        close = (
            f"{model.prefix}.{close}" if model.prefix else _id_in(region, close) if needs_profile else close
        )
    # A geography that is new to us looks like a slip of the prefix.
    if meant and not re.fullmatch(rf"[a-z]{{2}}\.{re.escape(meant)}", id):
        return MISSPELT.at(where, f"{model.text} is not a model's id.", f"Did you mean {close}?")
    fix = f"Did you mean {close}?" if close else "Check the id, and that this service offers the model."
    return UNKNOWN.at(where, f"{id} is not on record, so its limits are not checked.", fix)


def check_sampling(step: FolderStep, inference: Mapping[str, Any], model: Model) -> Iterator[Finding]:
    present = [name for name in SAMPLING if name in inference]
    both = "temperature" in present and "top_p" in present
    if (model.sampling == "none" and present) or (model.sampling == "not-both" and both):
        refused = ", ".join(present) if model.sampling == "none" else "temperature together with top_p"
        blamed = present if model.sampling == "none" else ["top_p"]
        where = next((step.given[name].where for name in blamed if name in step.given), step.where)
        fix = f"Remove {' and '.join(blamed)}, or use `unset` if a lower layer sets it."
        verb = "refuses" if model.sampling_certain else "probably refuses"
        yield SAMPLING_REFUSED.at(where, f"{model.id} {verb} {refused}.", fix, certain=model.sampling_certain)
    for name, (value, where) in step.request_fields.items():
        if not model.thinking_budget and isinstance(value, dict) and "budget_tokens" in value:
            fix = f'Give {name} = {{ type = "adaptive" }}.'
            yield SAMPLING_REFUSED.at(where, f"{model.id} refuses thinking with budget_tokens.", fix)
