"""A harness in a VPC, and the file systems that it mounts there."""

import pytest
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_efs as efs

from prompted_agent import FileSystem
from synthesis import ACCOUNT, Synthesized, deployed, new_stack

BY_IDS = {"vpc_subnets": ["subnet-12345678"], "security_groups": ["sg-12345678"]}


@pytest.mark.parametrize(
    ("service", "resource", "verbs"),
    [
        ("elasticfilesystem", "access-point/fsap-1", ["DescribeAccessPoints", "DescribeMountTargets"]),
        ("s3files", "file-system/fs-1/access-point/fsap-1", ["GetAccessPoint", "ListMountTargets"]),
    ],
)
def test_the_look_ups_of_a_mount_are_granted_without_a_condition(harness, stack, service, resource, verbs):
    arn = f"arn:aws:{service}:us-east-1:{ACCOUNT}:{resource}"
    harness(file_systems=[FileSystem("/mnt/a", arn)], **BY_IDS)
    grants = Synthesized(stack).grants()
    wanted = [arn, f"arn:<Partition>:{service}:<Region>:<AccountId>:file-system/*"]
    assert [grants[f"{service}:{verb}"] for verb in verbs] == [wanted, wanted]


@pytest.mark.parametrize("is_apart", [False, True])
def test_a_file_system_of_the_app_is_opened_to_the_harness_once(harness, stack, is_apart):
    home = new_stack(name="Storage", app=stack.node.root) if is_apart else stack
    vpc = ec2.Vpc(home, "Vpc", max_azs=1)
    files = efs.FileSystem(home, "Files", vpc=vpc)
    harness(vpc=vpc, file_systems=[FileSystem(f"/mnt/{id}", files.add_access_point(id)) for id in "ab"])
    result = Synthesized(stack)
    rule = result.one("SecurityGroupIngress")
    assert (rule["FromPort"], rule["ToPort"]) == (2049, 2049)
    assert deployed(rule["SourceSecurityGroupId"]).startswith("<AgentSecurityGroup")
    if not is_apart:
        assert result.id_of("MountTarget") in result.resources[result.id_of("Harness")]["DependsOn"]


@pytest.mark.parametrize(
    ("choose", "warnings"),
    [
        (lambda vpc: None, ["harness-zones"]),
        (lambda vpc: ec2.SubnetSelection(subnet_group_name="Private"), ["harness-zones"]),
        (lambda vpc: ec2.SubnetSelection(availability_zones=vpc.availability_zones[:1]), []),
        (lambda vpc: vpc.private_subnets[:1], []),
    ],
)
def test_subnets_that_are_chosen_without_regard_to_zones_get_a_warning(harness, stack, choose, warnings):
    vpc = ec2.Vpc(stack, "Vpc")
    harness(vpc=vpc, vpc_subnets=choose(vpc))
    assert Synthesized(stack).warnings == warnings


def test_a_closed_security_group_may_reach_the_file_system_and_a_users_own_rule_is_not_doubled(
    harness, stack
):
    vpc = ec2.Vpc(stack, "Vpc", max_azs=1)
    files = efs.FileSystem(stack, "Files", vpc=vpc)
    closed = ec2.SecurityGroup(stack, "Closed", vpc=vpc, allow_all_outbound=False)
    made = harness(
        vpc=vpc, security_groups=[closed], file_systems=[FileSystem("/mnt/a", files.add_access_point("A"))]
    )
    assert Synthesized(stack).one("SecurityGroupEgress")["ToPort"] == 2049
    files.connections.allow_default_port_from(made.connections)
    assert Synthesized(stack).one("SecurityGroupIngress")["ToPort"] == 2049
