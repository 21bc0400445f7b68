"""Makes a case of the traces of turns that were taken. Internal."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from prompted_agent.files import as_plain, drop_empty
from prompted_agent.runtime import Answer, Trace
from prompted_agent.runtime.cases import MadeCall, ToolNames, read_calls, read_key
from prompted_agent.runtime.conversation import ANSWERED

# Tools that a service runs by itself, also in a local run.
_SERVICES_OWN = ("Retrieve", "skills", "shell", "file_operations", "code interpreter")


class Draft:
    def __init__(self, functions: Collection[str] | None, of_client: Collection[str] = ()) -> None:
        """`functions` are the agent's Python tools, where it has others too. `of_client` are known to be."""
        self._functions, self._of_client = functions, set(of_client)
        self.scripted: set[str] = set()
        self.notes: list[str] = []  # what the case cannot hold

    def of_chat(
        self, name: str, context: dict[str, str], answers: Sequence[Answer], *, is_local: bool
    ) -> dict[str, Any]:
        """It expects what happened."""
        turns = [self._ask(answer.trace) for answer in answers]
        made = [
            [each for each in read_calls(answer.trace, (), ToolNames(), None) if not each.collaborator]
            for answer in answers
        ]
        for turn, calls, answer in zip(turns, made, answers, strict=True):
            if any(made):
                turn["calls"] = list(map(_expect_call, calls))
            turn |= drop_empty(
                sources=list(dict.fromkeys(read_key(each.location) for each in answer.sources))
            )
            if not any(made) or answer.stop_reason not in ANSWERED:
                turn["stop_reason"] = answer.stop_reason
        # A local run does not know which of its functions will be a Lambda function's.
        only = None if is_local else self._choose_place()
        return dict(as_plain(drop_empty(name=name, only=only, context=context, turns=turns)))

    def of_complaint(self, name: str, trace: Trace, sentence: str) -> dict[str, Any]:
        """It expects what should have happened."""
        turn = self._ask(trace)
        history = [{"ask": question, "answer": answer} for question, answer in trace.history]
        start = drop_empty(
            name=name, only=self._choose_place(), context=dict(trace.variants), history=history
        )
        return dict(as_plain({**start, **turn, "judge": sentence}))

    def _ask(self, trace: Trace) -> dict[str, Any]:
        self._of_client.update(trace.client_tools)
        if len(set(trace.approvals)) > 1:
            self.notes.append(
                "A turn has one approve, so the case refuses every call of the turn that had both."
            )
        approve = all(trace.approvals) if trace.approvals else None
        return drop_empty(ask=trace.question, results=self._read_results(trace), approve=approve)

    def _read_results(self, trace: Trace) -> dict[str, str]:
        """A failure counts where the tool gave nothing else, since it is what the model was told."""
        given: dict[str, dict[str, bool]] = {}
        for step in trace:
            if (
                step.kind == "tool_result"
                and not (step.collaborator or step.details.get("refused"))
                and self._is_function(step.name)
            ):
                given.setdefault(ToolNames().own(step.name), {})[step.content] = bool(step.details)
        results = {}
        for tool, outcomes in given.items():
            texts = [text for text, has_failed in outcomes.items() if not has_failed] or list(outcomes)
            if len(texts) == 1:
                results[tool] = texts[0]
            else:
                self.notes.append(f"{tool} gave several results in one turn, so the case runs the real one.")
        self.scripted.update(results)
        return results

    def _is_function(self, name: str) -> bool:
        if not name or name.startswith(("knowledge base ", "collaborator ")) or name.endswith("___ask"):
            return False
        own = ToolNames().own(name)
        return own not in _SERVICES_OWN if self._functions is None else own in self._functions

    def _choose_place(self) -> str | None:
        """A deployed agent would run the real Lambda function, whatever the case scripts."""
        return "local" if self.scripted - self._of_client else None


def _expect_call(call: MadeCall) -> Any:
    if call.is_of("Retrieve"):
        return "Retrieve"  # a search is worded anew each time, so it is known by its sources
    return {call.name: call.arguments} if call.arguments else call.name
