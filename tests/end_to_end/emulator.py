"""Runs ministack with CloudFormation handlers for the Bedrock resources, which it lacks.

This file runs in the emulator's own environment, and uses its private names.
"""

import asyncio
import json

from ministack import app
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
    return agent["agentId"], {"AgentId": agent["agentId"], "AgentArn": agent["agentArn"]}


def alias_path(id):
    return "/agents/{}/agentaliases/{}/".format(*id.split("|"))


def put_alias(path, properties):
    alias = call("PUT", path, properties)["agentAlias"]
    attributes = {"AgentAliasId": alias["agentAliasId"], "AgentAliasArn": alias["agentAliasArn"]}
    return f"{properties['AgentId']}|{alias['agentAliasId']}", attributes


def create_knowledge_base(name, properties, stack):
    base = call("PUT", "/knowledgebases/", properties)["knowledgeBase"]
    return base["knowledgeBaseId"], {"KnowledgeBaseArn": base["knowledgeBaseArn"]}


def create_guardrail(name, properties, stack):
    arn = call("POST", "/guardrails", properties, bedrock)["guardrailArn"]
    return arn, {"GuardrailArn": arn}


def placeholder(attribute):
    """The emulator has no S3 Vectors. The example's knowledge base only needs an ARN from them."""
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
    "AWS::Bedrock::Guardrail": {
        "create": create_guardrail,
        "delete": lambda id, properties: call(
            "DELETE", f"/guardrails/{id.rpartition('/')[2]}", None, bedrock
        ),
    },
    "AWS::S3Vectors::VectorBucket": placeholder("VectorBucketArn"),
    "AWS::S3Vectors::Index": placeholder("IndexArn"),
}

if __name__ == "__main__":
    provisioners._RESOURCE_HANDLERS.update(HANDLERS)
    # On the server's own event loop, asyncio.run would fail.
    off_the_loop = stacks._runs_on_worker_thread
    stacks._runs_on_worker_thread = lambda kind: kind in HANDLERS or off_the_loop(kind)
    app.main()
