"""A tool's cold start, as a whole process that imports and serves one call: ours against Powertools'."""

import subprocess
import sys
import time

ROUNDS = 40
TOOL = """
def get_weather(city: str, days: int = 1) -> str:
    return f"Rain in {city} for {days} days"
event = {
    "messageVersion": "1.0", "agent": {"name": "a", "id": "b", "alias": "c", "version": "1"},
    "inputText": "", "sessionId": "s", "actionGroup": "sky", "function": "get_weather",
    "parameters": [{"name": "city", "type": "string", "value": "Bergen"}],
    "sessionAttributes": {}, "promptSessionAttributes": {},
}
"""
HANDLERS = {
    "ours": """
from prompted_agent.runtime import tool_handler
reply = tool_handler(get_weather)(event, None)
""",
    "powertools": """
from aws_lambda_powertools.event_handler import BedrockAgentFunctionResolver
app = BedrockAgentFunctionResolver()
app.tool(name="get_weather", description="The weather.")(get_weather)
reply = app.resolve(event, None)
""",
}


def seconds(handler):
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", f"{TOOL}{handler}assert 'Rain in Bergen' in str(reply)"], check=True
    )
    return time.perf_counter() - started


if __name__ == "__main__":
    turns = [[seconds(handler) for handler in HANDLERS.values()] for _ in range(ROUNDS)]
    ours, theirs = map(min, zip(*turns, strict=True))
    print(f"cold start: {ours * 1000:.0f} ms, {ours / theirs:.2f} times Powertools' {theirs * 1000:.0f} ms")
