"""Bytes to text, and text to data: JSON, TOML and YAML, each with the line of a mistake."""

from prompted_agent.files._json import (
    KeyPath,
    WrittenNumber,
    drop_empty,
    dump_json,
    parse_json,
    strings_in,
    walk_values,
)
from prompted_agent.files._text import UNREADABLE, Reader, TextFile, blank_code, explain_unreadable, read_text
from prompted_agent.files._toml import parse_toml
from prompted_agent.files._yaml import locate_value, parse_yaml

__all__ = [
    "UNREADABLE", "KeyPath", "Reader", "TextFile", "WrittenNumber", "blank_code", "drop_empty", "dump_json",
    "explain_unreadable", "locate_value", "parse_json", "parse_toml", "parse_yaml", "read_text", "strings_in",
    "walk_values",
]  # fmt: skip
