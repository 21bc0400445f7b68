"""Applies `cross_region`: a bare model id becomes the profile of the region where it is called."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from prompted_agent import _evidence
from prompted_agent.findings import Rule
from prompted_agent.models import ModelRef, list_profiles
from prompted_agent.prompts._layers import Layers
from prompted_agent.prompts._settings import Setting

CROSS_REGION = Rule(
    "cross-region",
    "error",
    "`cross_region` needs a bare model id, a known region, and a profile for that region other than "
    "`global`. Where none of the model's profiles is known, `ignore` accepts the region's usual one.",
    _evidence.PRODUCTION,
)


class RegionSource(NamedTuple):
    find: Callable[[], str | None]  # asked only by a folder with `cross_region`
    fix: str = ""  # for when it finds none


def apply_cross_region(
    model: ModelRef, named: Setting, layers: Layers, source: RegionSource | None
) -> ModelRef:
    """With no `source`, nothing will call the model, and its id stays bare."""
    wanted = layers.settings.get(("cross_region",))
    if not (wanted and wanted.value):
        return model
    if model.kind != "foundation-model" or model.is_arn:
        # A higher layer, or code, may well name a profile of its own.
        files = [file.file for file in layers.settings_files]
        if named.where.file in files and wanted.where.file in files[files.index(named.where.file) :]:
            message = f"cross_region chooses a profile for a bare model id, and {model.text} is not one."
            fix = f"Write {model.id or 'the id'} as the model, or remove cross_region."
            layers.findings.append(CROSS_REGION.at(wanted.where, message, fix))
        return model
    model = replace(model, awaits_region=True)
    if source is None:
        return model
    if (region := source.find()) is None:
        message = "cross_region chooses the profile by the region, which is not known."
        layers.findings.append(CROSS_REGION.at(wanted.where, message, source.fix))
        return model
    profiles, facts = list_profiles(model, region), model.facts
    if not profiles:
        message = f"No profile of {model.text} is known that keeps requests in the geography of {region}."
        fix = "Use another model or region, or name a profile in place of cross_region."
        if facts and region in facts.bare_in:
            fix = f"Remove cross_region: the bare id is served in {region}."
        elif facts and "global" in facts.list_prefixes(region):
            fix = (
                f"Use another model or region. If requests may go anywhere, name global.{model.text} in "
                "place of cross_region."
            )
        layers.findings.append(CROSS_REGION.at(wanted.where, message, fix))
        return model
    if not (facts and facts.profiles):
        message = f"No profile of {model.text} is known, so {profiles[0].text} may not exist."
        fix = "Name one that `aws bedrock list-inference-profiles` lists, in place of cross_region."
        layers.findings.append(CROSS_REGION.at(named.where, message, fix, liftable=True))
    return profiles[0]
