"""Runs regression cases against any client. The command line, pytest and the gate all come through here."""

from prompted_agent.runtime.cases._case import (
    Expectation,
    NoVerdict,
    PlainCase,
    Turn,
    Verdict,
    read_cases,
    write_cases,
)
from prompted_agent.runtime.cases._expectations import EXPECTATIONS, fold_text
from prompted_agent.runtime.cases._judge import Judge, judge_by_converse, read_ruling
from prompted_agent.runtime.cases._runner import describe_verdict, run_cases
from prompted_agent.runtime.cases._seen import MadeCall, read_calls, read_key, show
from prompted_agent.runtime.cases._subject import Service, Subject
from prompted_agent.runtime.cases._tool_names import ToolNames, is_operation
from prompted_agent.runtime.cases._witness import note_model

__all__ = [
    "EXPECTATIONS", "Expectation", "Judge", "MadeCall", "NoVerdict", "PlainCase", "Service", "Subject",
    "ToolNames", "Turn", "Verdict", "describe_verdict", "fold_text", "is_operation", "judge_by_converse",
    "note_model", "read_calls", "read_cases", "read_key", "read_ruling", "run_cases", "show", "write_cases",
]  # fmt: skip
