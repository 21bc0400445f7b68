"""Writes rules.md and reference.md from the code. A test fails when either is out of date."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import prompted_agent
from prompted_agent.findings import RULES
from prompted_agent.targets import TARGETS, find_target

ABOUT_RULES = """\
# Rules

<!-- Written by generate.py. Edit the rule, not this page. -->

An **error** is something that AWS refuses, or that cannot be what the author meant. A **warning** is legal
but probably unintended, or rests on weaker evidence. A value that is a CDK token is not judged. Accept a
warning with `ignore = ["id"]` in agent.toml, or [acknowledge it](constructs.md#errors-and-warnings) in code.
`ignore` also lifts the errors marked *liftable*, which rest on a guess or on the dated table of models.

| Rule | Severity | Reason | Source |
|---|---|---|---|
"""
ABOUT_NAMES = """\
# Public names

<!-- Written by generate.py. Edit the docstring, not this page. -->

These keep working in every later release, and all else is private. Your editor shows their types.
"""
GIVEN = ("AgentAlias", "Case", "HarnessEndpoint")  # users get these, and make none
# These cannot carry a docstring.
OTHERS = {
    "PromptSources": "A type: a path, `package:NAME/PATH`, a `Traversable`, or a list of these.",
    "Event": "A type: `TextDelta`, `TraceStep`, `Citation`, `File` or `Finished`. More may be added.",
}
MODULES = ("", ".runtime", ".local", ".cases", ".testing", ".langchain")


def write_rules() -> str:
    for module in pkgutil.iter_modules(prompted_agent.__path__):
        if module.ispkg:
            import_module(f"prompted_agent.{module.name}")
    import_module("prompted_agent.cdk.gate")
    for target in TARGETS:
        find_target(target)
    rows = []
    for id, rule in sorted(RULES.items()):
        is_link = rule.source.startswith("https://") or rule.source.endswith(".md")
        name = rule.source.rpartition("/")[2].removesuffix(".html").removesuffix(".md")
        source = f"[{'report' if name.isdigit() else name}]({rule.source})" if is_link else rule.source
        severity = f"{rule.severity}, liftable" if rule.is_guess else rule.severity
        rows.append(f'| <a id="{id}"></a>`{id}` | {severity} | {rule.reason} | {source} |\n')
    return ABOUT_RULES + "".join(rows)


def summarize(value: object) -> str:
    text = inspect.cleandoc(value.__doc__ or "").partition("\n\n")[0]
    # A dataclass without a docstring is given its signature.
    return "" if re.match(r"\w+\(.*\)$", text) else " ".join(text.split())


def spell_call(name: str, function: object) -> str:
    parameters = [
        each.replace(annotation=each.empty, default=each.default if _is_plain(each.default) else _Hidden())
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls") and not each.name.startswith("_")
    ]
    start = "async " if inspect.iscoroutinefunction(function) else ""
    return f"{start}{name}{inspect.Signature(parameters)}"


class _Hidden:
    def __repr__(self) -> str:
        return "..."


def _is_plain(value: object) -> bool:
    return value is inspect.Parameter.empty or isinstance(value, str | int | float | tuple | None)


def describe_class(name: str, kind: type, public: set[int]) -> list[str]:
    """A member of a public base is listed under that base."""
    bases = [base for base in kind.__mro__[1:] if id(base) in public]
    own = [
        base
        for base in kind.__mro__
        if base.__module__.startswith("prompted_agent") and not any(issubclass(each, base) for each in bases)
    ]
    is_made = any("__init__" in vars(base) for base in own) and name not in GIVEN
    lines = [f"`{spell_call(name, kind.__init__)}`", ""] if is_made else []
    lines += [summarize(kind) + "".join(f" Its base is `{base.__name__}`." for base in bases[:1]), ""]
    members = {member: value for base in reversed(own) for member, value in vars(base).items()}
    fields = [field for base in reversed(own) for field in inspect.get_annotations(base) if field[0] != "_"]
    plain = [] if is_made else list(dict.fromkeys(fields))
    for member, value in sorted(members.items()):
        if member.startswith("_") or member in fields:
            continue
        is_method = inspect.isroutine(getattr(kind, member)) and callable(getattr(kind, member))
        shown = spell_call(member, getattr(kind, member)) if is_method else member
        if not isinstance(value, str | int) and (summary := summarize(value)):
            lines.append(f"- `{shown}`: {summary}")
        else:
            plain.append(shown)
    return lines + (["- " + ", ".join(f"`{each}`" for each in plain)] if plain else [])


def write_reference() -> str:
    modules = [import_module(f"prompted_agent{suffix}") for suffix in MODULES]
    public = {id(getattr(module, name)) for module in modules for name in module.__all__}
    lines = [ABOUT_NAMES]
    for module in modules:
        lines += ["", f"## {module.__name__}"]
        for name in sorted(module.__all__):
            value = getattr(module, name)
            lines += ["", f"### {name}", ""]
            if inspect.isclass(value):
                lines += describe_class(name, value, public)
            elif inspect.isfunction(value):
                lines += [f"`{spell_call(name, value)}`", "", summarize(value)]
            else:
                lines.append(OTHERS[name])
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + "\n"


PAGES = {"rules.md": write_rules, "reference.md": write_reference}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8", newline="\n")
