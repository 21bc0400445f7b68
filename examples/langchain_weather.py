"""A LangChain agent that takes its prompt from prompts/weather, and speaks to experts and beginners.

It needs `langchain-openai`, the `langchain` extra and any OpenAI-compatible endpoint:

    python examples/langchain_weather.py --base-url http://127.0.0.1:11434/v1 --model qwen3
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from prompted_agent.langchain import prompt_middleware

PROMPTS = Path(__file__).resolve().parents[1] / "prompts" / "weather"


@dataclass
class Caller:
    user_role: str


def get_weather(city: str) -> str:
    """Report the weather in a city now."""
    return f"{city}: 14 °C, light rain, wind 5 m/s from the west, 1004 hPa and falling (sample data)"


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask one question as an expert and as a beginner.")
    parser.add_argument("question", nargs="?", default="What is the weather like in Bergen?")
    parser.add_argument("--base-url", required=True, help="the endpoint; its key is PROMPTED_AGENT_API_KEY")
    parser.add_argument("--model", required=True, help="a model that the endpoint serves")
    parser.add_argument("--mlflow", metavar="URI", help="record traces there, such as sqlite:///mlflow.db")
    options = parser.parse_args()
    if options.mlflow:
        import mlflow

        mlflow.set_tracking_uri(options.mlflow)
        mlflow.langchain.autolog()

    # Local servers want no key, but the client insists on one.
    key = os.environ.get("PROMPTED_AGENT_API_KEY", "none")
    agent = create_agent(
        ChatOpenAI(base_url=options.base_url, model=options.model, api_key=key),
        tools=[get_weather],
        middleware=[prompt_middleware(PROMPTS)],
        context_schema=Caller,
    )
    for role in ("expert", "beginner"):
        print(f"== {role}")
        for update in agent.stream(
            {"messages": options.question}, context=Caller(role), stream_mode="updates"
        ):
            for node, change in update.items():
                message = change["messages"][-1]
                calls = [f"{call['name']}({call['args']})" for call in getattr(message, "tool_calls", [])]
                print(f"{node}: {', '.join(calls) or message.text}")


if __name__ == "__main__":
    main()
