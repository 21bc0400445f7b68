"""Which service an ARN belongs to, and how a request names it."""

import re

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.backends._agents import AgentsBackend
from prompted_agent.runtime.backends._aws import AwsBackend
from prompted_agent.runtime.backends._harness import HarnessBackend

_PLACE = r"(?P<region>[a-z0-9-]+):\d+"
_ALIAS = re.compile(rf"arn:[a-z-]+:bedrock:{_PLACE}:agent-alias/(?P<agent>\w+)/(?P<alias>\w+)")
_HARNESS = re.compile(
    rf"(?P<harness>arn:[a-z-]+:bedrock-agentcore:{_PLACE}:harness/(?P<id>[\w-]+))"
    r"(/harness-endpoint/(?P<endpoint>\w+))?"
)


def choose_backend(arn: str) -> AwsBackend:
    text = str(arn).strip()
    if found := _ALIAS.fullmatch(text):
        return AgentsBackend(
            arn, found["region"], found["agent"], {"agentId": found["agent"], "agentAliasId": found["alias"]}
        )
    if found := _HARNESS.fullmatch(text):
        endpoint = {"qualifier": found["endpoint"]} if found["endpoint"] else {}
        return HarnessBackend(
            arn,
            found["region"],
            found["id"].rpartition("-")[0] or found["id"],
            {"harnessArn": found["harness"], **endpoint},
        )
    if ":agent/" in text and len(text) < 200:
        draft = text.replace(":agent/", ":agent-alias/") + "/TSTALIASID"
        raise ConfigurationError(
            f"{text} is an agent, and a call goes to one of its aliases. Use the alias's ARN, or {draft} "
            "for the working draft."
        )
    raise ConfigurationError(
        f"{arn!r:.200} is not the ARN of an agent alias "
        "(arn:aws:bedrock:REGION:ACCOUNT:agent-alias/AGENT/ALIAS), "
        "a harness (arn:aws:bedrock-agentcore:REGION:ACCOUNT:harness/ID) or a harness endpoint."
    )
