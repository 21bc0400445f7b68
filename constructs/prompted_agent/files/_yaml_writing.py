"""Writes JSON values as YAML that reads well, and that `parse_yaml` reads back unchanged."""

from __future__ import annotations

import re
from typing import Any

_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)$)[A-Za-z_][\w./-]*")
# An editor or git would change these line ends, and YAML takes the last three for line ends too.
_FRAGILE = re.compile("[\r\x85\u2028\u2029]")


def dump_yaml(value: Any) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):  # not libyaml's, whose output differs between versions
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    def write_text(dumper: Dumper, text: str) -> yaml.ScalarNode:
        style = None if _PLAIN.fullmatch(text) else '"'
        # A block cannot keep its last line breaks at the end of a file, so such text is quoted.
        if "\n" in text and not (text.endswith("\n") or _FRAGILE.search(text)):
            style = "|"
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)

    Dumper.add_representer(str, write_text)
    Dumper.add_multi_representer(float, Dumper.represent_float)
    return yaml.dump(value, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=2**31)
