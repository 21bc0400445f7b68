"""Whether a custom resource is being called in a rollback, which must not fail."""

import time

from prompted_agent.runtime._errors import AgentError
from prompted_agent.runtime.backends import make_client, translated_errors

_PAUSES = (0, 2, 5)  # a new role's rights take some seconds to spread


def is_rolling_back(stack: str) -> bool:
    """No field of the event says so. If the stack cannot be read, it is taken to be going forward."""
    client = make_client("cloudformation", "describe_stacks", None, None, 10, attempts=3)
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            with translated_errors(runs_tools=False):
                status: str = client.describe_stacks(StackName=stack)["Stacks"][0]["StackStatus"]
            # Not ROLLBACK_COMPLETE, which is what an earlier deployment left.
            return status.endswith("ROLLBACK_IN_PROGRESS")
        except AgentError as error:
            print(f"The stack's status cannot be read: {error}")
    return False
