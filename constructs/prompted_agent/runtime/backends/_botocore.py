"""Every undocumented part of botocore that the clients use. Imported once there is a call to make."""

from importlib import import_module
from typing import Any

from prompted_agent.runtime._errors import ConfigurationError


def _take(module: str, name: str) -> Any:
    try:
        return getattr(import_module(f"botocore.{module}"), name)
    except (ImportError, AttributeError):
        raise ConfigurationError(
            f"This botocore has no {module}.{name}. Upgrade prompted-agent, or pin an earlier boto3."
        ) from None


EventStreamBuffer = _take("eventstream", "EventStreamBuffer")
EventStreamJSONParser = _take("parsers", "EventStreamJSONParser")
create_parser = _take("parsers", "create_parser")
get_cert_path = _take("httpsession", "get_cert_path")
get_environ_proxies = _take("utils", "get_environ_proxies")
PARSER_ERRORS = _take("eventstream", "ParserError"), _take("parsers", "ResponseParserError")
