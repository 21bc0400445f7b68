"""The verdicts of a run, as text, JSON, JUnit and Markdown. Internal."""

from __future__ import annotations

import html
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from xml.etree import ElementTree

from prompted_agent._terminal import one_line, printable
from prompted_agent.runtime.cases import PlainCase, Verdict, describe_verdict

_WORDS = {"passed": "passed", "failed": "failed", "error": "no verdict"}
# GitHub refuses a comment of more than 65,536 characters.
_MAX_MARKDOWN = 60_000
_MOST_SHOWN = 1500  # characters of one answer, in Markdown
_NOT_THERE = Verdict(status="error", line=0, message="The folder is new, so it did not run there.")


class Row(NamedTuple):
    case: PlainCase
    verdict: Verdict
    others: Sequence[Verdict | None] = ()  # on each rival, and None where that lacks the folder

    def find_change(self, rival: int) -> str:
        before, now = self.others[rival], self.verdict
        if before is None:
            return "new"
        change = {("passed", "failed"): "broke", ("failed", "passed"): "mended"}.get(
            (before.status, now.status)
        )
        # Where both sides pass some attempts and fail others, chance may have moved the verdict.
        is_flaky = all(0 < each.passes < self.case.attempts for each in (before, now))
        return "flaky" if change and is_flaky else change or ""


@dataclass(frozen=True)
class Report:
    rows: Sequence[Row]
    own: str = "now"  # the name of what is tested
    rivals: Sequence[str] = ()  # the names of what it is compared with
    shows_answers: bool = False

    def list_verdicts(self, row: Row) -> list[tuple[str, Verdict | None]]:
        return [(self.own, row.verdict), *zip(self.rivals, row.others, strict=True)]


def as_text(report: Report) -> str:
    blocks = [*_list_details(report), *(_list_answers(report) if report.shows_answers else ())]
    if report.rivals:
        table = [[*map(one_line, (report.own, *report.rivals)), "case"]]
        table += ([*_list_cells(row), row.case.name] for row in report.rows)
        widths = [max(len(line[column]) for line in table) for column in range(len(table[0]) - 1)]
        blocks.append("\n".join("  ".join([*map(str.ljust, line, widths), line[-1]]) for line in table))
    return printable("\n\n".join([*blocks, "\n".join([*_describe_runs(report), *_summarize(report)])]))


def _list_answers(report: Report) -> Iterator[str]:
    for row in report.rows:
        lines = [f"Answers: {row.case.name}"]
        for name, verdict in report.list_verdicts(row):
            for number, answer in enumerate(verdict.answers if verdict else (), 1):
                label = [one_line(name)] * bool(report.rivals) + [f"attempt {number}"] * (
                    row.case.attempts > 1
                )
                if label:
                    lines.append(f"  {', '.join(label)}")
                # The bar keeps a model's text from passing for our own lines.
                lines += (f"    | {line}".rstrip() for line in answer.strip().split("\n"))
        yield "\n".join(lines)


def as_json(report: Report) -> str:
    cases = []
    for row in report.rows:
        case, verdict = row.case, row.verdict
        entry = {"name": case.name, "file": case.file, "line": case.line, **_describe(verdict)}
        entry["message"] = "\n".join(filter(None, [verdict.message, *verdict.notes]))
        if report.rivals:
            entry["contenders"] = [
                _describe_contender(name, each or _NOT_THERE, case)
                for name, each in report.list_verdicts(row)
            ]
        cases.append(entry)
    return json.dumps({"cases": cases}, indent=2)


def _describe_contender(name: str, verdict: Verdict, case: PlainCase) -> dict[str, Any]:
    measures = {"passes": verdict.passes, "seconds": verdict.milliseconds / 1000, "attempts": case.attempts}
    return {"name": name, **_describe(verdict), **measures}


def _describe(verdict: Verdict) -> dict[str, Any]:
    names = ("status", "message", "tokens", "target", "answers", "not_run")
    return {name: getattr(verdict, name) for name in names}


