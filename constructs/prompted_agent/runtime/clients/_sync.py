"""Puts questions to a deployed agent, on either service."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, Self

from prompted_agent.runtime._values import Answer, Event, Output
from prompted_agent.runtime.clients._base import Client
from prompted_agent.runtime.clients._files import FileSource, FileUse
from prompted_agent.runtime.conversation import Caller, Confirm, converse, wait_for_answer


class AgentClient(Client):
    """A client for an agent alias, a harness or a harness endpoint. Threads may share one."""

    def ask(
        self,
        question: str,
        *,
        context: Any = None,
        session: str | None = None,
        memory_id: str | None = None,
        session_attributes: Mapping[str, str] | None = None,
        prompt_session_attributes: Mapping[str, str] | None = None,
        output: type[Output] | None = None,
        files: Sequence[FileSource] | None = None,
        files_for: FileUse = "chat",
        knowledge_base_filter: Mapping[str, Mapping[str, Any]] | None = None,
        history: Iterable[tuple[str, str]] | None = None,
    ) -> Answer[Output]:
        """Ask, and wait for the whole answer.

        Args:
            question: What the user said.
            context: A mapping or an object. It selects variants, goes to `dynamic_prompt` and to tools,
                and is not sent.
            session: Any name for the conversation, of which each `memory_id` has its own unless it is a
                UUID. Without it a new one starts.
            memory_id: Any name for the user whose memory the agent should use.
            session_attributes: Values that tools can read for the rest of the session. Bedrock Agents only.
            prompt_session_attributes: Values that the model and tools see for this turn. Likewise.
            output: A dataclass, a TypedDict or a pydantic model, of which `answer.output` is then one.
            files: Paths, s3:// addresses or `File`s. Bedrock Agents only.
            files_for: Whether the model reads the files, or the code interpreter gets them.
            knowledge_base_filter: A metadata filter for each knowledge base's id. Bedrock Agents only.
            history: For a new session: a question and its answer for each earlier turn. They are not asked.
        """
        request = self._read_question(
            question, context, session, memory_id, session_attributes, prompt_session_attributes,
            output, files, files_for, knowledge_base_filter, history, streaming=False,
        )  # fmt: skip
        return wait_for_answer(converse(self._caller, request))

    def stream(
        self,
        question: str,
        *,
        context: Any = None,
        session: str | None = None,
        memory_id: str | None = None,
        session_attributes: Mapping[str, str] | None = None,
        prompt_session_attributes: Mapping[str, str] | None = None,
        output: type[Any] | None = None,
        files: Sequence[FileSource] | None = None,
        files_for: FileUse = "chat",
        knowledge_base_filter: Mapping[str, Mapping[str, Any]] | None = None,
        history: Iterable[tuple[str, str]] | None = None,
    ) -> Generator[Event, None, None]:
        """Like `ask`, but yields events as they arrive. The last is `Finished`, which has the answer."""
        request = self._read_question(
            question, context, session, memory_id, session_attributes, prompt_session_attributes,
            output, files, files_for, knowledge_base_filter, history, streaming=True,
        )  # fmt: skip
        return converse(self._caller, request)

    def resume(
        self,
        pending: str,
        *,
        approve: bool | Confirm = False,
        context: Any = None,
        output: type[Output] | None = None,
    ) -> Answer[Output]:
        """Go on from an error's `pending`, and get the answer.

        `approve` decides on the calls of a `ConfirmationRequired`, all alike or one by one. They are refused
        without it. One client runs each call once, however often it is resumed. `pending` holds no class,
        so pass `output` again, and `context` unless it was a dict of JSON values.
        """
        resumed = self._read_resumption(pending, approve, context, output, streaming=False)
        return wait_for_answer(converse(self._caller, *resumed))

    def stream_resume(
        self,
        pending: str,
        *,
        approve: bool | Confirm = False,
        context: Any = None,
        output: type[Any] | None = None,
    ) -> Generator[Event, None, None]:
        """Like `resume`, but yields events as they arrive."""
        resumed = self._read_resumption(pending, approve, context, output, streaming=True)
        return converse(self._caller, *resumed)

    def end_session(self, session: str, *, memory_id: str | None = None) -> None:
        """End a session now, so that Bedrock Agents writes it to memory. A harness needs no such call."""
        with self._end_session(session, memory_id) as parameters:
            if parameters:
                with self._caller.backend.open_stream(parameters) as stream:
                    deque(stream, maxlen=0)

    def close(self) -> None:
        """Drop the connections. A question that waits on one raises `AgentConnectionError`."""
        self._caller.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def open_client(caller: Caller, like: AgentClient | None = None) -> AgentClient:
    """For the library's own packages, which hold their callers. It is a copy of `like`, if given."""
    client = copy.copy(like) if like else AgentClient.__new__(AgentClient)
    client.arn, client._caller = caller.backend.arn, caller
    return client
