"""AgentClient.stream against a bare boto3 loop on the same events, and against itself on more of them.

The server is another process and has its whole reply ready, so the reader is what is timed.
"""

import multiprocessing
import os
import sys
import time
import uuid
from pathlib import Path
from statistics import median

import boto3

from prompted_agent.runtime import AgentClient, TextDelta

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from runtime_support import Agents, Harness, Server

EVENTS, GROWTH, ROUNDS = 1000, 8, 41


def serve(connection):
    replies = {
        (service, count): service.says(*["a few words, "] * count)
        for service in (Agents, Harness)
        for count in (EVENTS, EVENTS * GROWTH)
    }

    with Server() as server:

        def reply(request):
            server.queue(reply)
            service = Harness if "harness" in request.path else Agents
            return replies[service, int(service.question(request))]

        server.queue(reply)
        connection.send(server.url)
        connection.recv()


def bare_agents(client, count):
    events = client.invoke_agent(
        agentId="AGENT12345",
        agentAliasId="ALIAS12345",
        sessionId=str(uuid.uuid4()),
        inputText=str(count),
        enableTrace=True,
    )["completion"]
    return "".join(event["chunk"]["bytes"].decode() for event in events if "chunk" in event)


def bare_harness(client, count):
    messages = [{"role": "user", "content": [{"text": str(count)}]}]
    events = client.invoke_harness(
        harnessArn=Harness.arn, runtimeSessionId=str(uuid.uuid4()), messages=messages
    )["stream"]
    return "".join(
        event["contentBlockDelta"]["delta"]["text"] for event in events if "contentBlockDelta" in event
    )


def ours(client, count):
    return "".join(event.text for event in client.stream(str(count)) if isinstance(event, TextDelta))


def seconds(read, client, count):
    # Processor time, so that waiting for the server cannot flatter the ratio.
    started = time.process_time()
    read(client, count)
    return time.process_time() - started


def main():
    connection, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(theirs,), daemon=True)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_ENDPOINT_URL=connection.recv(), AWS_CONFIG_FILE=os.devnull, no_proxy="127.0.0.1")
    session = boto3.Session("test", "test", region_name="eu-west-1")
    for service, name, bare in (
        (Agents, "bedrock-agent-runtime", bare_agents),
        (Harness, "bedrock-agentcore", bare_harness),
    ):
        plain, client = session.client(name), AgentClient(service.arn, boto_session=session)
        assert bare(plain, EVENTS) == ours(client, EVENTS)
        cost = median(seconds(ours, client, EVENTS) / seconds(bare, plain, EVENTS) for _ in range(ROUNDS))
        growth = median(
            seconds(ours, client, EVENTS * GROWTH) / seconds(ours, client, EVENTS) for _ in range(7)
        )
        print(f"stream, {service.__name__}: {cost:.2f} times a bare boto3 loop on {EVENTS} events")
        print(f"stream, {service.__name__}: {growth:.1f} times as long on {GROWTH} times the events")
    connection.send("done")
    server.join()


if __name__ == "__main__":
    main()
