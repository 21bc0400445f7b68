"""Reads a model id, profile id or ARN, and finds what the table knows of it."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.models._table import ASSUMED, GEOGRAPHIES, MODELS, NOT_FOR_TEXT, Family, Model

KNOWN = {model.id: model for model in MODELS}
PREFIXES = tuple(sorted({prefix for _, prefixes in GEOGRAPHIES for prefix in prefixes}))

_ARN = re.compile(r"arn:[^:]*:bedrock:(?P<region>[^:]*):[^:]*:(?P<kind>[a-z-]+)/(?P<name>.+)", re.DOTALL)
# A provisioned variant names its context size after the version, as in `-v1:0:200k`.
_CONTEXT_SIZE = re.compile(r":\d+k$")


@dataclass(frozen=True)
class ModelRef:
    """A model as the user named it."""

    text: str
    kind: str  # the resource type of its ARN, or "token" where even that is unknown until deployment
    is_arn: bool = False
    region: str | None = None  # of an ARN
    prefix: str | None = None  # of a cross-region profile
    id: str | None = None  # of the foundation model behind it, where that is known
    facts: Model | None = None
    awaits_region: bool = False  # a bare id that is to be called through its region's profile

    @property
    def family(self) -> Family | None:
        return self.facts.family if self.facts else None

    @property
    def is_profile(self) -> bool:
        return self.awaits_region or self.kind.endswith("inference-profile")

    @property
    def has_converse(self) -> bool:
        """A profile is always called by Converse, since the endpoint of the Responses API takes none."""
        return self.is_profile or self.facts is None or self.facts.has_converse

    @property
    def takes_text(self) -> bool:
        """Whether it is known to take every template as plain text."""
        return self.family is not None and self.family.shape == "text"


@lru_cache(maxsize=256)
def look_up(text: str, base_model: str | None = None) -> ModelRef:
    """Read `text`. `base_model` names the foundation model where `text` itself does not."""
    arn = _ARN.fullmatch(text)
    name = arn["name"] if arn else text
    head, _, rest = name.partition(".")
    # An ARN says that it is a profile, so a geography that is new to us is still read as one.
    prefixed = not is_token(head) and (head in PREFIXES or bool(arn and arn["kind"] == "inference-profile"))
    prefix, id = (head, rest) if prefixed and rest else (None, name)
    if arn:
        kind = arn["kind"]
    elif prefix:
        kind = "inference-profile"
    else:
        kind = "token" if TOKEN_MARKER.match(text) or text.startswith("arn:") else "foundation-model"
    named = id if kind in ("foundation-model", "inference-profile") and not is_token(id) else None
    if named is None and base_model:
        named = look_up(base_model).id
    if named is None and kind == "custom-model" and not is_token(name):
        named = name.partition("/")[0]
    region = arn["region"] if arn and arn["region"] and not is_token(arn["region"]) else None
    facts = _facts(named) or (look_up(base_model).facts if base_model else None)
    return ModelRef(text, kind, arn is not None, region, prefix, named, facts)


def _facts(id: str | None) -> Model | None:
    if id is None:
        return None
    known = KNOWN.get(_CONTEXT_SIZE.sub("", id))
    return known or next((replace(model, id=id) for start, model in ASSUMED if re.match(start, id)), None)


def other_purpose(id: str) -> str | None:
    """What a model is, such as "an embedding model", if it cannot hold a conversation."""
    return next((purpose for pattern, purpose in NOT_FOR_TEXT if re.search(pattern, id)), None)


def prefixes_for(region: str) -> tuple[str, ...] | None:
    """The prefixes that some model has in a region, likeliest first. None where that is not recorded."""
    return next((prefixes for start, prefixes in GEOGRAPHIES if region.startswith(start)), None)


def list_profiles(model: ModelRef, region: str) -> list[ModelRef]:
    """A bare id's profiles that keep requests in the region's geography, narrowest first.

    Where the table does not say which it has, they are all that the region could call, likeliest first.
    """
    facts = model.facts
    prefixes = facts.list_prefixes(region) if facts and facts.profiles else prefixes_for(region) or ()
    return [
        replace(
            model, text=f"{prefix}.{model.text}", kind="inference-profile", prefix=prefix, awaits_region=False
        )
        for prefix in prefixes
        if prefix != "global"
    ]
