"""Prompts that are already rendered, and how `connect` hands them to a Lambda function.

The constructs write what this module reads, so both sides take their names from here.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# The prompt session attribute that carries a request's added text on Bedrock Agents.
REQUEST_ATTRIBUTE = "request_instructions"

# A folder on the function's sys.path that holds one `<bundle>.json` for each connected agent:
#   {"system": TEXT, "variants": {KEY: {VALUE: TEXT}}}, perhaps with "loses_added_text": true
# A TEXT is a list of strings and slot numbers. A slot stands for a deploy-time value, which an
# asset cannot hold, and its value is in the environment.
BUNDLE_FOLDER = "prompted_agent_bundles"
# Beside it, botocore's description of a service that Lambda's own boto3 may be too old to know.
MODELS_FOLDER = "prompted_agent_models"
HARNESS_SERVICES = ("bedrock-agentcore", "bedrock-agentcore-control")  # to call it, and to read its prompt


@dataclass(frozen=True)
class RenderedPrompts:
    """A folder as a caller needs it: the plain system prompt, and the text of each variant."""

    system: str  # empty unless it is known to be the one that the caller's agent has
    variants: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    takes_added_text: bool = True  # False where the deployed template has no place for it


def _variable(kind: str, name: str | None) -> str:
    suffix = "" if name is None else "_" + re.sub("[^A-Z0-9]", "_", name.upper())
    return f"PROMPTED_AGENT_{kind}{suffix}"


def arn_variable(name: str | None) -> str:
    """The variable that holds the ARN of the alias or endpoint connected under `name`."""
    return _variable("ARN", name)


def bundle_variable(name: str | None) -> str:
    """The variable that holds the bundle's file name, without `.json`. Unset where there is no bundle."""
    return _variable("BUNDLE", name)


def slot_variable(name: str | None, slot: int) -> str:
    """The variable that holds one deploy-time value of the bundle."""
    return _variable(f"SLOT{slot}", name)
