"""Each service's way of saying the same things, and of reading them from a request."""

import json
from base64 import b64encode

from runtime_support.server import Json, ServerSentEvents, event

USAGE = {"inputTokens": 10, "outputTokens": 3}


class Agents:
    arn = "arn:aws:bedrock:eu-west-1:123456789012:agent-alias/AGENT12345/ALIAS12345"

    @staticmethod
    def chunk(text, **more):
        return event(
            "chunk", bytes=b64encode(text.encode() if isinstance(text, str) else text).decode(), **more
        )

    @staticmethod
    def trace(**part):
        return event("trace", trace={"orchestrationTrace": part})

    @classmethod
    def begins(cls, *texts):
        return [cls.chunk(text) for text in texts]

    @classmethod
    def ends(cls):
        return [cls.trace(modelInvocationOutput={"metadata": {"usage": USAGE}})]

    @classmethod
    def says(cls, *texts):
        return cls.begins(*texts) + cls.ends()

    @classmethod
    def calls(cls, *calls, wanted="RESULT"):
        """A return of control for each (name, arguments)."""
        inputs = [
            {
                "functionInvocationInput": {
                    "actionGroup": "tools",
                    "actionInvocationType": wanted,
                    "function": name,
                    "parameters": [{"name": key, "value": str(value)} for key, value in arguments.items()],
                }
            }
            for name, arguments in calls
        ]
        return [*cls.ends(), event("returnControl", invocationId="invocation-1", invocationInputs=inputs)]

    @staticmethod
    def question(request):
        return request.body["inputText"]

    @staticmethod
    def session(request):
        return request.path.split("/")[-2]

    @staticmethod
    def memory_id(request):
        return request.body.get("memoryId")

    @staticmethod
    def prompt(request):
        """The prompt text that travels with the request, or None."""
        return (
            request.body.get("sessionState", {})
            .get("promptSessionAttributes", {})
            .get("request_instructions")
        )

    @staticmethod
    def results(request):
        """(text, failed) for each result."""
        results = [
            one["functionResult"] for one in request.body["sessionState"]["returnControlInvocationResults"]
        ]
        return [(one["responseBody"]["TEXT"]["body"], "responseState" in one) for one in results]


class Harness:
    arn = "arn:aws:bedrock-agentcore:eu-west-1:123456789012:harness/weather-abcde12345"

    @staticmethod
    def has_versions(*prompts, **endpoints):
        """For `server.deployed`: each version's prompt, from the first, and each endpoint's version."""

        def describe(request):
            if "/endpoints/" in request.path:
                version = str(endpoints.get(request.path.rpartition("/")[2], len(prompts)))
                return Json({"endpoint": {"status": "READY", "liveVersion": version}})
            prompt = prompts[int(request.query.get("harnessVersion", len(prompts))) - 1]
            return Json({"harness": {"systemPrompt": [{"text": prompt}]}})

        return describe

    @staticmethod
    def delta(index=0, **delta):
        return event("contentBlockDelta", contentBlockIndex=index, delta=delta)

    @classmethod
    def begins(cls, *texts):
        return [event("messageStart", role="assistant"), *(cls.delta(text=text) for text in texts)]

    @staticmethod
    def ends(reason="end_turn"):
        return [
            event("contentBlockStop", contentBlockIndex=0),
            event("messageStop", stopReason=reason),
            event("metadata", usage={**USAGE, "totalTokens": 13}, metrics={"latencyMs": 40}),
        ]

    @classmethod
    def says(cls, *texts):
        return cls.begins(*texts) + cls.ends()

    @classmethod
    def tool_use(cls, index, key, name, arguments, kind="tool_use"):
        text = json.dumps(arguments) if arguments else ""
        start = {"toolUse": {"toolUseId": key, "name": name, "type": kind}}
        return [
            event("contentBlockStart", contentBlockIndex=index, start=start),
            *(cls.delta(index, toolUse={"input": part}) for part in (text[:3], text[3:]) if part),
            event("contentBlockStop", contentBlockIndex=index),
        ]

    @classmethod
    def tool_result(cls, key, text):
        return [
            event("messageStart", role="user"),
            event("contentBlockStart", contentBlockIndex=0, start={"toolResult": {"toolUseId": key}}),
            cls.delta(toolResult=[{"text": text}]),
            event("contentBlockStop", contentBlockIndex=0),
            event("messageStop", stopReason="tool_result"),
        ]

    @classmethod
    def calls(cls, *calls):
        uses = [cls.tool_use(index, f"use-{index}", *call) for index, call in enumerate(calls, 1)]
        return [*cls.begins(), *(frame for use in uses for frame in use), *cls.ends("tool_use")]

    @staticmethod
    def question(request):
        return request.body["messages"][0]["content"][0]["text"]

    @staticmethod
    def session(request):
        return request.headers["X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"]

    @staticmethod
    def memory_id(request):
        return request.body.get("actorId")

    @staticmethod
    def prompt(request):
        return request.body.get("systemPrompt", [{}])[0].get("text")

    @staticmethod
    def results(request):
        results = [block["toolResult"] for block in request.body["messages"][-1]["content"]]
        return [(one["content"][0]["text"], one["status"] == "error") for one in results]


