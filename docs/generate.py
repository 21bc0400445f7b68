"""Writes the rules, options and public names in look-up/ from the code. A test fails when one is stale."""

import argparse
import inspect
import pkgutil
import re
from functools import partial
from importlib import import_module
from pathlib import Path

import prompted_agent
from prompted_agent.cli import _COMMANDS
from prompted_agent.findings import RULES, Rule
from prompted_agent.targets import TARGETS, find_target

ABOUT_RULES = """\
# Rules

<!-- Written by generate.py. Edit the rule, not this page. -->

An **error** is something that AWS refuses, or that cannot be what the author meant. A **warning** is legal
but probably unintended, or rests on weaker evidence. A value that is a CDK token is not judged. Accept a
warning with `ignore = ["id"]` in agent.toml, or
[acknowledge it](../deploy/constructs.md#errors-and-warnings) in code.

A **liftable** error is one that `ignore` accepts too, and its message says so. Either going on would lose
data, leak something or leave out what you wrote, and only you can say that you mean it. Or the error rests on
a guess, or on the dated table of models. `ignore` never accepts the loss of something that is locked.
"""
# A rule is listed under the first subject whose pattern matches the start of its id.
SUBJECTS = {
    "Files": "file-|json-|toml-|yaml-|duplicate-key|nested-|lfs-|merge-|mojibake|invisible-|author-|only-a-",
    "Instructions, parts and layers": "instruction-|examples-|strategy-|parts-|extends-|locked|react-|safety",
    "Variables": "variable-|jinja|render-|token-|text-|deploy-time",
    "Templates and placeholders": "template-|placeholder-|parser-|prefill|question-|first-|step-|variants-",
    "Models and settings": "model-|setting|inference-|sampling-|stop-|cross-region|value-",
    "Tools": "tool-|openapi-",
    "Documents and skills": "document-|embedding-|knowledge-|skill-|upload-",
    "A harness": "harness-|feature-|jwt-|policy|grant-|l1-|secret-",
    "The stack": "argument-|name-|caller-|collab|connection|dependency-|guardrail-|pin-|quota|role-|stack-",
    "Cases and commands": "case-|gate|agent-|target-|trace-|not-written",
}
ABOUT_OPTIONS = """\
# Options

<!-- Written by generate.py. Edit the command's help, not this page. -->
"""
DOCS = Path(__file__).parent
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
    rows = dict.fromkeys(SUBJECTS, "| Rule | Severity | Reason | Source |\n|---|---|---|---|\n")
    for id, rule in sorted(RULES.items()):
        subject = next((name for name, pattern in SUBJECTS.items() if re.match(pattern, id)), None)
        if subject is None:
            raise SystemExit(f"Give the rule {id} a subject in docs/generate.py.")
        severity = f"{rule.severity}, liftable" if rule.is_liftable else rule.severity
        rows[subject] += f'| <a id="{id}"></a>`{id}` | {severity} | {rule.reason} | {link_source(rule)} |\n'
    return ABOUT_RULES + "".join(f"\n## {subject}\n\n{table}" for subject, table in rows.items())


def link_source(rule: Rule) -> str:
    """A source is an address, the name of a page of this manual, or plain words."""
    name = rule.source.rpartition("/")[2].removesuffix(".html").removesuffix(".md")
    if rule.source.startswith("https://"):
        return f"[{'report' if name.isdigit() else name}]({rule.source})"
    if rule.source.endswith(".md"):
        [page] = DOCS.glob(f"*/{rule.source}")
        return f"[{name}](../{page.parent.name}/{page.name})"
    return rule.source


def write_options() -> str:
    text = ABOUT_OPTIONS
    layout = partial(argparse.HelpFormatter, width=110)
    for name, summary in _COMMANDS.items():
        parser = argparse.ArgumentParser(usage=argparse.SUPPRESS, add_help=False, formatter_class=layout)
        import_module(f"prompted_agent.cli._{name}").add_arguments(parser)
        text += f"\n## {name}\n\nUse it to {summary}.\n\n```text\n{parser.format_help()}```\n"
    return text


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


PAGES = {"rules.md": write_rules, "options.md": write_options, "reference.md": write_reference}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / "look-up" / page).write_text(write(), encoding="utf-8", newline="\n")
