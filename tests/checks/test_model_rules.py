import pytest

from helpers import SONNET, agent_files, findings_of

HAIKU = "anthropic.claude-haiku-4-5-20251001-v1:0"


def rules(found):
    return [f"{finding.severity} {finding.rule}" for finding in found]


@pytest.mark.parametrize(
    ("model", "region", "expected", "said"),
    [
        (HAIKU, "ap-northeast-1", "error model-needs-profile", f"jp.{HAIKU}"),
        (HAIKU, "sa-east-1", "error model-needs-profile", f"global.{HAIKU}"),
        (HAIKU, None, "error model-needs-profile", f"us.{HAIKU}"),
        (f"arn:aws:bedrock:eu-west-1::foundation-model/{HAIKU}", None, "error model-needs-profile", "eu."),
        ("anthropic.claude-sonnet-4-6", "eu-west-1", "error model-needs-profile", "eu.anthropic"),
        ("anthropic.claude-sonnet-4-6", None, "warning model-needs-profile", "most regions"),
        ("amazon.nova-pro-v1:0", "us-west-2", "error model-needs-profile", "us.amazon.nova-pro-v1:0"),
        ("amazon.nova-lite-v1:0", "ca-central-1", "error model-needs-profile", "ca.amazon.nova-lite-v1:0"),
        ("eu.amazon.nova-pro-v1:0", "eu-west-2", "warning model-region", "Use amazon.nova-pro-v1:0."),
        ("us.amazon.nova-pro-v1:0", "ca-central-1", "warning model-region", "documented in ca-central-1."),
        (SONNET, "eu-central-1", "error model-region", "eu.anthropic.claude-sonnet-4-6"),
        ("jp.anthropic.claude-opus-4-6-v1", "ap-northeast-1", "warning model-region", "global."),
        (
            "arn:aws:bedrock:us-west-2:123456789012:provisioned-model/a",
            "us-east-1",
            "error model-region",
            "us-west-2",
        ),
        ("amazon.titan-embed-text-v2:0", None, "error model-not-text", "embedding"),
        ("stability.sd3-large-v1:0", None, "error model-not-text", "image"),
        ("us.anthropic.claude-sonet-4-6", None, "error model-misspelt", SONNET),
        ("us.anthropic.claude-sonnet-4.6", None, "error model-misspelt", SONNET),
        ("us.antropic.claude-sonnet-4-6", None, "error model-misspelt", SONNET),
        ("claude-sonnet-4-6", None, "error model-misspelt", SONNET),
        ("us.anthropic.claude-haiku-4-5", None, "error model-misspelt", f"us.{HAIKU}"),
        ("us.amazon.nova-pro-v1", None, "error model-misspelt", "us.amazon.nova-pro-v1:0"),
        ("arn:aws:s3:::bucket", None, "error model-misspelt", "ARN"),
        ("us.anthropic.claude-sonnet-4-7", None, "warning model-unknown", "Check the id"),
        ("us.amazon.nova-pro-v2:0", None, "warning model-unknown", "nova-pro-v1:0"),
        ("acme.big-v1", None, "warning model-unknown", "this release knows"),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", "us-east-1", "warning model-retired", SONNET),
    ],
)
def test_a_model_that_may_not_work_is_named(folder, model, region, expected, said):
    found = findings_of(folder(agent_files(model=model)), region)
    assert rules(found) == [expected]
    assert said in f"{found[0].message} {found[0].fix}"


@pytest.mark.parametrize(
    ("model", "region"),
    [
        ("anthropic.claude-sonnet-4-6", "eu-west-2"),
        ("amazon.nova-pro-v1:0", "us-east-1"),
        ("amazon.nova-pro-v1:0", None),
        ("amazon.nova-lite-v1:0:300k", "eu-west-1"),
        (f"global.{HAIKU}", "sa-east-1"),
        (SONNET, "ca-central-1"),
        (f"in.{HAIKU}", "ap-south-1"),
        ("ca.amazon.nova-lite-v1:0", "ca-west-1"),
        ("eu.amazon.nova-pro-v1:0", "il-central-1"),
        ("amazon.nova-pro-v1:0", "eu-west-2"),
        ("arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc", "us-east-1"),
        ("${Token[TOKEN.3]}", "us-east-1"),
    ],
)
def test_a_valid_model_gets_no_finding(folder, model, region):
    assert findings_of(folder(agent_files()), region, model=model) == []


def test_no_id_that_the_cdk_lists_is_called_misspelt(folder):
    from aws_cdk.aws_bedrock import FoundationModelIdentifier as Ids

    path, ids = folder(agent_files()), {getattr(Ids, name).model_id for name in vars(Ids) if name.isupper()}
    assert len(ids) > 100
    assert [id for id in ids if "error model-misspelt" in rules(findings_of(path, model=id))] == []


@pytest.mark.parametrize(
    ("model", "inference", "expected"),
    [
        (SONNET, {"temperature": 0, "top_p": 1}, ["error sampling-refused"]),
        (SONNET, {"top_p": 1, "top_k": 3}, []),
        ("us.anthropic.claude-opus-4-7", {"top_k": 3}, ["error sampling-refused"]),
        ("us.anthropic.claude-sonnet-5", {"temperature": 0}, ["error sampling-refused"]),
        ("us.anthropic.claude-sonnet-5", {"top_k": 3}, ["warning sampling-refused"]),
    ],
)
def test_sampling_that_a_model_refuses_is_named(folder, model, inference, expected):
    assert (
        rules(findings_of(folder(agent_files(model=model)), strategy="react", inference=inference))
        == expected
    )
