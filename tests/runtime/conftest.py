import pytest

from runtime_support import Agents, Harness


@pytest.fixture(params=[Agents, Harness])
def service(request):
    return request.param


@pytest.fixture(scope="session")
def boto_session():
    """Shared, because each new session reads the service models again."""
    import boto3

    return boto3.Session()


@pytest.fixture
def connect(server, boto_session):
    """Makes a client for a service, aimed at the loopback server."""
    from prompted_agent.runtime import AgentClient

    return lambda service, **options: AgentClient(service.arn, boto_session=boto_session, **options)
