"""What CloudFormation sends to the gate's function, and answers it."""

from runtime_support import Json


class Status(Json):
    def encode(self):
        stacks = f"<Stacks><member><StackStatus>{self.body}</StackStatus></member></Stacks>"
        return "text/xml", f"<R><DescribeStacksResult>{stacks}</DescribeStacksResult></R>".encode()


UPDATING, DELIVERED = Status("UPDATE_IN_PROGRESS"), Json({})


def event_for(server, kind="Update", **settings):
    names = {
        "StackId": "stack",
        "RequestId": "request",
        "LogicalResourceId": "Gate",
        "PhysicalResourceId": "old",
    }
    return names | {"RequestType": kind, "ResponseURL": f"{server.url}/reply", "ResourceProperties": settings}
