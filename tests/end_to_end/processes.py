"""Processes that a test starts, and stops again."""

import socket
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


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


@contextmanager
def emulated_aws(environment, tmp_path, stand_in):
    """Aims `environment` at a new emulator, and gives its address."""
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
        # Its functions inherit these, so that a gate calls the stand-in.
        "AWS_ENDPOINT_URL_BEDROCK_AGENT_RUNTIME": stand_in,
        "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE": stand_in,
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
        running(command, env=environment | settings, stdout=output, stderr=output) as process,
    ):
        deadline = time.monotonic() + 120
        while not is_ready(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield url
