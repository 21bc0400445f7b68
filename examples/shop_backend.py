"""A shop's support chat: it streams, lets a refund wait for a person, and gives a typed answer.

    PROMPTED_AGENT_ARN=... uvicorn examples.shop_backend:app

The header X-Customer stands for your own sign-in. Deploy `refund` in `ClientTools`.
"""

import json
import uuid
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated, Literal

from fastapi import Body, FastAPI, Header, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from prompted_agent.runtime import (
    AgentError,
    AsyncAgentClient,
    ConfirmationRequired,
    ToolContext,
    TraceStep,
    needs_approval,
)

Customer = Annotated[str, Header(alias="X-Customer")]
Text = Annotated[str, Body(embed=True, min_length=1, max_length=4000)]
# In production these are tables, so that any worker can go on with a conversation.
WAITING: dict[tuple[str, str], tuple[str, str]] = {}  # by customer and key: a session and its pending
REFUNDS: dict[str | None, str] = {}


@needs_approval
async def refund(order_id: int, context: ToolContext) -> str:
    """Refund one of the customer's orders.

    Args:
        order_id: The order's number.
    """
    return REFUNDS.setdefault(
        context.call_id, f"Order {order_id} of {context.context['customer']} is refunded."
    )


class Ticket(BaseModel):
    topic: Literal["delivery", "refund", "other"]
    summary: str


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncAgentClient.from_env(tools=[refund]) as app.state.client:
        yield


app = FastAPI(lifespan=lifespan)


def send(events, customer: str) -> StreamingResponse:
    async def write_lines() -> AsyncIterator[str]:
        try:
            async with aclosing(events):
                async for event in events:
                    if not isinstance(event, TraceStep):  # this shop shows no progress
                        yield f"data: {event.to_browser_json()}\n\n"
        except ConfirmationRequired as waiting:
            WAITING[customer, key := uuid.uuid4().hex] = waiting.session, waiting.pending
            calls = [{"name": call.name, "arguments": call.arguments} for call in waiting.calls]
            yield f"data: {json.dumps({'type': 'approval', 'key': key, 'calls': calls})}\n\n"
        except AgentError as error:
            yield f"data: {json.dumps({'type': 'error', 'kind': type(error).__name__})}\n\n"

    return StreamingResponse(write_lines(), media_type="text/event-stream")


@app.post("/chats/{chat}")
async def say(chat: str, text: Text, customer: Customer) -> StreamingResponse:
    # A name that is no UUID belongs to its memory_id, so nobody can join another's chat.
    session = f"chat-{chat}"
    # A new question closes the chat's waiting call, which no other worker would know.
    for (owner, key), (waits_in, _) in list(WAITING.items()):
        if (owner, waits_in) == (customer, session):
            del WAITING[owner, key]
    return send(
        app.state.client.stream(text, session=session, memory_id=customer, context={"customer": customer}),
        customer,
    )


@app.post("/approvals/{key}")
async def decide(
    key: str, approve: Annotated[bool, Body(embed=True)], customer: Customer
) -> StreamingResponse:
    _, pending = WAITING.pop((customer, key), ("", ""))
    if not pending:
        raise HTTPException(404, "Nothing waits under this key.")
    return send(app.state.client.stream_resume(pending, approve=approve), customer)


@app.post("/tickets")
async def file_ticket(text: Text, customer: Customer) -> Ticket:
    answer = await app.state.client.ask(text, output=Ticket, context={"customer": customer})
    return answer.output


@app.get("/health")
async def report_health() -> str:
    return "ok"
