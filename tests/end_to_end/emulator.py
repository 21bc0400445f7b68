"""Runs ministack with CloudFormation handlers for the Bedrock resources, which it lacks.

This file runs in the emulator's own environment, and uses its private names.
"""

import asyncio
import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path

from emulated_agentcore import AGENTCORE_HANDLERS, STATE, saving, serve_endpoints
from ministack import app
from ministack.core import lambda_runtime
from ministack.services import bedrock, bedrock_agent
from ministack.services.cloudformation import provisioners, stacks

CHOSEN_BY_USERS = ("Tags", "TestAliasTags", "AdditionalModelRequestFields")


def camel(value, key=""):
    if isinstance(value, list):
        return [camel(item) for item in value]
    if not isinstance(value, dict) or key in CHOSEN_BY_USERS:
        return value
    return {
        name if key == "Parameters" else name[0].lower() + name[1:]: camel(item, name)
        for name, item in value.items()
    }


def call(method, path, body=None, service=bedrock_agent):
    request = service.handle_request(method, path, {}, json.dumps(camel(body or {})).encode(), {})
    status, _, reply = asyncio.run(request)
    if status >= 400:
        raise RuntimeError(f"{method} {path}: {status} {reply}")
    return camel(json.loads(reply or "{}"))


def put_agent(path, properties):
    agent = call("PUT", path, properties)["agent"]
    draft = f"/agents/{agent['agentId']}/agentversions/DRAFT"
    for kind, summaries, key, wanted in (
        ("actiongroups", "actionGroupSummaries", "actionGroupId", "ActionGroups"),
        ("knowledgebases", "agentKnowledgeBaseSummaries", "knowledgeBaseId", "KnowledgeBases"),
    ):
        for old in call("POST", f"{draft}/{kind}/")[summaries]:
            call("DELETE", f"{draft}/{kind}/{old[key]}/")
        for new in properties.get(wanted, []):
            call("PUT", f"{draft}/{kind}/", new)
    if properties.get("AutoPrepare"):
        call("POST", f"/agents/{agent['agentId']}/")
    return agent["agentId"], {
        name: agent[name[0].lower() + name[1:]] for name in ("AgentId", "AgentArn", "UpdatedAt")
    }


def alias_path(id):
    return "/agents/{}/agentaliases/{}/".format(*id.split("|"))


@saving
def put_alias(path, properties):
    # An alias that names no version gets a new one, of the draft as it is.
    STATE["versions"][properties["AgentId"]] = call("GET", f"/agents/{properties['AgentId']}/")["agent"]
    alias = call("PUT", path, properties)["agentAlias"]
    attributes = {"AgentAliasId": alias["agentAliasId"], "AgentAliasArn": alias["agentAliasArn"]}
    return f"{properties['AgentId']}|{alias['agentAliasId']}", attributes


def create_knowledge_base(name, properties, stack):
    base = call("PUT", "/knowledgebases/", properties)["knowledgeBase"]
    return base["knowledgeBaseId"], {
        "KnowledgeBaseId": base["knowledgeBaseId"],
        "KnowledgeBaseArn": base["knowledgeBaseArn"],
    }


def start_job(base, source, body, start=bedrock_agent._start_ingestion_job):
    """A test's own job can be "endless", or an "outage", after which every job fails."""
    reply = start(base, source, body)
    jobs = [job for job in bedrock_agent._ingestion_jobs.values() if job["DataSourceId"] == source]
    if jobs[-1]["Description"] == "endless":
        jobs[-1]["Status"] = "IN_PROGRESS"
    elif any(job["Description"] == "outage" for job in jobs):
        jobs[-1]["Status"] = "FAILED"
    return reply


def delete_data_source(id, properties):
    path = "/knowledgebases/{}/datasources/{}".format(*id.split("|"))
    jobs = call("POST", f"{path}/ingestionjobs/")["ingestionJobSummaries"]
    if any(job["status"] == "IN_PROGRESS" for job in jobs):
        raise RuntimeError("ConflictException: an ingestion job is running.")
    call("DELETE", path)


