"""Which key a model's server is sent."""

from __future__ import annotations

import os
from urllib.parse import urlsplit

from prompted_agent.runtime import ConfigurationError

_OURS, _OPENAIS = "PROMPTED_AGENT_API_KEY", "OPENAI_API_KEY"


def name_key_variable(url: str) -> str:
    """Many machines have OpenAI's key set for good, so no other server may get it."""
    scheme, host, _ = server = _find_server(url)
    is_openai = scheme == "https" and f".{host}".endswith(".api.openai.com")
    is_meant = is_openai or server == _find_server(os.environ.get("OPENAI_BASE_URL", ""))
    return _OPENAIS if is_meant and os.environ.get(_OPENAIS, "").strip() else _OURS


def read_key(variable: str) -> str:
    """Empty where none is set, since a server on one's own machine seldom wants one."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigurationError(f"{variable} has a character that no key has. Set it again.")
    return key


def _find_server(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url.strip())
        return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:  # no request to it can be sent either
        return "", url, 0
