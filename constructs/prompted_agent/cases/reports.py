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
from prompted_agent.cases.coverage import Coverage
from prompted_agent.runtime import Trace
from prompted_agent.runtime.cases import PlainCase, Verdict, describe_verdict

_WORDS = {"passed": "passed", "failed": "failed", "error": "no verdict"}
# GitHub refuses a comment of more than 65,536 characters.
_MAX_MARKDOWN = 60_000
_CUT_SHORT = "**Cut short.** `prompted-agent test --show-answers` shows the rest."
_MOST_SHOWN = 1500  # characters of one answer, in Markdown
_NOT_THERE = Verdict(status="error", line=0, message="The folder is new, so it did not run there.")


class Row(NamedTuple):
    case: PlainCase
    verdict: Verdict
    others: Sequence[Verdict | None] = ()  # on each rival, and None where that lacks the folder

    @property
    def traces(self) -> Sequence[Trace]:
        return () if self.verdict.status == "passed" else self.verdict.traces

    def find_change(self, rival: int) -> str:
        before, now = self.others[rival], self.verdict
        if before is None:
            return "new"
        if "error" in (before.status, now.status):
            return "not compared"
        change = {("passed", "failed"): "broke", ("failed", "passed"): "mended"}.get(
            (before.status, now.status)
        )
        # Where both sides pass some attempts and fail others, chance may have moved the verdict.
        return "flaky" if change and before.is_flaky and now.is_flaky else change or ""


@dataclass(frozen=True)
class Report:
    rows: Sequence[Row]
    own: str = "now"  # the name of what is tested
    rivals: Sequence[str] = ()  # the names of what it is compared with
    shows_answers: bool = False
    write_steps: Callable[[Trace], str] | None = None  # where a case that did not pass is to show them
    coverage: Coverage | None = None

    @property
    def statuses(self) -> set[str]:
        """Of the cases that ran."""
        return {row.verdict.status for row in self.rows if row.verdict.status != "skipped"}

    def describe(self, row: Row) -> str:
        steps = map(self.write_steps, row.traces) if self.write_steps else ()
        return "\n\n".join([describe_verdict(row.case, row.verdict), *steps])

    def list_verdicts(self, row: Row) -> list[tuple[str, Verdict | None]]:
        return [(self.own, row.verdict), *zip(self.rivals, row.others, strict=True)]


def as_text(report: Report) -> str:
    blocks = [*_list_details(report), *(_list_answers(report) if report.shows_answers else ())]
    if report.rivals:
        table = [[*map(one_line, (report.own, *report.rivals)), "case"]]
        table += ([*_list_cells(row), row.case.name] for row in report.rows)
        widths = [max(len(line[column]) for line in table) for column in range(len(table[0]) - 1)]
        blocks.append("\n".join("  ".join([*map(str.ljust, line, widths), line[-1]]) for line in table))
    ending = [*_describe_runs(report), *_summarize(report)]
    if report.coverage:
        blocks.append("\n".join(report.coverage.list_lines()))
        ending.append(report.coverage.summarize())
    return printable("\n\n".join([*blocks, "\n".join(ending)]))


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
        entry = {"name": case.name, "file": case.file, "line": case.line, **_describe(verdict, case)}
        entry["message"] = "\n".join(filter(None, [verdict.message, *verdict.notes]))
        if report.write_steps:
            entry["traces"] = [json.loads(trace.to_json()) for trace in row.traces]
        if report.rivals:
            entry["contenders"] = [
                _describe_contender(name, each or _NOT_THERE, case)
                for name, each in report.list_verdicts(row)
            ]
        cases.append(entry)
    covered = {"coverage": [each._asdict() for each in report.coverage.sentences]} if report.coverage else {}
    return json.dumps({"cases": cases, **covered}, indent=2)


def _describe_contender(name: str, verdict: Verdict, case: PlainCase) -> dict[str, Any]:
    return {"name": name, **_describe(verdict, case), "seconds": verdict.milliseconds / 1000}


