"""A function of ours behind the gateway."""

from __future__ import annotations

from typing import Any

from constructs import Construct

from prompted_agent.cdk._function import OwnFunction
from prompted_agent.cdk._layer import read_runtime_files
from prompted_agent.files import dump_json
from prompted_agent.runtime.adapters import TARGET_VARIABLE
from prompted_agent.targets.harness import Adapter

_INDEX = """\
import json
from pathlib import Path

from prompted_agent.runtime.adapters import {0}

ROUTES = json.loads(Path(__file__).with_name("routes.json").read_bytes())


def handler(event, context):
    return {0}(ROUTES, event or {{}}, context)
"""


def make_adapter(scope: Construct, id: str, adapter: Adapter, seconds: float, retention: Any) -> OwnFunction:
    files = read_runtime_files(["bedrock-agentcore"] if adapter.handler == "ask_collaborator" else [])
    files |= {
        "index.py": _INDEX.format(adapter.handler).encode(),
        "routes.json": dump_json(adapter.routes).encode(),
    }
    return OwnFunction(
        scope, id, files, seconds, environment={TARGET_VARIABLE: adapter.target}, retention=retention
    )
