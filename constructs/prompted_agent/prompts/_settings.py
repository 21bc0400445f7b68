"""One reader for settings, whether they come from agent.toml or from code."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from prompted_agent import _evidence
from prompted_agent._spelling import nearest, squash, suggestion
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts._steps import ORCHESTRATION, STEPS

UNKNOWN_SETTING = Rule(
    "setting-unknown", "error", "A setting that is misspelt or misplaced would be lost.", _evidence.FOLDER
)
INVALID_SETTING = Rule(
    "setting-invalid", "error", "A setting must have the right type, and be given once.", _evidence.FOLDER
)

Key = tuple[str, ...]


class Setting(NamedTuple):
    value: Any  # None where `unset` removed an inference setting
    where: Location


# Flat, so that merging layers key by key is `dict.update`. The keys are ("model",),
# ("variables", NAME), (STEP, "enabled"), (STEP, "inference", "top_k") and the like.
Settings = dict[Key, Setting]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def _is_json_table(value: object) -> bool:
    try:
        return isinstance(value, Mapping) and bool(json.dumps(dict(value), allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return False


_Type = tuple[Callable[[Any], bool], str]
_TEXT: _Type = (_is_text, "text in quotes")
_TEXTS: _Type = (_is_texts, 'a list of texts, such as ["one"]')
_FLAG: _Type = (lambda value: isinstance(value, bool), "true or false, without quotes")
_NUMBER: _Type = (_is_number, "a number, without quotes")
_WHOLE: _Type = (lambda value: _is_number(value) and value == int(value), "a whole number, without quotes")
_TABLE: _Type = (lambda value: isinstance(value, Mapping), "a table")

_TOP = {
    "model": _TEXT,
    "base_model": _TEXT,
    "cross_region": _FLAG,
    "target": _TEXT,
    "user_input": _FLAG,
    "extends": (lambda value: _is_text(value) or _is_texts(value), "a path, or a list of paths"),
    "strategy": _TEXT,
    "ai_prefix": _TEXT,
    "human_prefix": _TEXT,
    "input_variables": _TEXTS,
    "ignore": _TEXTS,
    "locked": _TEXTS,
    "skills": _TEXTS,
    "variables": _TABLE,
    "inference": _TABLE,
    "steps": _TABLE,
    "documents": (_TABLE[0], 'a table: a line [documents], and under it description = "..."'),
}
_DOCUMENTS = {"description": _TEXT, "embedding_model": _TEXT}
_STEP = {
    "enabled": _FLAG,
    "inference": _TABLE,
    "model": _TEXT,
    "custom_parser": _FLAG,
    "request_fields": (_is_json_table, "a table of texts, numbers, flags, lists and tables"),
}
_INFERENCE = {
    "temperature": _NUMBER,
    "top_p": _NUMBER,
    "top_k": _WHOLE,
    "max_tokens": _WHOLE,
    "stop_sequences": _TEXTS,
    "unset": _TEXTS,
}
TOP_NAMES = tuple(_TOP)
INFERENCE_NAMES = tuple(name for name in _INFERENCE if name != "unset")

# The console's names, where they differ from ours by more than case and separators.
_CONSOLE_NAMES = {
    "maximumlength": "max_tokens",
    "foundationmodel": "model",
    "inferenceconfiguration": "inference",
    "additionalmodelrequestfields": "request_fields",
}


def read_settings(
    table: Mapping[str, Any], locate: Callable[[Key], Location], findings: list[Finding]
) -> Settings:
    """Check a table shaped like agent.toml and flatten it. `locate` finds a key as it was written."""
    reader = _SettingsReader(locate, findings)
    reader.top(table)
    return reader.settings


def settings_under(settings: Mapping[Key, Setting], *prefix: str) -> dict[str, Setting]:
    """The settings directly below `prefix`, by name."""
    return {key[-1]: setting for key, setting in settings.items() if key[:-1] == prefix}


def list_keys_named(dotted: str) -> list[Key]:
    """How the keys of a setting or a table of agent.toml start. Empty where there is none of that name."""
    first, *rest = dotted.split(".")
    match _spelt(first, _TOP), rest:
        case "inference", _:
            return list_keys_named(".".join(["steps", ORCHESTRATION, "inference", *rest]))
        case "steps", []:
            return [(step,) for step in STEPS]
        case "steps", [step, *below] if len(below) < 3:
            tables: list[Collection[str]] = [STEPS, _STEP, _INFERENCE if "inference" in below else below]
            key = [_spelt(name, table) for name, table in zip([step, *below], tables, strict=False)]
            return [] if None in key else [tuple(filter(None, key))]
        case "documents", [name] if known := _spelt(name, _DOCUMENTS):
            return [("documents", known)]
        case str(name), _ if not rest or (name == "variables" and len(rest) == 1):
            return [(name, *rest)]
    return []


def merge_inference(defaults: Mapping[str, Any], given: Mapping[str, Setting]) -> dict[str, Any]:
    """The author's inference settings over the defaults, each in one spelling."""
    values = {**defaults, **{name: setting.value for name, setting in given.items()}}
    return {name: _canonical(values[name]) for name in INFERENCE_NAMES if values.get(name) is not None}


