"""Writes rules.md from the rules themselves. A test fails when the page is out of date."""

import pkgutil
from importlib import import_module
from pathlib import Path

import prompted_agent
from prompted_agent.findings import RULES
from prompted_agent.targets import TARGETS, find_target

INTRODUCTION = """\
# Rules

<!-- Written by generate_rules.py. Edit the rule, not this page. -->

An **error** is something that AWS refuses, or that cannot be what the author meant. A **warning** is legal
but probably unintended, or rests on weaker evidence. A value that is a CDK token is not judged. Accept a
warning with `ignore = ["id"]` in agent.toml, or [acknowledge it](constructs.md#errors-and-warnings) in code.
`ignore` also lifts the errors marked *liftable*, which rest on a guess or on the dated table of models.

| Rule | Severity | Reason | Source |
|---|---|---|---|
"""


def page() -> str:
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
    return INTRODUCTION + "".join(rows)


if __name__ == "__main__":
    Path(__file__).with_name("rules.md").write_text(page(), encoding="utf-8", newline="\n")
