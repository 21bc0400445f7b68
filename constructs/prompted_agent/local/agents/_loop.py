"""Bedrock Agents' loop: it takes the request of InvokeAgent, and yields that operation's events."""

from __future__ import annotations

import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prompted_agent.local.agents import _events, _wording
from prompted_agent.local.agents._actions import ASK_USER, Action, as_parameters, redact
from prompted_agent.local.agents._deployment import Deployment
from prompted_agent.local.agents._events import Event
from prompted_agent.local.agents._reading import (
    ModelCall,
    is_usable,
    read_answer,
    read_category,
    read_final_response,
    read_orchestration,
)
from prompted_agent.local.agents._rounds import (
    Round,
    Turn,
    replay_rounds,
    replay_turn,
    write_rounds,
    write_turns,
)
from prompted_agent.local.agents._searching import (
    QUERY,
    read_citations,
    write_as_result,
    write_for_generation,
    write_generated,
)
from prompted_agent.local.documents import Passage
from prompted_agent.local.model import Budget, Message, Model, OutOfBudget, Reply, join_text
from prompted_agent.local.service import NOT_AWAITED, RESUME_ONCE
from prompted_agent.local.sessions import Sessions
from prompted_agent.prompts import KNOWLEDGE_BASE, ORCHESTRATION, POST_PROCESSING, PRE_PROCESSING
from prompted_agent.runtime import ConfigurationError, ServiceError
from prompted_agent.runtime.conversation import HAS_BEGUN

_MOST_CALLS = 5  # in one return of control
_PREFETCH_ID = "toolu_bdrk_01KBprefetchWithoutLLM00"  # of the search that the service makes by itself


@dataclass
class Session:
    attributes: dict[str, str] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    retrieved: dict[str, Passage] = field(default_factory=dict)  # by the id that the model cites
    waiting: _Question | None = None
    has_answered: bool = False

    def take_history(self, messages: Sequence[Message]) -> None:
        if self.has_answered:
            raise ConfigurationError(HAS_BEGUN)
        said = [join_text(message["content"]) for message in messages]
        self.turns = [
            Turn(question, answer=answer) for question, answer in zip(said[::2], said[1::2], strict=True)
        ]


class AgentsLoop:
    def __init__(self, model: Model) -> None:
        self._model, self.sessions = model, Sessions(Session)

    def invoke(self, agent: Deployment, request: Mapping[str, Any]) -> Generator[Event, None, None]:
        if request.get("endSession"):
            self.sessions.end(request["sessionId"])
            return
        session, state = self.sessions.open(request["sessionId"]), request.get("sessionState", {})
        if "invocationId" not in state:
            if history := state.get("conversationHistory", {}).get("messages"):
                session.take_history(history)
            session.waiting = _Question(agent, self._model, session, request)
        elif session.waiting and session.waiting.invocation == state["invocationId"]:
            session.waiting.take_results(state["returnControlInvocationResults"])
        else:
            raise ConfigurationError(NOT_AWAITED if agent.plan.setup.is_served else RESUME_ONCE)
        question = session.waiting
        session.attributes |= state.get("sessionAttributes", {})
        question.attributes = state.get("promptSessionAttributes", question.attributes)
        # After an error the question goes on waiting, so that its results can be sent again.
        if (yield from question.advance()):
            session.waiting = None


