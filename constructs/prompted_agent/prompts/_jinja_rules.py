"""The limits and rules of `.j2` files, which are known without loading Jinja."""

from prompted_agent import _evidence
from prompted_agent.findings import Rule

MAX_RENDERED = 1_000_000
MAX_SECONDS = 1.25
MAX_TAGS = 2_000

UNDEFINED = Rule(
    "variable-undefined", "error", "A `.j2` file may use only variables that have a value.", _evidence.LAYERS
)
TOKEN_COMPUTED = Rule(
    "token-computed",
    "error",
    "A filter or a condition on a CDK token would act on the token's marker, not on its value.",
    _evidence.LAYERS,
)
JINJA = Rule(
    "jinja",
    "error",
    "A `.j2` file must be valid Jinja, stay in the sandbox, and include only files of its layers.",
    _evidence.LAYERS,
)
RENDER_LIMIT = Rule(
    "render-limit",
    "error",
    f"A file may have {MAX_TAGS:,} tags, and make {MAX_RENDERED:,} characters "
    f"in {MAX_SECONDS} seconds of processor time.",
    _evidence.LAYERS,
)
