"""Agents as CloudFormation and the service's API describe them."""

import json
import re

from helpers import INSTRUCTION, SONNET

ARN = "arn:aws:{}:us-east-1:123456789012:{}".format


def step(name, template, **more):
    base = {"PromptType": name, "PromptCreationMode": "OVERRIDDEN", "PromptState": "ENABLED"}
    return {**base, "BasePromptTemplate": template, **more}


def agent(*steps, **properties):
    overrides = {"PromptOverrideConfiguration": {"PromptConfigurations": list(steps)}} if steps else {}
    base = {"AgentName": "desk", "FoundationModel": SONNET, "Instruction": INSTRUCTION}
    return {"Type": "AWS::Bedrock::Agent", "Properties": base | overrides | properties}


def alias(name, of="Desk", **properties):
    base = {"AgentAliasName": name, "AgentId": {"Fn::GetAtt": [of, "AgentId"]}}
    return {"Type": "AWS::Bedrock::AgentAlias", "Properties": base | properties}


def stack_template(*steps, **properties):
    return {"Resources": {"Desk": agent(*steps, **properties)}}


def recased(value, change, kept=False):
    """CloudFormation's keys as the API's, or the reverse. Users' own keys are kept."""
    if isinstance(value, list):
        return [recased(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key if kept else change(key[0]) + key[1:]: item
        if key.lower() == "additionalmodelrequestfields"
        else recased(item, change, key.lower() == "parameters")
        for key, item in value.items()
    }


def as_parsed(template):
    if isinstance(template, str):
        return json.loads(template, strict=False) if template.lstrip()[0] == "{" else template.rstrip("\n")
    return template


def essence(properties):
    """What a round trip has to keep: the instruction, and each overridden step with its settings."""
    steps = properties.get("PromptOverrideConfiguration", {}).get("PromptConfigurations", [])
    defaults = {"PromptState": "ENABLED", "ParserMode": "DEFAULT", "InferenceConfiguration": {}}
    return properties["Instruction"].rstrip("\n"), {
        each["PromptType"]: defaults | each | {"BasePromptTemplate": as_parsed(each["BasePromptTemplate"])}
        for each in steps
        if each["PromptCreationMode"] == "OVERRIDDEN"
    }


def accept_losses(code):
    """The printed code, after its user has deleted the statement that stops it."""
    return re.sub(r"(?ms)^raise NotImplementedError\(\n.*?^\)\n", "", code)
