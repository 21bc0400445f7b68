"""A whole template that drops the service's own guidance against disclosure."""

import re
from collections.abc import Iterator

from prompted_agent.checks import SAFETY_DROPPED
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding
from prompted_agent.targets._spec import BuiltStep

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


def check_guidance(step: BuiltStep, instruction: str) -> Iterator[Finding]:
    if not (step.whole and step.content) or (step.family and not step.family.has_safety):
        return
    texts = [*strings_in(step.content), instruction]
    sentences = (part for text in texts for part in re.split(r"[.。!?]\s|。|\n\s*[-*\n]", text))
    if not any(all(words.search(part) for words in _GUIDANCE) for part in sentences):
        message = "This template drops the service's guidance against disclosing tools and instructions."
        fix = (
            'Use strategy = "direct" in its place, say so in your own words, add a guardrail, '
            'or set ignore = ["safety-dropped"].'
        )
        yield SAFETY_DROPPED.at(step.where, message, fix)
