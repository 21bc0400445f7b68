"""Each protected or undocumented use of the CDK: that it holds, and that it fails loudly if it does not."""

from types import SimpleNamespace

import pytest
from aws_cdk import Aws, CfnParameter, CfnResource, Token
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_lambda as lambda_

from prompted_agent._tokens import disarm_tokens, is_list_token, is_token
from prompted_agent.cdk import _internals
from prompted_agent.cdk._internals import UnsupportedCdkError
from synthesis import new_function, new_stack


def test_lazy_properties_can_be_read(stack):
    function = new_function(stack)
    function.add_environment("A", "1")
    properties = _internals.read_l1_properties(_internals.find_function_resource(function))
    assert stack.resolve(properties["environment"]) == {"variables": {"A": "1"}}


def test_overrides_that_go_unseen_fail_loudly(agent, stack, monkeypatch):
    agent(id="A")
    assert [child.node.id for child in stack.node.children] == ["A"]
    monkeypatch.setattr(CfnResource, "add_deletion_override", lambda self, path: None)
    with pytest.raises(UnsupportedCdkError, match="overrides of a property cannot be seen"):
        agent(id="B", scope=new_stack())


def test_a_singletons_resource_is_found(stack):
    options = {
        "runtime": lambda_.Runtime.PYTHON_3_13,
        "handler": "a.b",
        "code": lambda_.Code.from_inline("1"),
    }
    function = lambda_.SingletonFunction(stack, "One", uuid="abc", **options)
    assert _internals.find_function_resource(function).node.path == "Shop/SingletonLambdaabc/Resource"
    function = SimpleNamespace(permissions_node=SimpleNamespace(default_child=None), node=function.node)
    with pytest.raises(UnsupportedCdkError, match="Shop/One cannot be found"):
        _internals.find_function_resource(function)


def test_without_the_properties_a_second_connection_does_not_replace_the_first(agent, stack, monkeypatch):
    function = new_function(stack)
    agent(id="A").connect(function)
    monkeypatch.setattr(lambda_.CfnFunction, "_cfn_properties", {})
    with pytest.raises(UnsupportedCdkError, match="Shop/Fn/Resource cannot be read"):
        agent(id="B").connect(function)


def test_tokens_are_known_by_their_spelling(stack, monkeypatch):
    number = Token.as_number(Aws.REGION)
    assert is_token(Aws.REGION) and is_token(number) and is_token(f"{number} days")
    assert is_list_token(Token.as_list(Aws.REGION))
    disarmed = disarm_tokens(f"{Aws.REGION} {number}")
    assert stack.resolve(disarmed) == disarmed
    monkeypatch.setattr(_internals, "Aws", SimpleNamespace(REGION="<<region>>"))
    monkeypatch.setattr(_internals, "Token", SimpleNamespace(as_number=len, as_list=list))
    with pytest.raises(UnsupportedCdkError, match="spelt in a new way"):
        _internals.verify_token_formats.__wrapped__()


def test_a_resolvable_is_told_from_other_objects(stack):
    parameter = CfnParameter(stack, "P")
    assert [_internals.is_resolvable(each) for each in (parameter.value, "text", {})] == [True, False, False]


def test_a_token_shows_what_it_refers_to(stack):
    version = bedrock.CfnGuardrailVersion(stack, "V", guardrail_identifier="abc")
    assert _internals.find_reference(version.attr_guardrail_arn) == (version, "GuardrailArn")
    assert _internals.find_reference(Aws.REGION) is None


def test_wildcards_are_acknowledged_as_cdk_nag_spells_them(stack, monkeypatch):
    resource = _internals.spell_for_nag(stack.resolve(f"arn:{Aws.PARTITION}:s3:::*"))
    _internals.acknowledge_wildcards(stack, {resource: "Why"})
    assert stack.node.metadata[-1].data == {"AwsSolutions-IAM5[Resource::arn:<AWS::Partition>:s3:::*]": "Why"}
    monkeypatch.setattr(_internals, "Validations", object())
    with pytest.raises(UnsupportedCdkError):
        _internals._find_acknowledgements_key.__wrapped__()


def test_the_helper_that_sets_a_logs_retention_is_found(stack):
    from aws_cdk.aws_logs import LogRetention, RetentionDays

    from prompted_agent.cdk._internals import UnsupportedCdkError, find_log_retention_helper

    with pytest.raises(UnsupportedCdkError, match="retention"):
        find_log_retention_helper(stack)
    LogRetention(stack, "Log", log_group_name="a", retention=RetentionDays.ONE_DAY)
    assert (
        find_log_retention_helper(stack).node.find_child("Resource").cfn_resource_type
        == "AWS::Lambda::Function"
    )
