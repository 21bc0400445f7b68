"""The real CDK command line against an emulator. This proves the wiring, not that AWS accepts it."""

import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import boto3
import pytest

from helpers import ROOT


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def is_ready(port):
    try:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/_ministack/ready")
        return connection.getresponse().status == 200
    except OSError:
        return False


@pytest.fixture
def bedrock(environment, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    environment.update(
        {f"AWS_ENDPOINT_URL{service}": url for service in ("", "_S3", "_S3_FOR_CLOUDFORMATION")}
    )
    settings = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        # Given a Docker daemon, the emulator would remove containers.
        "DOCKER_HOST": f"unix://{tmp_path}/no-docker",
    }
    command = [ROOT / ".venv/emulator/bin/python", Path(__file__).with_name("emulator.py")]
    log = tmp_path / "emulator.log"
    with (
        log.open("w") as output,
        running(command, env=environment | settings, stdout=output, stderr=output) as server,
    ):
        deadline = time.monotonic() + 120
        while not is_ready(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield boto3.client("bedrock-agent", endpoint_url=url)


def test_bootstrap_deploy_edit_deploy_watch_destroy(bedrock, cdk, project, environment, tmp_path):
    def deploy():
        cdk("deploy", "--require-approval", "never", "--outputs-file", "out.json")
        return json.loads((project / "out.json").read_text())["PromptedAgentExamples"]

    def read(arn):
        _, agent, alias = arn.split("/")
        description = bedrock.get_agent_alias(agentId=agent, agentAliasId=alias)["agentAlias"]["description"]
        return bedrock.get_agent(agentId=agent)["agent"], description

    cdk("bootstrap", "aws://000000000000/us-east-1", cwd=tmp_path)
    arns = deploy()
    (keywords, first), (support, untouched) = read(arns["KeywordsArn"]), read(arns["SupportArn"])
    instruction = project / "prompts/keywords/instruction.md"
    assert (keywords["agentStatus"], keywords["instruction"]) == (
        "PREPARED",
        instruction.read_text().rstrip(),
    )
    draft = {"agentId": support["agentId"], "agentVersion": "DRAFT"}
    [group] = bedrock.list_agent_action_groups(**draft)["actionGroupSummaries"]
    assert group["actionGroupName"] == "order_status"
    assert len(bedrock.list_agent_knowledge_bases(**draft)["agentKnowledgeBaseSummaries"]) == 1
    assert ":guardrail/" in support["guardrailConfiguration"]["guardrailIdentifier"]
    assert support["memoryConfiguration"]["storageDays"] == 30

    instruction.write_text(instruction.read_text().replace("five", "three"))
    assert deploy() == arns
    keywords, second = read(arns["KeywordsArn"])
    assert "two to three keywords" in keywords["instruction"]
    assert second != first
    assert read(arns["SupportArn"])[1] == untouched
    assert "no changes" in cdk("deploy", "--app", "cdk.out")

    watch = [*cdk.command, "watch", "--no-hotswap", "--no-logs"]
    with running(
        watch, cwd=project, env=environment, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True
    ) as watcher:
        give_up = threading.Timer(300, watcher.kill)
        give_up.start()
        seen = ""
        for line in watcher.stdout:
            seen += line
            if "Total time" in line and "Detected change" in seen:
                break
            if "Total time" in line:
                instruction.write_text(instruction.read_text().replace("three", "four"))
        give_up.cancel()
    assert "two to four keywords" in read(arns["KeywordsArn"])[0]["instruction"], seen

    cdk("destroy", "--force", "--app", "cdk.out")
    assert bedrock.list_agents()["agentSummaries"] == []
