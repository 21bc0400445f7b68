"""Secrets that would be written into the template, or be sent where others can read them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from prompted_agent._tokens import is_token
from prompted_agent.findings import Finding, Location, Rule

SECRET_IN_TEMPLATE = Rule(
    "secret-in-template",
    "error",
    "Whoever can read the template or the harness can read its headers, addresses and environment variables. "
    "A warning where the name may be that of a setting, such as `API_KEY_PATH`.",
    "harness.md",
    is_liftable=True,
)
UNENCRYPTED = Rule(
    "secret-unencrypted",
    "error",
    "Over `http://`, a key can be read on its way.",
    "harness.md",
    is_liftable=True,
)

_SECRET_WORD = (
    r"authorization|(api|access|secret|private|subscription).?key|secret$|token$|pass(word|wd)|cookie$"
)
_NO_SECRET = re.compile(r"|true|false|none|\d{1,4}|(/[\w.-]+)+", re.IGNORECASE)  # such as a parameter's path
_OWN_MACHINE = re.compile(r"https?://(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(?![\w.-])")


def check_secrets(what: str, values: Mapping[str, str], fix: str, where: Location) -> Iterator[Finding]:
    """No message holds the value."""
    for name, value in values.items():
        if not isinstance(value, str) or is_token(value) or "arn:" in value:
            continue
        has_password = re.match(r"[\w+]+://[^/@:]*:[^/@]+@", value) is not None
        if has_password or (re.search(_SECRET_WORD, name, re.I) and not _NO_SECRET.fullmatch(value)):
            message = f"The {what} {name} looks like a secret, and is in the template."
            is_certain = has_password or re.search(f"({_SECRET_WORD})$", name, re.I) is not None
            yield SECRET_IN_TEMPLATE.at(where, message, fix, certain=is_certain)


def check_address(url: str, fix: str, where: Location, *, gets_a_key: bool) -> Iterator[Finding]:
    yield from check_secrets("address of", {"this server": url}, fix, where)
    yield from check_secrets("URL's parameter", dict(re.findall(r"[?&]([^=&]+)=([^&]*)", url)), fix, where)
    if gets_a_key and url.startswith("http://") and not is_own_machine(url):
        yield UNENCRYPTED.at(where, "This server would be sent its key without encryption.", "Use https://.")


def is_own_machine(url: str) -> bool:
    return _OWN_MACHINE.match(url) is not None
