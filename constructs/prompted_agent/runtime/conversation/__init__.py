"""One question's course, with no I/O, and the driver that does the I/O for it."""

from prompted_agent.runtime.conversation._driver import converse, wait_for_answer
from prompted_agent.runtime.conversation._endings import ANSWERED, CUT_REPLY, OWN_ENDINGS, WHOLE
from prompted_agent.runtime.conversation._exchange import (
    HAS_BEGUN,
    Backend,
    Batches,
    Call,
    Exchange,
    Request,
    Result,
    make_session_key,
    valid_id,
    write_history,
)
from prompted_agent.runtime.conversation._loop import AsyncConfirm, Caller, Confirm, Conversation
from prompted_agent.runtime.conversation._output import WantedOutput
from prompted_agent.runtime.conversation._pending import Pending, read_pending
from prompted_agent.runtime.conversation._thinking import ThinkingFilter
from prompted_agent.runtime.conversation._transcript import Transcript, prompt_step, total_usage

__all__ = [
    "ANSWERED", "CUT_REPLY", "HAS_BEGUN", "OWN_ENDINGS", "WHOLE", "AsyncConfirm", "Backend", "Batches",
    "Call", "Caller", "Confirm", "Conversation", "Exchange", "Pending", "Request", "Result", "ThinkingFilter",
    "Transcript", "WantedOutput", "converse", "make_session_key", "prompt_step", "read_pending",
    "total_usage", "valid_id", "wait_for_answer", "write_history",
]  # fmt: skip
