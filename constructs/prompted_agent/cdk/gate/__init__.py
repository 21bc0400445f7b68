"""The custom resource that runs an agent's cases inside a deployment."""

from prompted_agent.cdk.gate._policy import name_by_content
from prompted_agent.cdk.gate._resource import Candidate, GateResource

__all__ = ["Candidate", "GateResource", "name_by_content"]
