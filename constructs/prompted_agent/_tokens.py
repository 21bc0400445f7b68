"""Recognises CDK tokens by their encoding, without starting the CDK. cdk/_internals.py checks it."""

import re
from collections.abc import Iterable

# A string or list token, or a number token that was formatted into text.
TOKEN_MARKER = re.compile(r"[$#]\{Token\[[\w:.-]+\]\}|-\d\.\d{10,16}e\+289")
# What CloudFormation or the CDK would replace if it stood in a user's text.
EXPANDED = re.compile(rf"\{{\{{resolve:|{TOKEN_MARKER.pattern}")
# Stands for a value that another template leaves open.
SOME_TOKEN = "${Token[value]}"


def is_token(value: object) -> bool:
    """Whether a string holds a token, or a number is one. Such a value is never judged."""
    if isinstance(value, str):
        return TOKEN_MARKER.search(value) is not None
    # The CDK hides a number token in the low bits of this very large negative double.
    return isinstance(value, int | float) and -1.8882e289 < value < -1.8881e289


def known_text(text: str) -> str:
    """The part of a text that is known now: what is left without its tokens."""
    return TOKEN_MARKER.sub("", text)


def is_list_token(items: Iterable[object]) -> bool:
    return any(isinstance(item, str) and item.startswith("#{Token[") for item in items)


def disarm_tokens(text: str) -> str:
    """The text, safe from the CDK, which would resolve a token that it quotes."""
    return text.replace("{Token[", "{ Token[").replace("e+289", "e289")
