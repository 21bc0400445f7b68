"""Bytes to text, and text to data: JSON, TOML and YAML, each with the line of a mistake."""

from prompted_agent.files._json import WrittenNumber, dump_json, parse_json
from prompted_agent.files._text import (
    MAX_FILE_BYTES,
    UNREADABLE,
    Reader,
    TextFile,
    blank_code,
    decode,
    explain_unreadable,
    read_text,
    replace_file,
)
from prompted_agent.files._toml import parse_toml
from prompted_agent.files._values import KeyPath, as_plain, drop_empty, strings_in, walk_values
from prompted_agent.files._yaml import compose_yaml, locate_value, parse_yaml
from prompted_agent.files._yaml_slips import find_yaml_slips
from prompted_agent.files._yaml_writing import dump_yaml

__all__ = [
    "MAX_FILE_BYTES", "UNREADABLE", "KeyPath", "Reader", "TextFile", "WrittenNumber", "as_plain",
    "blank_code", "compose_yaml", "decode", "drop_empty", "dump_json", "dump_yaml", "explain_unreadable",
    "find_yaml_slips", "locate_value", "parse_json", "parse_toml", "parse_yaml", "read_text", "replace_file",
    "strings_in", "walk_values",
]  # fmt: skip
