"""Runs regression cases against any client. The command line, pytest and the gate all come through here."""

from prompted_agent.runtime.cases._case import NoVerdict, PlainCase, Turn, Verdict, read_cases, write_cases
from prompted_agent.runtime.cases._expectations import EXPECTATIONS, fold_text
from prompted_agent.runtime.cases._judge import Judge, judge_by_converse
from prompted_agent.runtime.cases._runner import describe_verdict, run_cases
from prompted_agent.runtime.cases._seen import MadeCall, read_calls, show
from prompted_agent.runtime.cases._subject import Service, Subject
from prompted_agent.runtime.cases._tool_names import ToolNames, is_operation

__all__ = [
    "EXPECTATIONS", "Judge", "MadeCall", "NoVerdict", "PlainCase", "Service", "Subject", "ToolNames", "Turn",
    "Verdict", "describe_verdict", "fold_text", "is_operation", "judge_by_converse", "read_calls",
    "read_cases", "run_cases", "show", "write_cases",
]  # fmt: skip
