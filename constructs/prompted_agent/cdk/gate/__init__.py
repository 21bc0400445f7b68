"""The custom resource that runs an agent's cases inside a deployment."""

from prompted_agent.cdk.gate._candidate import Candidate, OtherTools
from prompted_agent.cdk.gate._policy import check_fixed, name_by_content
from prompted_agent.cdk.gate._resource import GateResource

__all__ = ["Candidate", "GateResource", "OtherTools", "check_fixed", "name_by_content"]