def create_data_source(name, properties, stack):
    path = f"/knowledgebases/{properties['KnowledgeBaseId']}/datasources/"
    id = call("PUT", path, properties)["dataSource"]["dataSourceId"]
    return f"{properties['KnowledgeBaseId']}|{id}", {"DataSourceId": id}


def create_guardrail(name, properties, stack):
    arn = call("POST", "/guardrails", properties, bedrock)["guardrailArn"]
    return arn, {"GuardrailArn": arn}


def placeholder(attribute):
    """For a type that the emulator lacks, and from which the examples need at most an ARN."""
    arn = "arn:aws:s3vectors:us-east-1:000000000000:bucket/example"
    return {"create": lambda *_: (arn, {attribute: arn}), "delete": lambda *_: None}


HANDLERS = {
    "AWS::Bedrock::Agent": {
        "create": lambda name, properties, stack: put_agent("/agents/", properties),
        "update": lambda id, old, new, stack: put_agent(f"/agents/{id}/", new),
        "delete": lambda id, properties: call("DELETE", f"/agents/{id}/"),
    },
    "AWS::Bedrock::AgentAlias": {
        "create": lambda name, new, stack: put_alias(f"/agents/{new['AgentId']}/agentaliases/", new),
        "update": lambda id, old, new, stack: put_alias(alias_path(id), new),
        "delete": lambda id, properties: call("DELETE", alias_path(id)),
    },
    "AWS::Bedrock::KnowledgeBase": {
        "create": create_knowledge_base,
        "delete": lambda id, properties: call("DELETE", f"/knowledgebases/{id}"),
    },
    "AWS::Bedrock::DataSource": {
        "create": create_data_source,
        "delete": delete_data_source,
    },
    "AWS::Bedrock::Guardrail": {
        "create": create_guardrail,
        "delete": lambda id, properties: call(
            "DELETE", f"/guardrails/{id.rpartition('/')[2]}", None, bedrock
        ),
    },
    # Its function needs a package of Lambda's Node.js, and the emulator deletes a full bucket anyway.
    "Custom::S3AutoDeleteObjects": placeholder("Arn"),
    "AWS::S3Vectors::VectorBucket": placeholder("VectorBucketArn"),
    "AWS::S3Vectors::Index": placeholder("IndexArn"),
}


AWS_CLI = """\
#!{python}
import os, sys
[layer] = os.environ["_LAMBDA_LAYERS_DIRS"].split(os.pathsep)
os.execv(sys.executable, [sys.executable, layer + "/awscli/aws", *sys.argv[1:]])
"""


def with_local_paths(code):
    """The CDK's upload helper expects the AWS command line where Lambda mounts layers."""
    with zipfile.ZipFile(io.BytesIO(code)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    if b"/opt/awscli/aws" not in files.get("index.py", b""):
        return code
    folder = Path(tempfile.mkdtemp())
    (folder / "aws").write_text(AWS_CLI.format(python=sys.executable))
    (folder / "aws").chmod(0o755)
    for fixed, name in ((b"/opt/awscli/aws", "aws"), (b"/tmp/aws_cli_config", "config")):
        files["index.py"] = files["index.py"].replace(fixed, bytes(folder / name))
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return changed.getvalue()


if __name__ == "__main__":
    provisioners._RESOURCE_HANDLERS.update(HANDLERS | AGENTCORE_HANDLERS)
    bedrock_agent._start_ingestion_job = start_job
    start_worker = lambda_runtime.Worker.__init__
    lambda_runtime.Worker.__init__ = lambda self, name, config, code, *more, **options: start_worker(
        self, name, config, with_local_paths(code), *more, **options
    )
    # On the server's own event loop, asyncio.run would fail.
    off_the_loop = stacks._runs_on_worker_thread
    stacks._runs_on_worker_thread = lambda kind: kind in HANDLERS or off_the_loop(kind)
    serve_endpoints()
    app.main()
