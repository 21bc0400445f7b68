"""Model ids that cannot work, and settings that a model refuses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prompted_agent import _evidence
from prompted_agent._spelling import nearest
from prompted_agent._tokens import is_token, known_text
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
    "A warning where that depends on a region that is unknown or not documented.",
    _evidence.ON_DEMAND_REPORT,
    is_liftable=True,
)
WRONG_REGION = Rule(
    "model-region",
    "error",
    "A profile or an ARN is called from its own geography. A warning for a profile that is not documented.",
    _evidence.MODEL_CARD,
    is_liftable=True,
)
NOT_FOR_TEXT = Rule(
    "model-not-text",
    "error",
    "An agent needs a model that converses.",
    _evidence.MODEL_CARD,
    is_liftable=True,
)
MISSPELT = Rule(
    "model-misspelt",
    "error",
    "The id is a known one, mistyped or cut short.",
    _evidence.MODEL_CARD,
    is_liftable=True,
)
UNKNOWN = Rule(
    "model-unknown",
    "warning",
    "The model is unknown. Those released after July 2026 are offered to a harness, not to an agent.",
    _evidence.MAINTENANCE,
)
RETIRED = Rule(
    "model-retired", "warning", "The model is retired, or closed to new users.", _evidence.LIFECYCLE
)
SAMPLING_REFUSED = Rule(
    "sampling-refused",
    "error",
    "Newer Claude models refuse temperature with top_p or thinking, any sampling setting, or budget_tokens. "
    "A warning where that is inferred from a related model.",
    _evidence.MODEL_CARD,
    is_liftable=True,
)


NOT_SERVED = Rule(
    "model-not-served",
    "error",
    "The bare id of a newer GPT model has only the Responses API, which takes no profile. "
    "An agent, a guardrail and `ask` need Converse. Some models' cards rule out Bedrock Agents.",
    _evidence.HARNESS_MODELS,
    is_liftable=True,
)

_LOOK_IT_UP = "See what the region offers with `aws bedrock list-inference-profiles`."


def require_model(folder: Folder, region: str | None) -> list[Finding]:
    fix = f'Put model = "{_find_usable_id(region) or "ID"}" in agent.toml, or pass model=.'
    return [] if folder.model else [MISSING.at(folder.where, "No model is named.", fix)]


def check_model(model: ModelRef, where: Location, region: str | None) -> Iterator[Finding]:
    if region and model.region and model.region != region:
        message = f"The model's ARN is in {model.region}, and the stack is in {region}."
        yield WRONG_REGION.at(where, message, f"Use an ARN in {region}, or the model's id.")
    if model.kind == "token" and not is_token(model.text):
        fix = "Write arn:PARTITION:bedrock:REGION:ACCOUNT:TYPE/ID, or give the id alone."
        yield MISSPELT.at(where, f"{model.text} is not the ARN of a Bedrock model.", fix)
    if model.kind != "provided" and re.search(r"[*?]|\$\{", known_text(model.text)):
        message = f"{model.text} has a wildcard or a variable, which would only widen the role's rights."
        yield MISSPELT.at(where, message, "Name one model.")
        return
    if model.id is None:
        return
    region = region or model.region
    facts = model.facts if model.facts and model.facts.id in KNOWN else None
    if purpose := other_purpose(model.id):
        yield NOT_FOR_TEXT.at(
            where, f"{model.id} is {purpose}.", _advise("Use a text model, such as", region)
        )
    elif facts is None:
        yield _check_unknown(model, model.id, where, region)
    elif facts.successor:
        state = "is retired" if facts.state == "retired" else "is legacy: closed to new users, and due to end"
        yield RETIRED.at(where, f"{model.id} {state}.", _advise("Move to", region, facts.successor))
    elif model.kind == "foundation-model" and model.id == facts.id and not model.awaits_region:
        yield from _check_bare(facts, where, region)
    if model.prefix:
        yield from _check_profile(model, facts, where, region)


def _find_usable_id(region: str | None, id: str = SONNET, preferred: str | None = None) -> str | None:
    """How to call a model from a region, if a way is known that gets no finding itself."""
    model = KNOWN.get(id)
    if model and not model.profiles and not model.not_bare_in and not preferred:
        return id
    if model and model.profiles:
        reachable: Sequence[str] = model.list_prefixes(region)
    else:
        reachable = (prefixes_for(region) or ("global",)) if region else (preferred or "us",)
    if reachable:
        return f"{preferred if preferred in reachable else reachable[0]}.{id}"
    return id if model and region in model.bare_in else None


def _advise(opening: str, region: str | None, id: str = SONNET) -> str:
    usable = _find_usable_id(region, (KNOWN[id].successor if id in KNOWN else None) or id)
    return f"{opening} {usable}." if usable else _LOOK_IT_UP


def _check_bare(model: Model, where: Location, region: str | None) -> Iterator[Finding]:
    if not model.not_bare_in or region in model.bare_in:
        return
    fix = _advise("Use", region, model.id)
    if not region:
        fix = fix.removesuffix(".") + ", or the profile of your geography."
    if (region or "").startswith(model.not_bare_in):
        message = f"{model.id} can be called only through an inference profile"
        yield NEEDS_PROFILE.at(
            where, message + (f" in {region}." if region else "."), fix, certain=not model.bare_is_inferred
        )
    elif "us-" in model.not_bare_in:
        yield NEEDS_PROFILE.at(
            where, f"{model.id} needs an inference profile in most regions.", fix, certain=False
        )


def _check_profile(
    model: ModelRef, facts: Model | None, where: Location, region: str | None
) -> Iterator[Finding]:
    if facts and model.prefix in facts.list_prefixes(region):
        return
    reachable = prefixes_for(region) if region else None
    fix = _advise("Use", region, facts.id) if facts else _LOOK_IT_UP
    if region and model.prefix in PREFIXES and model.prefix not in (reachable or ("global",)):
        message = f"The profile {model.prefix}.{model.id} is for another geography than {region}."
        yield WRONG_REGION.at(where, message, fix, certain=reachable is not None)
    elif facts and facts.profiles:
        message = f"No {model.prefix} profile of {model.id} is documented" + (
            f" in {region}." if region else "."
        )
        yield WRONG_REGION.at(where, message, fix, certain=False)


def _core(id: str) -> str:
    """An id without what people leave out or mistype: provider, date, version and punctuation."""
    id = re.sub(r"^([a-z-]+[./ ])+(?=[a-z])", lambda start: start[0] * ("claude" in start[0]), id.lower())
    return re.sub(r"[^a-z0-9]", "", re.sub(r"-\d{8}|(?<!claude)-v\d+(:\d*)?$", "", id))


def _check_unknown(model: ModelRef, id: str, where: Location, region: str | None) -> Finding:
    def digits(text: str) -> str:
        return re.sub(r"\D", "", text)

    typed = _core(id)
    # Another number is another model, so only a slip in the rest gets a suggestion.
    alike = [known for known in KNOWN if digits(_core(known)) == digits(typed)]
    cores = {_core(known): known for known in alike if digits(known).startswith(digits(id))}
    core = nearest(typed, cores, within=1)
    meant = cores[core] if core else nearest(id, [k for k in alike if digits(k) == digits(id)], within=2)
    close = meant or next((known for known in alike if _core(known) == typed), None)
    fix = "Check the id, and that this service offers the model."
    if close:
        needs_profile = (
            model.prefix
            or {"", "us-"} & set(KNOWN[close].not_bare_in)
            or (region or "").startswith(KNOWN[close].not_bare_in)
        )
        usable = _find_usable_id(region, close, model.prefix) if needs_profile else close
        fix = f"Did you mean {usable}?" if usable else _LOOK_IT_UP
    # A geography that is new to us looks like a slip of the prefix.
    if meant and not re.fullmatch(rf"[a-z]{{2}}\.{re.escape(meant)}", id):
        return MISSPELT.at(where, f"{model.text} is not a model's id.", fix)
    return UNKNOWN.at(
        where, f"{id} is not a model that this release knows, so its limits are not checked.", fix
    )


def check_sampling(step: FolderStep, inference: Mapping[str, Any], model: Model) -> Iterator[Finding]:
    present = [name for name in SAMPLING if name in inference]
    both = "temperature" in present and "top_p" in present
    if (model.sampling == "none" and present) or (model.sampling == "not-both" and both):
        refused = ", ".join(present) if model.sampling == "none" else "temperature together with top_p"
        blamed = present if model.sampling == "none" else ["top_p"]
        where = next((step.given[name].where for name in blamed if name in step.given), step.where)
        fix = f"Remove {' and '.join(blamed)}, or use `unset` if a lower layer sets it."
        certain = any(name in model.surely_refused for name in blamed)
        verb = "refuses" if certain else "probably refuses"
        yield SAMPLING_REFUSED.at(where, f"{model.id} {verb} {refused}.", fix, certain=certain)
    for name, (value, where) in step.request_fields.items():
        if name != "thinking" or not isinstance(value, dict) or value.get("type") == "disabled":
            continue
        if not model.thinking_budget and "budget_tokens" in value:
            fix = f'Give {name} = {{ type = "adaptive" }}.'
            certain = "budget_tokens" in model.surely_refused
            message = (
                f"{model.id} {'refuses' if certain else 'probably refuses'} thinking with budget_tokens."
            )
            yield SAMPLING_REFUSED.at(where, message, fix, certain=certain)
        temperature = inference.get("temperature", 1)
        if (
            model.id.startswith("anthropic.")
            and model.sampling != "none"
            and temperature != 1
            and not is_token(temperature)
        ):
            where = step.given["temperature"].where if "temperature" in step.given else where
            message = f"With thinking on, {model.id} refuses any temperature but 1, and it is {temperature}."
            yield SAMPLING_REFUSED.at(where, message, "Set temperature = 1, or switch thinking off.")