def _canonical(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def _spelt(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return name
    wanted = squash(_CONSOLE_NAMES.get(squash(name), name))
    return next((candidate for candidate in known if squash(candidate) == wanted), None)


class _SettingsReader:
    def __init__(self, locate: Callable[[Key], Location], findings: list[Finding]) -> None:
        self.settings: Settings = {}
        self._locate = locate
        self._findings = findings

    def top(self, table: Mapping[str, Any]) -> None:
        for name, value, path in self._entries(table, _TOP, ()):
            if name == "variables":
                for variable, content in value.items():
                    self._put(("variables", str(variable)), content, (*path, variable))
            elif name == "inference":
                self._inference(ORCHESTRATION, value, path)
            elif name == "documents":
                self._put((name,), True, path)
                for key, content, key_path in self._entries(value, _DOCUMENTS, path):
                    self._put((name, key), content, key_path)
            elif name == "steps":
                for step, content, step_path in self._entries(value, dict.fromkeys(STEPS, _TABLE), path):
                    self._step(step, content, step_path)
            else:
                self._put((name,), value.strip() if name.endswith("model") else value, path)

    def _step(self, step: str, table: Mapping[str, Any], table_path: Key) -> None:
        for name, value, path in self._entries(table, _STEP, table_path):
            if name == "inference":
                self._inference(step, value, path)
            elif name == "request_fields":
                for field, content in json.loads(json.dumps(dict(value))).items():
                    self._put((step, name, field), content, (*path, field))
            else:
                self._put((step, name), value, path)

    def _inference(self, step: str, table: Mapping[str, Any], table_path: Key) -> None:
        for name, value, path in self._entries(table, _INFERENCE, table_path):
            if name != "unset":
                self._put((step, "inference", name), value, path)
                continue
            for written in dict.fromkeys(value):
                if removed := _spelt(written, INFERENCE_NAMES):
                    self._put((step, "inference", removed), None, path)
                else:
                    message = f"unset names {written!r}, which is not an inference setting."
                    fix = suggestion(written, INFERENCE_NAMES)
                    self._findings.append(UNKNOWN_SETTING.at(self._locate(path), message, fix))

    def _entries(
        self, table: Mapping[str, Any], types: Mapping[str, _Type], table_path: Key
    ) -> Iterable[tuple[str, Any, Key]]:
        for written, value in table.items():
            path = (*table_path, str(written))
            name = _spelt(str(written), types)
            if name is None:
                message = f"{'.'.join(path)} is not a known setting."
                self._findings.append(
                    UNKNOWN_SETTING.at(self._locate(path), message, _home_of(path[-1], types))
                )
            elif value is not None and not types[name][0](value):
                message = f"{'.'.join(path)} is {value!r:.80}, which is the wrong type."
                self._findings.append(
                    INVALID_SETTING.at(self._locate(path), message, f"Give {types[name][1]}.")
                )
            elif value is not None:
                yield name, value, path

    def _put(self, key: Key, value: object, path: Key) -> None:
        if key in self.settings:
            message = f"{key[-1]} is given twice, or is both set and unset."
            self._findings.append(INVALID_SETTING.at(self._locate(path), message, "Keep one of the two."))
        self.settings[key] = Setting(value, self._locate(path))


def _home_of(name: str, siblings: Iterable[str]) -> str:
    homes = (
        (_TOP, "Move it to the top of the file, above the first [table]."),
        (_INFERENCE, "Move it under [inference], or under [steps.STEP.inference]."),
        (_STEP, "Move it under [steps.STEP]."),
        (_DOCUMENTS, "Move it under [documents]."),
        (STEPS, f"Write it as [steps.{name}]."),
    )
    if not nearest(name, siblings):
        if squash(name) == "instruction":
            return "Put the instruction in instruction.md."
        for names, fix in homes:
            if _spelt(name, names):
                return fix
    console_name = nearest(name, _CONSOLE_NAMES)
    return suggestion(_CONSOLE_NAMES[console_name] if console_name else name, siblings)
