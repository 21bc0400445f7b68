"""The verdicts of a run, as text, JSON, JUnit and Markdown. Internal."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from prompted_agent._terminal import printable
from prompted_agent.runtime.cases import PlainCase, Verdict, describe_verdict

_WORDS = {"passed": "passed", "failed": "failed", "error": "no verdict"}
# GitHub refuses a comment of more than 65,536 characters.
_MAX_MARKDOWN = 60_000


class Row(NamedTuple):
    case: PlainCase
    verdict: Verdict
    before: Verdict | None = None  # on what the run is compared against

    @property
    def change(self) -> str:
        changes = {("passed", "failed"): "broke", ("failed", "passed"): "mended"}
        return changes.get((self.before.status, self.verdict.status), "") if self.before else ""

    @property
    def message(self) -> str:
        return "\n".join(filter(None, [self.verdict.message, *self.verdict.notes]))


def as_text(rows: Sequence[Row]) -> str:
    blocks = _list_details(rows)
    if any(row.before for row in rows):
        table = [
            ("before", "now", "", "tokens", "case"),
            *((*_list_cells(row), row.case.name) for row in rows),
        ]
        widths = [max(len(line[column]) for line in table) for column in range(4)]
        blocks.append("\n".join("  ".join([*map(str.ljust, line, widths), line[4]]) for line in table))
    return printable("\n\n".join([*blocks, "\n".join([*_describe_runs(rows), _summarize(rows)])]))


def as_json(rows: Sequence[Row]) -> str:
    cases = [
        {
            "name": row.case.name,
            "file": row.case.file,
            "line": row.case.line,
            **_describe(row.verdict, row.message),
        }
        | ({"against": _describe(row.before, row.before.message)} if row.before else {})
        for row in rows
    ]
    return json.dumps({"cases": cases}, indent=2)


def _describe(verdict: Verdict, message: str) -> dict[str, Any]:
    return {
        "status": verdict.status,
        "message": message,
        "tokens": verdict.tokens,
        "target": verdict.target,
        "not_run": verdict.not_run,
    }


def as_junit(rows: Sequence[Row]) -> str:
    counts = Counter(row.verdict.status for row in rows)
    totals = {"tests": str(len(rows)), "failures": str(counts["failed"]), "errors": str(counts["error"])}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="prompted-agent")
    properties = ElementTree.SubElement(suite, "properties")
    for line in _describe_runs(rows):
        name, _, value = line.partition(": ")
        ElementTree.SubElement(properties, "property", name=name, value=_for_xml(value))
    for case, verdict, _ in rows:
        file, name = _for_xml(case.file), _for_xml(case.name)
        element = ElementTree.SubElement(
            suite, "testcase", name=name, classname=file, file=file, line=str(case.line)
        )
        if verdict.status != "passed":
            kind, first = (
                "failure" if verdict.status == "failed" else "error",
                verdict.message.partition("\n")[0],
            )
            ElementTree.SubElement(element, kind, message=_for_xml(first)).text = _for_xml(
                describe_verdict(case, verdict)
            )
        elif verdict.notes:
            ElementTree.SubElement(element, "system-out").text = _for_xml("\n".join(verdict.notes))
    ElementTree.indent(root)
    written: bytes = ElementTree.tostring(root, "us-ascii")
    return written.decode()


def _for_xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(text))


def as_markdown(rows: Sequence[Row]) -> str:
    """A user's or a model's text is inside code, where neither HTML nor a mention means anything."""
    table = []
    if any(row.before for row in rows):
        table = ["| Before | Now | Change | Tokens | Case |", "|---|---|---|---|---|"]
        for row in sorted(rows, key=lambda row: row.change != "broke")[:100]:
            name = printable(row.case.name)[:100].replace("\\", "/").replace("|", "\\|")
            ticks = "`" + max(re.findall("`+", name), default="")
            table.append(f"| {' | '.join(_list_cells(row))} | {ticks} {name} {ticks} |")
    blocks = [f"**{_summarize(rows)}**", "\n".join(table)]
    for details in map(printable, ["\n".join(_describe_runs(rows)), *_list_details(rows)]):
        if sum(map(len, blocks)) + len(details) > _MAX_MARKDOWN:
            blocks.append("**Cut short.** `prompted-agent test` shows the rest.")
            break
        fence = "```" + max(re.findall("`+", details), default="")
        blocks.append(f"{fence}text\n{details}\n{fence}")
    return "\n\n".join(filter(None, blocks))


def _list_details(rows: Sequence[Row]) -> list[str]:
    details = [describe_verdict(case, now) for case, now, _ in rows if now.status != "passed" or now.notes]
    return details + [
        f"Before: {describe_verdict(case, before)}"
        for case, _, before in rows
        if before and before.status == "error"
    ]


def _describe_runs(rows: Sequence[Row]) -> list[str]:
    """Each folder's target, and what its run left out."""
    lines = [
        line
        for row in rows
        for line in (f"target: {row.verdict.target}", *(f"not run: {each}" for each in row.verdict.not_run))
    ]
    return list(dict.fromkeys(lines))


def _list_cells(row: Row) -> tuple[str, str, str, str]:
    before = row.before or row.verdict
    return (
        _WORDS[before.status],
        _WORDS[row.verdict.status],
        row.change,
        f"{before.tokens:,} -> {row.verdict.tokens:,}",
    )


def _summarize(rows: Sequence[Row]) -> str:
    counts, changes = Counter(row.verdict.status for row in rows), Counter(row.change for row in rows)
    tokens = f"{sum(row.verdict.tokens for row in rows):,} tokens"
    summary = f"{counts['passed']} passed, {counts['failed']} failed, {counts['error']} with no verdict."
    if earlier := [row.before.tokens for row in rows if row.before]:
        return (
            f"{summary} {changes['broke']} broke, {changes['mended']} mended. {tokens}, against "
            f"{sum(earlier):,}."
        )
    return f"{summary} {tokens}."


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit, "markdown": as_markdown}
