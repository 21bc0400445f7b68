"""A hook may publish to an encrypted topic."""

import pytest
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns

from prompted_agent import Hook
from synthesis import ACCOUNT, Synthesized

KEY = f"arn:aws:kms:us-east-1:{ACCOUNT}:key/1234"
TOPIC = f"arn:aws:sns:us-east-1:{ACCOUNT}:audit"


@pytest.mark.parametrize(
    ("make", "keys"),
    [
        (lambda s: sns.Topic(s, "T", master_key=kms.Key(s, "Key")), ["<Key961B73FD.Arn>"]),
        (lambda s: sns.Topic.from_topic_attributes(s, "T", topic_arn=TOPIC, key_arn=KEY), [KEY]),
        (
            lambda s: sns.CfnTopic(s, "T", kms_master_key_id="1234"),
            ["arn:<Partition>:kms:<Region>:<AccountId>:key/1234"],
        ),
        (lambda s: sns.CfnTopic(s, "T", kms_master_key_id="alias/aws/sns"), None),
        (lambda s: sns.Topic(s, "T"), None),
    ],
)
def test_the_role_may_use_the_topics_key_where_it_is_known(harness, stack, make, keys):
    harness(hooks=[Hook("after_invocation", make(stack))])
    grants = Synthesized(stack).grants()
    assert (grants.get("kms:GenerateDataKey"), grants.get("kms:Decrypt")) == (keys, keys)