def says_after_retrieving(service, found):
    if service is Agents:
        lookup = Agents.trace(invocationInput={"knowledgeBaseLookupInput": {"knowledgeBaseId": "ABCDE12345"}})
        observed = Agents.trace(observation={"knowledgeBaseLookupOutput": {"retrievedReferences": found}})
        return [lookup, observed, *Agents.says("Yes")]
    use = Harness.tool_use(1, "u", "documents___Retrieve", {"query": "a"}, "mcp_tool_use")
    result = Harness.tool_result("u", json.dumps({"retrievalResults": found}))
    return [*Harness.begins(), *use, *Harness.ends("tool_use"), *result, *Harness.says("Yes")]


def chat_completion(text=None, call=None):
    """An OpenAI-compatible reply, with text or with one (name, arguments)."""
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"id": "call-1", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return Json(
        {"id": "chat", "object": "chat.completion", "model": "small", "choices": [choice], "usage": usage}
    )


def converse_reply(text, stop_reason="end_turn", *blocks):
    message = {"role": "assistant", "content": [{"text": text}, *blocks]}
    return Json({"output": {"message": message}, "stopReason": stop_reason, "usage": USAGE})


def converse_calls(text, *calls):
    """A reply with a call for each (name, arguments)."""
    uses = ({"toolUseId": f"use-{n}", "name": name, "input": given} for n, (name, given) in enumerate(calls))
    return converse_reply(text, "tool_use", *({"toolUse": use} for use in uses))


def read_converse(request):
    """The messages of a Converse request, as (role, text)."""
    return [
        (each["role"], "".join(block.get("text", "") for block in each["content"]))
        for each in request.body["messages"]
    ]


def chat_stream(*pieces, reason="stop"):
    """A streamed OpenAI-compatible reply. Each piece is text, or a call as (name, arguments)."""
    deltas = []
    for index, piece in enumerate(pieces):
        if isinstance(piece, str):
            deltas.append({"content": piece})
        else:
            reason, function = "tool_calls", {"name": piece[0], "arguments": json.dumps(piece[1])}
            deltas.append(
                {
                    "tool_calls": [
                        {"index": index, "id": f"call-{index}", "type": "function", "function": function}
                    ]
                }
            )
    choices = [
        *({"index": 0, "delta": delta} for delta in deltas),
        {"index": 0, "delta": {}, "finish_reason": reason},
    ]
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return ServerSentEvents([*({"choices": [choice]} for choice in choices), {"choices": [], "usage": usage}])


def read_chat(request):
    """The messages of an OpenAI-compatible request, as (role, text)."""
    return [
        (
            each["role"],
            content
            if isinstance(content := each.get("content") or "", str)
            else "".join(part["text"] for part in content),
        )
        for each in request.body["messages"]
    ]
