"""An OpenAPI schema may be in S3, or be one of the alpha module's."""

import json

import aws_cdk.aws_bedrock_alpha as alpha
import pytest
from aws_cdk import aws_s3 as s3

from prompted_agent import ClientTools, LambdaTools, PromptError
from synthesis import FUNCTION_ARN, Synthesized, errors_of, lint, new_stack


@pytest.mark.parametrize(
    "schema",
    [
        lambda stack: "s3://schemas/v1/orders.yaml",
        lambda stack: alpha.ApiSchema.from_s3_file(
            s3.Bucket.from_bucket_name(stack, "B", "schemas"), "v1/orders.yaml"
        ),
    ],
)
def test_a_schema_in_s3_deploys_and_can_be_read(agent, stack, schema):
    agent(tools=[LambdaTools(FUNCTION_ARN, openapi=schema(stack))])
    result = Synthesized(stack)
    [group] = result.one("Agent")["ActionGroups"]
    assert group["ApiSchema"] == {"S3": {"S3BucketName": "schemas", "S3ObjectKey": "v1/orders.yaml"}}
    assert result.grants()["s3:GetObject"] == ["arn:<Partition>:s3:::schemas/v1/orders.yaml"]
    assert (group["ActionGroupName"], lint(result.template)) == ("orders", [])


def test_the_alpha_modules_other_schemas_are_read(agent, stack, tmp_path):
    from released.folders import OPENAPI

    (tmp_path / "tickets.yaml").write_text(OPENAPI)
    local = alpha.ApiSchema.from_local_asset(str(tmp_path / "tickets.yaml"))
    for id, schema in enumerate([alpha.ApiSchema.from_inline(OPENAPI), local, local]):
        agent(id=f"A{id}", tools=[ClientTools(openapi=schema)])
    payloads = [each["ActionGroups"][0]["ApiSchema"]["Payload"] for each in Synthesized(stack).all("Agent")]
    assert [json.loads(payload)["info"]["title"] for payload in payloads] == ["Tickets"] * 3


def test_what_is_no_schema_or_cannot_be_marked_is_named(agent, stack):
    with pytest.raises(PromptError, match="openapi is 3"):
        agent(tools=[ClientTools(openapi=3)], scope=new_stack())
    agent(tools=[ClientTools(openapi="s3://b/k.json", confirm=["pay"])])
    assert errors_of(stack) == ["tool-confirm"]