class _Question:
    """One question, through all of its returns of control."""

    def __init__(self, agent: Deployment, model: Model, session: Session, request: Mapping[str, Any]) -> None:
        self._agent, self._earlier, self._turn = agent, session.turns, Turn(request["inputText"])
        self._session, self._session_id = session, request["sessionId"]
        self._retrieved, self._final_reply = session.retrieved, ""
        self._budget = Budget(model, agent.limits)
        self._id, self._number = str(uuid.uuid4()), -1
        self._handed_over: list[tuple[Action, Round]] = []
        self.invocation = ""
        self.attributes: Mapping[str, str] = {}  # the prompt's

    def take_results(self, results: Sequence[Mapping[str, Any]]) -> None:
        """A result names only its function, so those of one function go to its calls in order."""
        given = sorted(
            (each["functionResult"] for each in results), key=lambda each: each.get("function", "")
        )
        calls = sorted(self._handed_over, key=lambda each: each[0].function)
        if [(each["actionGroup"], each.get("function")) for each in given] != [
            (action.group, action.function) for action, _ in calls
        ]:
            raise ConfigurationError(NOT_AWAITED)
        for (action, round), result in zip(calls, given, strict=True):
            if action.needs_confirmation and "confirmationState" not in result:
                raise ConfigurationError(f"The result of {action.function} needs a confirmationState.")
            if result.get("confirmationState") == "DENY":
                round.result = _wording.REFUSED
            elif action.handler:
                round.is_confirmed = True
            else:
                _take_result(round, result)

    def advance(self) -> Generator[Event, None, bool]:
        """Go on up to the answer, or to calls that the caller has to run. Returns whether it is over."""
        try:
            if not self.invocation and not (yield from self._pre_process()):
                yield _events.chunk(_wording.REJECTED)
                return True
            is_answered = self._agent.searches_first and (yield from self._search_first())
            while not (is_answered or (due := (yield from self._run_own_tools()))):
                is_answered = yield from self._orchestrate()
            if is_answered:
                yield from self._deliver()
                return True
        except OutOfBudget as error:
            yield _events.trace_failure(self._trace_id, error.stop_reason, str(error))
            return True
        yield from self._hand_over(due[:_MOST_CALLS])
        return False

    @property
    def _trace_id(self) -> str:
        return f"{self._id}-{max(self._number, 0)}"

    def _pre_process(self) -> Generator[Event, None, bool]:
        if PRE_PROCESSING not in self._agent.steps:
            return True
        trace_id = f"{self._id}-pre-0"
        said = [Turn(turn.question, answer=turn.answer) for turn in self._earlier]
        reply = yield from self._call_model(PRE_PROCESSING, trace_id, self._replay_turns(said))
        is_valid, thought = read_category(reply.text)
        yield _events.trace_reply(PRE_PROCESSING, trace_id, reply, isValid=is_valid, rationale=thought)
        return is_valid

    def _orchestrate(self) -> Generator[Event, None, bool]:
        """One call of the model. Returns whether the turn now has its answer."""
        agent, turn = self._agent, self._turn
        self._number += 1
        prefill = agent.steps[ORCHESTRATION].template.prefill
        rounds = replay_rounds(turn.rounds, agent.is_xml, prefill)
        reply = yield from self._call_model(
            ORCHESTRATION, self._trace_id, self._replay_turns(self._earlier), rounds
        )
        yield _events.trace_reply(ORCHESTRATION, self._trace_id, reply)
        thought, calls, answer = read_orchestration(reply, prefill, is_xml=agent.is_xml)
        if thought:
            yield _events.trace(ORCHESTRATION, self._trace_id, "rationale", text=thought)
        new = [self._start_round(call) for call in calls]
        asking = [round.call.arguments["question"] for round in new if round.action is ASK_USER]
        if new and not asking:
            new[0].thought = thought
            new[0].reasoning = [block for block in reply.content if "reasoningContent" in block]
            for number, round in enumerate(new):
                yield from self._search(round, number)
            turn.rounds += new
            return False
        turn.thought = thought
        yield self._finish(reply, str(asking[0]) if asking else answer, "ASK_USER" if asking else "FINISH")
        return True

    def _finish(self, reply: Reply, answer: str, kind: str) -> Event:
        self._final_reply, self._turn.answer = reply.text, answer
        return _events.trace(
            ORCHESTRATION, self._trace_id, "observation", type=kind, finalResponse={"text": answer}
        )

    def _search_first(self) -> Generator[Event, None, bool]:
        """The question is the query. Returns whether the turn now has its answer."""
        self._number += 1
        for action in self._agent.actions:
            call = ModelCall(action.name(self._agent.is_xml), {QUERY: self._turn.question}, _PREFETCH_ID)
            if reply := (yield from self._search(round := Round(call, action), 0)):
                yield self._finish(reply, read_answer(reply.text), "FINISH")
                return True
            self._turn.rounds.append(round)
        return False

    def _search(self, round: Round, number: int) -> Generator[Event, None, Reply | None]:
        """Give a search its result. Returns the generation step's reply, if that ran."""
        if not (round.action and round.action.base):
            return None
        query = str(round.call.arguments[QUERY])
        yield _events.trace_search(self._trace_id, round.action.base.id, query)
        passages = round.action.base.search(query)
        self._retrieved |= {passage.id: passage for passage in passages}
        yield _events.trace_retrieved(self._trace_id, passages)
        if KNOWLEDGE_BASE not in self._agent.steps:
            round.result = write_as_result(passages)
            return None
        trace_id = f"{self._id}-KB-{self._number}-{number}"
        values = {"query": query, "search_results": write_for_generation(passages)}
        reply = yield from self._call_model(KNOWLEDGE_BASE, trace_id, values=values)
        yield _events.trace_reply(KNOWLEDGE_BASE, trace_id, reply)
        round.result = write_generated(reply.text)
        return reply

    def _start_round(self, call: ModelCall) -> Round:
        """A malformed call has its result at once, and only the next prompt shows it."""
        actions = {action.name(self._agent.is_xml): action for action in self._agent.actions}
        action = actions.get(call.name)
        if action is None:
            mistake = _wording.NO_SUCH_TOOL.format(names=", ".join(actions)) if actions else _wording.NO_TOOLS
        elif not isinstance(call.arguments, dict):
            mistake = _wording.NOT_AN_OBJECT
        elif action.is_the_services and not call.arguments.get(needed := next(iter(action.parameters))):
            mistake = _wording.NO_ARGUMENT.format(name=needed)
        else:
            return Round(call, action)
        return Round(call, None, result=mistake, failed=True)

    def _run_own_tools(self) -> Generator[Event, None, list[Round]]:
        """Those that stand for Lambda functions, in their turn. Returns the calls that need the caller."""
        due: list[Round] = []
        for round in (each for each in self._turn.rounds if each.result is None):
            action = round.action
            if not (action and action.handler) or (action.needs_confirmation and not round.is_confirmed):
                due.append(round)
            elif not due:
                yield _events.trace_call(ORCHESTRATION, self._trace_id, None, action, round.call)
                event = {
                    "actionGroup": action.group,
                    "function": action.function,
                    "parameters": as_parameters(action, round.call.arguments),
                    "sessionId": self._session_id,
                    "sessionAttributes": self._session.attributes,
                    "promptSessionAttributes": self.attributes,
                }
                reply = action.handler(event, None)
                self._session.attributes, self.attributes = (
                    reply["sessionAttributes"],
                    reply["promptSessionAttributes"],
                )
                _take_result(round, reply["response"]["functionResponse"])
                yield _events.trace_result(self._trace_id, round.result or "")
        return due

    def _hand_over(self, rounds: list[Round]) -> Iterator[Event]:
        self._handed_over = [(round.action, round) for round in rounds if round.action]
        self.invocation = str(uuid.uuid4())
        calls = [(action, round.call) for action, round in self._handed_over]
        for action, call in (each for each in calls if not each[0].handler):
            yield _events.trace_call(ORCHESTRATION, self._trace_id, self.invocation, action, call)
        yield _events.return_control(self.invocation, calls)

    def _deliver(self) -> Iterator[Event]:
        answer: str | None = self._turn.answer
        trace_id = f"{self._id}-post-0"
        if POST_PROCESSING in self._agent.steps:
            reply = yield from self._call_model(POST_PROCESSING, trace_id)
            answer = read_final_response(reply.text)
            yield _events.trace_reply(POST_PROCESSING, trace_id, reply, text=answer or "")
        if answer is None:
            advice = (
                "The reply has no <final_response> and </final_response>. Have the template ask for both."
            )
            yield _events.trace_failure(trace_id, "post_processing_unreadable", advice)
            return
        self._earlier.append(self._turn)
        self._session.has_answered = True
        answer = redact(answer, self._agent.actions)
        yield _events.chunk(answer, list(read_citations(self._final_reply, answer, self._retrieved)))

    def _replay_turns(self, turns: Sequence[Turn]) -> list[Message]:
        prefill = self._agent.steps[ORCHESTRATION].template.prefill
        return [message for turn in turns for message in replay_turn(turn, self._agent.is_xml, prefill)]

    def _call_model(
        self,
        name: str,
        trace_id: str,
        earlier: Sequence[Message] = (),
        rounds: Sequence[Message] = (),
        values: Mapping[str, str] | None = None,
    ) -> Generator[Event, None, Reply]:
        agent, step = self._agent, self._agent.steps[name]
        system, messages = step.template.fill(values or self._list_values(name), earlier, rounds)
        is_native = name == ORCHESTRATION and not agent.is_xml
        tools = [action.define() for action in agent.actions] if is_native else []
        request = replace(step.request, system=system, messages=messages, tools=tools)
        yield _events.trace_prompt(name, trace_id, request, step.is_overridden)
        pieces = self._budget.send(request, is_iteration=name == ORCHESTRATION)
        [reply] = (piece for piece in pieces if isinstance(piece, Reply))
        if not reply.is_whole:
            yield {_events.CUT: reply.stop_reason}
        if not is_usable(reply):
            yield _events.trace_reply(name, trace_id, reply)
            raise OutOfBudget(reply.stop_reason, f"The model's reply in {name} is not whole.")
        return reply

    def _list_values(self, step: str) -> dict[str, str]:
        """A placeholder that has none here belongs to a feature that is off, and becomes empty."""
        agent, turn = self._agent, self._turn
        values = {
            **_wording.GUIDELINES,
            **dict.fromkeys(("instruction", "model_instruction"), agent.instruction),
            **dict.fromkeys(("agent_scratchpad", "responses"), write_rounds(turn.rounds)),
            "question": turn.question,
            "conversation_history": write_turns(self._earlier),
            "latest_response": turn.answer,
            "bot_response": turn.answer if step == POST_PROCESSING else "",
        }
        for name in agent.steps[step].template.placeholders & {"tools", "functions"}:
            values[name] = "\n".join(map(Action.describe_in_xml, agent.actions))
        if ASK_USER in agent.actions:
            values["ask_user_missing_information"] = _wording.ASK_USER.format(
                name=ASK_USER.name(agent.is_xml)
            )
        if any(action.base for action in agent.actions):
            places = (
                "knowledge_base_additional_guideline",
                "respond_to_user_knowledge_base_additional_guideline",
            )
            values |= dict.fromkeys(["knowledge_base_guideline"] if agent.is_xml else places, _wording.CITE)
        if self.attributes:
            lines = "".join(f"{key} : {value}\n" for key, value in self.attributes.items())
            values["prompt_session_attributes"] = _wording.ATTRIBUTES.format(lines=lines)
        return values


def _take_result(round: Round, result: Mapping[str, Any]) -> None:
    text = result.get("responseBody", {}).get("TEXT", {}).get("body", "")
    if result.get("responseState") == "FAILURE":
        raise ServiceError(f"{round.call.name} has failed: {text:.300}")
    round.result, round.failed = text, "responseState" in result
