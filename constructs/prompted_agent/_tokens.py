"""Recognises CDK tokens by their encoding, without starting the CDK."""

import re

# A string or list token, or a number token that was formatted into text.
MARKER = re.compile(r"[$#]\{Token\[[\w:.-]+\]\}|-\d\.\d{10,16}e\+289")
# What CloudFormation or the CDK would replace if it stood in a user's text.
EXPANDED = re.compile(rf"\{{\{{resolve:|{MARKER.pattern}")


def is_token(value: object) -> bool:
    """Whether a string holds a token, or a number is one. Such a value is never judged."""
    if isinstance(value, str):
        return MARKER.search(value) is not None
    # The CDK hides a number token in the low bits of this very large negative double.
    return isinstance(value, int | float) and -1.8882e289 < value < -1.8881e289


def known_text(text: str) -> str:
    """The part of a text that is known now: what is left without its tokens."""
    return MARKER.sub("", text)
