"""CloudFormation handlers for harnesses and gateways, which keep them in memory.

Each resource's resolved properties are held to botocore's shape of its Create call.
"""

import json
import os
import runpy
import threading
import uuid
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import botocore.session

# By its path, since the library is not installed in the emulator's environment.
SHAPES = Path(__file__).resolve().parents[2] / "constructs/prompted_agent/serving/_shapes.py"
list_mistakes = runpy.run_path(str(SHAPES))["list_mistakes"]
ARN = "arn:aws:bedrock-agentcore:us-east-1:000000000000:"
STATE = {"harnesses": {}, "endpoints": {}, "gateways": {}, "targets": {}, "versions": {}}


@cache
def read_model():
    return botocore.session.get_session().get_service_model("bedrock-agentcore-control")


def as_request(kind, properties):
    """The properties as the parameters of Create<kind>. Raises where botocore's model refuses them."""
    shape = read_model().operation_model(f"Create{kind}").input_shape
    request = convert(properties, shape)
    if mistakes := list(list_mistakes(request, shape, kind)):
        raise ValueError("; ".join(mistakes))
    return request


def convert(value, shape):
    """From CloudFormation's spelling to the API's."""
    if shape.type_name == "structure" and not shape.is_document_type:
        names = {name.lower(): name for name in shape.members}
        named = {names[key.lower()]: item for key, item in value.items()}
        return {name: convert(item, shape.members[name]) for name, item in named.items()}
    if shape.type_name == "list":
        return [convert(item, shape.member) for item in value]
    if shape.type_name == "map":
        pairs = [(tag["Key"], tag["Value"]) for tag in value] if isinstance(value, list) else value.items()
        return {key: convert(item, shape.value) for key, item in pairs}
    return value


def new_id(name):
    return f"{name}-{uuid.uuid4().hex[:10]}"


def put_harness(id, properties):
    versions = STATE["harnesses"].setdefault(id, [])
    # An update keeps whatever it omits.
    versions.append({**(versions[-1] if versions else {}), **as_request("Harness", properties)})
    return id, {
        "Arn": f"{ARN}harness/{id}",
        "HarnessId": id,
        "Version": str(len(versions)),
        "Environment.AgentCoreRuntimeEnvironment.AgentRuntimeArn": f"{ARN}runtime/{id}",
        "Environment.AgentCoreRuntimeEnvironment.AgentRuntimeName": id.partition("-")[0],
        "Memory.ManagedMemoryConfiguration.Arn": f"{ARN}memory/{id}",
    }


def put_endpoint(properties):
    endpoint = as_request("HarnessEndpoint", properties)
    if int(endpoint["targetVersion"]) > len(STATE["harnesses"][endpoint["harnessId"]]):
        raise ValueError(f"There is no version {endpoint['targetVersion']}.")
    arn = f"{ARN}harness/{endpoint['harnessId']}/harness-endpoint/{endpoint['endpointName']}"
    STATE["endpoints"][arn] = endpoint
    return arn, {"Arn": arn}


def put_gateway(id, properties):
    STATE["gateways"][id] = as_request("Gateway", properties)
    return id, {"GatewayIdentifier": id, "GatewayArn": f"{ARN}gateway/{id}"}


def put_target(id, properties):
    target = STATE["targets"][id] = as_request("GatewayTarget", properties)
    if target["gatewayIdentifier"] not in STATE["gateways"]:
        raise ValueError("There is no such gateway.")
    return id, {}


def delete(kind, id):
    if id in json.dumps([*STATE["endpoints"].values(), *STATE["targets"].values()]):
        raise ValueError(f"{id} still has endpoints or targets.")
    STATE[kind].pop(id, None)


def saving(handler):
    """Tests read the state from a file."""

    def handle(*arguments):
        result = handler(*arguments)
        Path(os.environ["AGENTCORE_STATE"]).write_text(json.dumps(STATE))
        return result

    return handle


def handlers(kind, put, make_id):
    return {
        "create": saving(lambda name, new, stack: put(make_id(new), new)),
        "update": saving(lambda id, old, new, stack: put(id, new)),
        "delete": saving(lambda id, old: delete(kind, id)),
    }


class EndpointReader(BaseHTTPRequestHandler):
    """GetHarnessEndpoint and GetHarness, by which a gate learns the version that it tests, and its prompt."""

    def do_GET(self):
        path, _, version = self.path.partition("?harnessVersion=")
        _, _, harness, *endpoint = path.split("/")
        if endpoint:
            served = STATE["endpoints"][f"{ARN}harness/{harness}/harness-endpoint/{endpoint[1]}"]
            reply = {"endpoint": {"status": "READY", "liveVersion": served["targetVersion"]}}
        else:
            reply = {"harness": STATE["harnesses"][harness][int(version) - 1]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def serve_endpoints():
    server = HTTPServer(("127.0.0.1", 0), EndpointReader)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL"] = f"http://127.0.0.1:{server.server_port}"


AGENTCORE_HANDLERS = {
    f"AWS::BedrockAgentCore::{name}": each
    for name, each in {
        "Harness": handlers("harnesses", put_harness, lambda new: new_id(new["HarnessName"])),
        "HarnessEndpoint": handlers("endpoints", lambda id, new: put_endpoint(new), lambda new: None),
        "Gateway": handlers("gateways", put_gateway, lambda new: new_id(new["Name"].lower())),
        "GatewayTarget": handlers("targets", put_target, lambda new: new_id("target")),
    }.items()
}