def _describe(verdict: Verdict, case: PlainCase) -> dict[str, Any]:
    names = ("status", "message", "tokens", "target", "answers", "not_run", "passes")
    models = {"answered_by": ", ".join(verdict.answered_by), "judged_by": ", ".join(verdict.judged_by)}
    return {**{name: getattr(verdict, name) for name in names}, "attempts": case.attempts, **models}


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
    covered = [f"coverage: {report.coverage.summarize()}"] if report.coverage else []
    for line in (*_describe_runs(report), *covered):
        name, _, value = line.partition(": ")
        ElementTree.SubElement(properties, "property", name=_for_xml(name), value=_for_xml(value))
    for row in report.rows:
        case, verdict = row.case, row.verdict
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
            problem.text = _for_xml(report.describe(row))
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
    if report.coverage:
        marked = "\n".join(report.coverage.list_lines())
        blocks += [f"**{report.coverage.summarize()}**", _fence(marked[: _MAX_MARKDOWN // 2], "diff")]
        blocks += [_CUT_SHORT] if len(marked) > _MAX_MARKDOWN // 2 else []
    if report.rivals:
        table = [[*map(_as_code, (report.own, *report.rivals)), "Case"], ["---"] * (len(report.rivals) + 2)]
        broken_first = sorted(report.rows, key=lambda row: "broke" not in " ".join(_list_cells(row)))
        table += ([*_list_cells(row), _as_code(row.case.name)] for row in broken_first[:100])
        blocks.append("\n".join(f"| {' | '.join(cells)} |" for cells in table))
    fenced = map(_fence, ["\n".join(_describe_runs(report)), *_list_details(report)])
    for block in (*fenced, *(_fold_answers(report, row) for row in report.rows)):
        if sum(map(len, blocks)) + len(block) > _MAX_MARKDOWN:
            blocks.append(_CUT_SHORT)
            break
        blocks.append(block)
    return "\n\n".join(filter(None, blocks))


def _as_code(text: str) -> str:
    """For a cell of a table."""
    text = one_line(text)[:100].replace("\\", "/").replace("|", "\\|")
    ticks = "`" + max(re.findall("`+", text), default="")
    return f"{ticks} {text} {ticks}"


def _fence(text: str, language: str = "text") -> str:
    fence = "```" + max(re.findall("`+", text), default="")
    return f"{fence}{language}\n{printable(text)}\n{fence}" if text else ""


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
    """Cases that have no verdict for one reason share one block."""
    blocks: dict[object, list[str]] = {}
    for row in report.rows:
        for number, (name, verdict) in enumerate(report.list_verdicts(row)):
            if number and verdict and verdict.status == "error":
                text = f"On {one_line(name)}: {describe_verdict(row.case, verdict)}"
            elif verdict and not number and (verdict.status != "passed" or verdict.notes or verdict.is_flaky):
                text = report.describe(row)
            else:
                continue
            heading, _, rest = text.partition("\n")
            block = blocks.setdefault(rest if verdict.status == "error" else len(blocks), [rest])
            block.insert(-1, heading)
    return ["\n".join(block) for block in blocks.values()]


def _describe_runs(report: Report) -> list[str]:
    """Each target, its models and what its run left out. A rival's are named only where they differ."""
    facts: dict[tuple[int, int, str], str] = {}
    for row in report.rows:
        for number, (name, verdict) in enumerate(report.list_verdicts(row)):
            for rank, (label, of_rival, texts) in enumerate(_list_facts(verdict) if verdict else ()):
                for text in texts:
                    start = of_rival.format(one_line(name)) if number else label
                    facts[number, rank, text] = f"{start}: {one_line(text)}"
    return [
        facts[key]
        for key in sorted(facts, key=lambda key: key[:2])
        if not key[0] or (0, *key[1:]) not in facts
    ]


def _list_facts(verdict: Verdict) -> list[tuple[str, str, Sequence[str]]]:
    return [
        ("target", "target of {}", [verdict.target]),
        ("answered by", "{} answered by", verdict.answered_by),
        ("judged by", "{} judged by", verdict.judged_by),
        ("not run", "not run of {}", verdict.not_run),
    ]


def _list_cells(row: Row) -> list[str]:
    def describe(verdict: Verdict) -> str:
        if verdict.status == "skipped":
            return "skipped"
        tally = f"{_WORDS[verdict.status]} {verdict.passes}/{row.case.attempts}"
        seconds = f", {verdict.milliseconds / 1000:.1f} s" if verdict.milliseconds else ""  # none is recorded
        return f"{tally}, {verdict.tokens:,} tokens{seconds}"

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
    if flaky := sum(row.verdict.is_flaky for row in rows):
        summary += f" {flaky} flaky."
    comparisons = []
    for rival in range(len(report.rivals)):
        changes = Counter(row.find_change(rival) for row in rows)
        # "0 broke" is known only where every case has both verdicts.
        always = () if changes["not compared"] else ("broke", "mended")
        kinds = [
            kind
            for kind in ("broke", "mended", "flaky", "new", "not compared")
            if changes[kind] or kind in always
        ]
        earlier = sum(before.tokens for row in rows if (before := row.others[rival]))
        said = ", ".join(f"{changes[kind]} {kind}" for kind in kinds)
        comparisons.append(f"{said}. {tokens:,} tokens, against {earlier:,}.")
    if len(comparisons) > 1:
        named = zip(report.rivals, comparisons, strict=True)
        return [summary, *(f"Against {write_name(name)}: {text}" for name, text in named)]
    return [f"{summary} {comparisons[0] if comparisons else f'{tokens:,} tokens.'}"]


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit, "markdown": as_markdown}
