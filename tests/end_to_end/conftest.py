import os
import shutil
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

import boto3
import pytest

from end_to_end.processes import running
from helpers import ROOT


@pytest.fixture
def environment(tmp_path):
    """Only what the tests chose: dummy keys, no proxy, and a home of its own."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "CDK_", "JSII_"))}
    # jsii unpacks the CDK below the real home once, which saves seconds in each process.
    cache = os.environ.get(
        "JSII_RUNTIME_PACKAGE_CACHE_ROOT", str(Path.home() / ".cache/aws/jsii/package-cache")
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    homes = {"HOME": str(tmp_path), "CDK_HOME": str(tmp_path / "cdk-home")}
    return kept | homes | {"PATH": path, "JSII_RUNTIME_PACKAGE_CACHE_ROOT": cache}


@pytest.fixture
def project(tmp_path):
    """A copy of the example app, to edit."""
    copy = tmp_path / "my app"
    for name in ("prompts", "examples"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("app.py", "cdk.json"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture
def cdk(project, environment):
    def run(*arguments, cwd=project, check=True):
        command = [*run.command, *arguments]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=240)
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done.stdout + done.stderr

    run.command = ["node", ROOT / "node_modules/aws-cdk/bin/cdk", "--no-notices", "--no-lookups"]
    return run


def is_ready(port):
    try:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/_ministack/ready")
        return connection.getresponse().status == 200
    except OSError:
        return False


@pytest.fixture
def emulator(environment, tmp_path):
    """Makes a boto3 client for a service of the running emulator."""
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
        "TMPDIR": str(tmp_path),
        "AGENTCORE_STATE": str(tmp_path / "agentcore.json"),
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
        yield lambda service: boto3.client(service, endpoint_url=url)
