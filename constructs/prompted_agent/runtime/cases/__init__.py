"""Runs regression cases against any client. The command line, pytest and the gate all come through here."""

from prompted_agent.runtime.cases._attempt import Subject
from prompted_agent.runtime.cases._case import PlainCase, Turn, Verdict, read_cases, write_cases
from prompted_agent.runtime.cases._expectations import EXPECTATIONS, MadeCall, show
from prompted_agent.runtime.cases._judge import Judge, choose_judge, judge_by_converse
from prompted_agent.runtime.cases._runner import describe_verdict, run_cases

__all__ = [
    "EXPECTATIONS", "Judge", "MadeCall", "PlainCase", "Subject", "Turn", "Verdict", "choose_judge",
    "describe_verdict", "judge_by_converse", "read_cases", "run_cases", "show", "write_cases",
]  # fmt: skip
