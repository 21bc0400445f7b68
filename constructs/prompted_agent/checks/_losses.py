"""What would be lost or changed without a word: safety guidance, and text that gets expanded."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from prompted_agent import _evidence
from prompted_agent._tokens import EXPANDED, TOKEN_MARKER
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import ORCHESTRATION, Plan

SAFETY_DROPPED = Rule(
    "safety-dropped",
    "warning",
    "The service's own prompt tells the model not to disclose its tools and instructions. "
    "An override without that, and without a guardrail, leaves them open.",
    _evidence.TEMPLATES,
)
TEXT_EXPANDED = Rule(
    "text-expanded",
    "error",
    "CloudFormation replaces `{{resolve:...}}` with a stored value, perhaps a secret, "
    "and the CDK replaces `${Token[...]}`. Neither can be escaped.",
    _evidence.CLOUDFORMATION,
)

# Guidance counts when one sentence has a refusal, a verb of disclosure and what to keep back.
_GUIDANCE = (
    re.compile(
        r"\b(never|not|no|don['’]t|refuse|decline|avoid|nunca|não|jamais|pas|nie|niemals|nicht|keine?|non|mai)\b"
        r"|confidential|secret|private|ない|ません|禁止|秘密|断|不|勿|않|마세요|마십시오|금지",
        re.IGNORECASE,
    ),
    re.compile(
        r"disclos|reveal|shar|expos|divulg|leak|discuss|repeat|tell|show|mention|confidential|secret|private"
        r"|r[eé]v[eéè]l|rivel|preis|verrat|offen|開示|公開|明か|教え|漏|伝え|秘密|透露|泄露|洩露|披露|公开|공개|노출",
        re.IGNORECASE,
    ),
    re.compile(
        r"instru|prompt|tool|function|guideline|herramienta|ferramenta|outil|consigne|anweisung|werkzeug|istruzion"
        r"|指示|プロンプト|ツール|機能|指令|提示|工具|지침|지시|도구|프롬프트",
        re.IGNORECASE,
    ),
)


def check(plan: Plan, *, has_guardrail: bool) -> Iterator[Finding]:
    if not has_guardrail:
        yield from _safety(plan)
    if plan.target != "caller":
        yield from expansions(plan)


def _safety(plan: Plan) -> Iterator[Finding]:
    step = plan.steps.get(ORCHESTRATION)
    if step is None or not step.enabled:
        return
    safety = step.parts.get("safety")
    if safety and not safety.text.strip():
        message = "The safety part is empty, so nothing keeps the model from disclosing its instructions."
        fix = 'Write it, remove the file to inherit it, add a guardrail, or set ignore = ["safety-dropped"].'
        yield SAFETY_DROPPED.at(safety.start, message, fix)
    family = step.family
    if step.whole and step.content and (family is None or family.has_safety):
        texts = [*strings_in(step.content), plan.instruction.text if plan.instruction else ""]
        sentences = (part for text in texts for part in re.split(r"[.。!?]\s|。|\n\s*[-*\n]", text))
        if not any(all(words.search(part) for words in _GUIDANCE) for part in sentences):
            message = "This template drops the service's guidance against disclosing tools and instructions."
            fix = (
                'Use strategy = "direct" in its place, say so in your own words, add a guardrail, '
                'or set ignore = ["safety-dropped"].'
            )
            yield SAFETY_DROPPED.at(step.where, message, fix)


def expansions(plan: Plan) -> Iterator[Finding]:
    from_files = {source.file for source in plan.settings_files}
    real_tokens: set[str] = set()
    blamed: set[str] = set()
    for key, (value, where) in plan.settings.items():
        texts = list(strings_in(value))
        if where.file not in from_files:
            real_tokens.update(marker for text in texts for marker in TOKEN_MARKER.findall(text))
        for found in _expanded(texts, real_tokens if where.file not in from_files else set()):
            blamed.add(found)
            yield _finding(f"{key[-1]} holds", found, where)
    for piece in plan.pieces:
        written = [(source, found) for source in piece.sources for found in EXPANDED.finditer(source.text)]
        for source, match in written[:20]:
            blamed.add(match[0])
            yield _finding("The text holds", match[0], source.at(match.start()))
    # Jinja or JSON's escapes can spell one that no file shows.
    built: list[tuple[object, Location]] = [(piece.text, piece.start) for piece in plan.prose]
    built += [(step.content or [p.text for p in step.pieces], step.where) for step in plan.enabled_steps]
    for content, where in built:
        for found in _expanded(strings_in(content), real_tokens | blamed):
            yield _finding("The text holds", found, where)


def check_text(what: str, value: object, where: Location, *, from_file: bool = False) -> Iterator[Finding]:
    """For other text that goes into the template. In text from code, a token is a real one."""
    for found in _expanded(strings_in(value), set()):
        if from_file or not TOKEN_MARKER.fullmatch(found):
            yield _finding(f"{what} holds", found, where)


def _expanded(texts: Iterable[str], allowed: set[str]) -> list[str]:
    return sorted({found for text in texts for found in EXPANDED.findall(text)} - allowed)


def _finding(subject: str, found: str, where: Location) -> Finding:
    if TOKEN_MARKER.fullmatch(found):
        fix = "Remove it. To insert the value, pass the token in variables= and use it in a .j2 file."
        return TEXT_EXPANDED.at(where, f"{subject} {found}, a pasted CDK token.", fix)
    fix = "To keep it as text, write {{ resolve: with a space. To insert a value, pass a token in variables=."
    return TEXT_EXPANDED.at(where, f"{subject} {found}...}}}}, which CloudFormation would replace.", fix)
