"""A * or a ${...} in what a user names never widens a right."""

import pytest
from aws_cdk import aws_s3 as s3

from prompted_agent import ClientTools, PromptedHarness
from synthesis import Synthesized, errors_of


@pytest.mark.parametrize("prefix", ["*", "team-?/loans", "${aws:username}/"])
@pytest.mark.parametrize("is_token", [False, True])
def test_a_skills_address_with_one_is_an_error(agent, stack, prefix, is_token):
    bucket = s3.Bucket(stack, "Shelf").bucket_name if is_token else "shelf"
    agent(kind=PromptedHarness, skills=[f"s3://{bucket}/{prefix}"])
    assert errors_of(stack) == ["skill-invalid"]


def test_a_schemas_key_is_granted_literally(agent, stack):
    bucket = s3.Bucket(stack, "Shelf").bucket_name
    agent(tools=[ClientTools(openapi=f"s3://{bucket}/${{v}}/*?.yaml", name="orders")])
    result = Synthesized(stack)
    literal = f"arn:<Partition>:s3:::<{result.id_of('Bucket')}>/" + "${$}{v}/${*}${?}.yaml"
    assert result.grants()["s3:GetObject"] == [literal]


def test_a_model_with_one_is_an_error(agent, stack):
    agent(model="us.anthropic.*")
    assert errors_of(stack) == ["model-misspelt"]