def as_junit(report: Report) -> str:
    counts = Counter(row.verdict.status for row in report.rows)
    totals = {
        "tests": str(len(report.rows)),
        "failures": str(counts["failed"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="prompted-agent")
    properties = ElementTree.SubElement(suite, "properties")
    for line in _describe_runs(report):
        name, _, value = line.partition(": ")
        ElementTree.SubElement(properties, "property", name=_for_xml(name), value=_for_xml(value))
    for case, verdict, _ in report.rows:
        file, name = _for_xml(case.file), _for_xml(case.name)
        element = ElementTree.SubElement(
            suite, "testcase", name=name, classname=file, file=file, line=str(case.line)
        )
        if verdict.status == "skipped":
            ElementTree.SubElement(element, "skipped", message=_for_xml(verdict.message))
        elif verdict.status != "passed":
            kind, first = (
                "failure" if verdict.status == "failed" else "error",
                verdict.message.partition("\n")[0],
            )
            problem = ElementTree.SubElement(element, kind, message=_for_xml(first))
            problem.text = _for_xml(describe_verdict(case, verdict))
        elif verdict.notes:
            ElementTree.SubElement(element, "system-out").text = _for_xml("\n".join(verdict.notes))
    ElementTree.indent(root)
    written: bytes = ElementTree.tostring(root, "us-ascii")
    return written.decode()


def _for_xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(text))


def as_markdown(report: Report) -> str:
    """A user's or a model's text is inside code, where neither HTML nor a mention means anything."""
    first, *comparisons = _summarize(report, _as_code)
    blocks = [f"**{first}**", *comparisons]
    if report.rivals:
        table = [[*map(_as_code, (report.own, *report.rivals)), "Case"], ["---"] * (len(report.rivals) + 2)]
        broken_first = sorted(report.rows, key=lambda row: "broke" not in " ".join(_list_cells(row)))
        table += ([*_list_cells(row), _as_code(row.case.name)] for row in broken_first[:100])
        blocks.append("\n".join(f"| {' | '.join(cells)} |" for cells in table))
    fenced = map(_fence, ["\n".join(_describe_runs(report)), *_list_details(report)])
    for block in (*fenced, *(_fold_answers(report, row) for row in report.rows)):
        if sum(map(len, blocks)) + len(block) > _MAX_MARKDOWN:
            blocks.append("**Cut short.** `prompted-agent test --show-answers` shows the rest.")
            break
        blocks.append(block)
    return "\n\n".join(filter(None, blocks))


def _as_code(text: str) -> str:
    """For a cell of a table."""
    text = one_line(text)[:100].replace("\\", "/").replace("|", "\\|")
    ticks = "`" + max(re.findall("`+", text), default="")
    return f"{ticks} {text} {ticks}"


def _fence(text: str) -> str:
    fence = "```" + max(re.findall("`+", text), default="")
    return f"{fence}text\n{printable(text)}\n{fence}" if text else ""


def _fold_answers(report: Report, row: Row) -> str:
    """HTML on one line, since a table of Markdown has no line breaks, and a blank line would end the HTML."""

    def as_code(text: str) -> str:
        text = text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…"
        return f"<code>{html.escape(printable(text))}</code>".replace("\n", "&#10;")

    names, cells = [], []
    for name, verdict in report.list_verdicts(row):
        answers = dict.fromkeys(verdict.answers if verdict else ())
        names.append(f"<th>{as_code(name)}</th>")
        cells.append(f"<td>{''.join(f'<pre>{as_code(answer.strip())}</pre>' for answer in answers)}</td>")
    heading = f"<tr>{''.join(names)}</tr>" if report.rivals else ""
    table = f"<table>{heading}<tr>{''.join(cells)}</tr></table>"
    return f"<details><summary>Answers: {as_code(row.case.name)}</summary>{table}</details>"


def _list_details(report: Report) -> list[str]:
    rows = report.rows
    details = [describe_verdict(case, now) for case, now, _ in rows if now.status != "passed" or now.notes]
    return details + [
        f"On {one_line(name)}: {describe_verdict(row.case, verdict)}"
        for row in rows
        for name, verdict in report.list_verdicts(row)[1:]
        if verdict and verdict.status == "error"
    ]


def _describe_runs(report: Report) -> list[str]:
    """Each target, and what its run left out. A rival's are named only where they differ."""
    lines: dict[str, None] = {}
    for row in report.rows:
        for number, (name, verdict) in enumerate(report.list_verdicts(row)):
            facts = (
                [("target", verdict.target), *(("not run", each) for each in verdict.not_run)]
                if verdict
                else []
            )
            for label, text in facts:
                if f"{label}: {text}" not in lines:
                    lines[f"{label} of {one_line(name)}: {text}" if number else f"{label}: {text}"] = None
    return list(lines)


def _list_cells(row: Row) -> list[str]:
    def describe(verdict: Verdict) -> str:
        if verdict.status == "skipped":
            return "skipped"
        tally = f"{_WORDS[verdict.status]} {verdict.passes}/{row.case.attempts}"
        return f"{tally}, {verdict.tokens:,} tokens, {verdict.milliseconds / 1000:.1f} s"

    cells = [describe(row.verdict)]
    for rival, before in enumerate(row.others):
        change = row.find_change(rival)
        cell = describe(before) if before else ""
        cells.append(f"{cell} ({change})".lstrip() if change else cell)
    return cells


def _summarize(report: Report, write_name: Callable[[str], str] = one_line) -> list[str]:
    rows = report.rows
    counts, tokens = Counter(row.verdict.status for row in rows), sum(row.verdict.tokens for row in rows)
    summary = f"{counts['passed']} passed, {counts['failed']} failed, {counts['error']} with no verdict"
    summary += f", {counts['skipped']} skipped." if counts["skipped"] else "."
    comparisons = []
    for rival in range(len(report.rivals)):
        changes = Counter(row.find_change(rival) for row in rows)
        kinds = ["broke", "mended", *(kind for kind in ("flaky", "new") if changes[kind])]
        earlier = sum(before.tokens for row in rows if (before := row.others[rival]))
        said = ", ".join(f"{changes[kind]} {kind}" for kind in kinds)
        comparisons.append(f"{said}. {tokens:,} tokens, against {earlier:,}.")
    if len(comparisons) > 1:
        named = zip(report.rivals, comparisons, strict=True)
        return [summary, *(f"Against {write_name(name)}: {text}" for name, text in named)]
    return [f"{summary} {comparisons[0] if comparisons else f'{tokens:,} tokens.'}"]


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit, "markdown": as_markdown}
