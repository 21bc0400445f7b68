"""An error gives the advice that fits, and stays short."""

import pytest

from prompted_agent.runtime import AgentClient, AgentError, ConfigurationError, ThrottledError
from runtime_support import failure, refusal


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ([failure("validationException", "Expected toolResult blocks at messages.4")], "Start a new session"),
        (refusal(400, "ValidationException", "Expected toolResult blocks"), "Start a new session"),
        (
            refusal(403, "AccessDeniedException", "Not authorized: aws-marketplace:Subscribe"),
            "one-time AWS Marketplace",
        ),
        (
            [failure("internalServerException", "aws-marketplace:ViewSubscriptions")],
            "one-time AWS Marketplace",
        ),
        (refusal(404, "ResourceNotFoundException", "Model use case details have not been submitted"), "form"),
    ],
)
def test_an_errors_advice_follows_the_services_message(server, connect, service, reply, advice):
    server.queue(reply)
    with pytest.raises(AgentError, match=advice) as failed:
        connect(service).ask("Hi")
    assert "quota" not in str(failed.value) and "grant_invoke" not in str(failed.value)


@pytest.mark.parametrize("code", ["throttlingException", "runtimeClientError"])
def test_a_daily_quota_is_not_said_to_pass_by_waiting(server, connect, service, code):
    server.queue(*[refusal(400, code, "ThrottlingException: Too many tokens per day, please wait.")] * 4)
    with pytest.raises(ThrottledError) as failed:
        connect(service).ask("Hi")
    assert str(failed.value).partition("please wait. ")[2] == (
        "The account's daily quota of tokens for this model is used up, or is 0, as it can be in a new "
        "account, where waiting does not help. Look it up in Service Quotas, under Amazon Bedrock, and "
        "have AWS Support raise it."
    )


@pytest.mark.parametrize(
    "question", [b"x" * 10**6, {"text": "x" * 10**6}, " " * 10**6, "x" * 10**6], ids=range(4)
)
def test_an_error_does_not_hold_a_huge_question(server, connect, service, question):
    server.queue(refusal(400, "ValidationException", f"Value '{question}' is too long"))
    with pytest.raises(AgentError) as failed:
        connect(service).ask(question)
    assert len(str(failed.value)) < 1200


def test_an_error_does_not_hold_a_huge_arn():
    with pytest.raises(ConfigurationError) as failed:
        AgentClient("x" * 10**6)
    assert len(str(failed.value)) < 500
