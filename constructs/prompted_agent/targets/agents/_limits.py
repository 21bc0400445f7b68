"""The service's limits on prompts."""

from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent._tokens import is_token, known_text
from prompted_agent.checks import check_inference
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import Folder
from prompted_agent.targets._spec import BuiltStep

MAX_TEMPLATE = 100_000
_RANGES = {"temperature": (0, 1), "top_p": (0, 1), "top_k": (0, 500), "max_tokens": (0, 131_072)}

_INSTRUCTION = Rule(
    "instruction-length", "error", "An instruction has 40 to 20,000 characters.", _evidence.QUOTAS
)
TEMPLATE = Rule(
    "template-length", "error", "A template has at most 100,000 characters.", _evidence.AGENT_SCHEMA
)


def check_step_limits(step: BuiltStep) -> Iterator[Finding]:
    yield from check_inference(step, _RANGES)
    if step.enabled and (length := len(known_text(step.template))) > MAX_TEMPLATE:
        message = f"The {step.name} template has {length:,} characters, and the limit is {MAX_TEMPLATE:,}."
        yield TEMPLATE.at(step.where, message, "Shorten it, or move reference text to a knowledge base.")


def check_instruction(folder: Folder, deployed: str) -> Iterator[Finding]:
    piece = folder.instruction
    if piece is None or not piece.text.strip():
        return
    length = len(known_text(deployed))
    counted = f"The instruction has {length:,} characters"
    if folder.variants:
        counted += ", with the sentence that is added for variants"
    if length > 20_000:
        fix = "Shorten it, or move some of it to ORCHESTRATION/suffix.md or a knowledge base."
        yield _INSTRUCTION.at(piece.start, f"{counted}, and the limit is 20,000.", fix)
    elif length < 40 and not (piece.partial or is_token(piece.text)):
        fix = "Say more about what the agent is for."
        yield _INSTRUCTION.at(piece.start, f"{counted}, and the service needs at least 40.", fix)
