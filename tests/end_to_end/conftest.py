import os
import shutil
import subprocess
import sys
from pathlib import Path

import boto3
import pytest

from end_to_end.installing import copy_source, run
from end_to_end.processes import emulated_aws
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
def source(tmp_path):
    return copy_source(tmp_path / "source")


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    source = copy_source(tmp_path_factory.mktemp("wheel"))
    run(sys.executable, "-m", "build", "--no-isolation", source)
    return next(source.glob("dist/*.whl"))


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
    def cdk(*arguments, cwd=project, check=True):
        command = [*cdk.command, *arguments]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=240)
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done.stdout + done.stderr

    cdk.command = ["node", ROOT / "node_modules/aws-cdk/bin/cdk", "--no-notices", "--no-lookups"]
    return cdk


@pytest.fixture
def emulator(environment, tmp_path, server):
    """Makes a boto3 client for a service of the running emulator."""
    with emulated_aws(environment, tmp_path, server.url) as url:
        yield lambda service: boto3.client(service, endpoint_url=url)
