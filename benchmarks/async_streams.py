"""500 streams at once on one event loop: AsyncAgentClient against a bare aiohttp loop on the same events.

The bare loop signs and parses with botocore too. The server is another process, and sends nothing until
all the requests have arrived.
"""

import asyncio
import json
import multiprocessing
import os
import sys
import threading
import time
import uuid
from pathlib import Path
from statistics import median

import aiohttp
import boto3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.eventstream import EventStreamBuffer
from botocore.parsers import EventStreamJSONParser

from prompted_agent.runtime import AsyncAgentClient, TextDelta

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from runtime_support import Harness, Server

STREAMS, EVENTS, ROUNDS, WORDS = 500, 200, 5, "a few words, "


def serve(connection):
    frames, barriers = Harness.says(*[WORDS] * EVENTS), {n: threading.Barrier(n) for n in (50, STREAMS)}

    def reply(request):
        barriers[int(Harness.question(request))].wait(60)
        return frames

    with Server() as server:
        server.queue(*[reply] * STREAMS * (2 * ROUNDS + 2))
        connection.send(server.url)
        connection.recv()


async def bare(http, credentials, shape, question):
    body = json.dumps({"messages": [{"role": "user", "content": [{"text": question}]}]})
    url = f"{os.environ['AWS_ENDPOINT_URL']}/harnesses/invoke?harnessArn={Harness.arn}"
    request = AWSRequest(
        "POST", url, {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": str(uuid.uuid4())}, body
    )
    SigV4Auth(credentials, "bedrock-agentcore", "eu-west-1").add_auth(request)
    buffer, parser, parts = EventStreamBuffer(), EventStreamJSONParser(), []
    async with http.post(url, headers=dict(request.headers), data=body) as response:
        async for data in response.content.iter_any():
            buffer.add_data(data)
            for message in buffer:
                if change := parser.parse(message.to_response_dict(), shape).get("contentBlockDelta"):
                    parts.append(change["delta"]["text"])
    return "".join(parts)


async def ours(client, question):
    return "".join([event.text async for event in client.stream(question) if isinstance(event, TextDelta)])


async def seconds(read, count):
    # Processor time, so that waiting for the server cannot flatter the ratio.
    started = time.process_time()
    texts = await asyncio.gather(*(read(str(count)) for _ in range(count)))
    assert texts == [WORDS * EVENTS] * count
    return time.process_time() - started


async def measure():
    session = boto3.Session("test", "test", region_name="eu-west-1")
    operation = session.client("bedrock-agentcore").meta.service_model.operation_model("InvokeHarness")
    shape, credentials = operation.output_shape.members["stream"], session.get_credentials()
    async with (
        AsyncAgentClient(Harness.arn, boto_session=session) as client,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
    ):
        readers = (
            lambda question: ours(client, question),
            lambda question: bare(http, credentials, shape, question),
        )
        threads = []
        for count in (50, STREAMS):
            await seconds(readers[0], count)
            threads.append(threading.active_count())  # a pool keeps every thread that it has started
        ratios = [
            await seconds(readers[0], STREAMS) / await seconds(readers[1], STREAMS) for _ in range(ROUNDS)
        ]
    print(
        f"async: {STREAMS} of {STREAMS} streams finished; {threads[0]} threads at 50, {threads[1]} at "
        f"{STREAMS}"
    )
    print(
        f"async: {median(ratios):.2f} times a bare aiohttp loop for each event, at {EVENTS} events a stream"
    )


def main():
    connection, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(theirs,), daemon=True)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_ENDPOINT_URL=connection.recv(), AWS_CONFIG_FILE=os.devnull, no_proxy="127.0.0.1")
    asyncio.run(measure())
    connection.send("done")
    server.join()


if __name__ == "__main__":
    main()
