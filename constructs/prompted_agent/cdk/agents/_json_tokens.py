"""Escapes the tokens in a JSON text, also those whose value only CloudFormation will know."""

from __future__ import annotations

from functools import partial

from aws_cdk import Fn, IResolveContext, Token

from prompted_agent._tokens import TOKEN_MARKER
from prompted_agent.cdk._later import write_text_later
from prompted_agent.cloudformation import ESCAPED_IN_JSON
from prompted_agent.files import dump_json, strings_in


def escape_tokens(text: str) -> str:
    """Each token stands inside a string of `text`."""
    return TOKEN_MARKER.sub(lambda found: write_text_later(partial(_escape, found[0])), text)


def has_dynamic_reference(resolved: object) -> bool:
    """CloudFormation replaces one only after its functions have run, so they cannot escape its value."""
    return any("{{resolve:" in text for text in strings_in(resolved))


def _escape(token: str, context: IResolveContext) -> str:
    resolved = context.resolve(token)
    if not isinstance(resolved, dict):
        return dump_json(str(resolved))[1:-1]
    value = Token.as_string(resolved)
    # The region, the account and the like hold none of these characters.
    if not (str(resolved.get("Ref")).startswith("AWS::") or has_dynamic_reference(resolved)):
        for plain, escaped in ESCAPED_IN_JSON.items():
            value = Fn.join(escaped, Fn.split(plain, value))
    return value
