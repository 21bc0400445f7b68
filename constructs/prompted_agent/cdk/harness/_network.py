"""Places a harness in a VPC."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aws_cdk import Resource
from constructs import Construct, IDependable

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._references import first_of, read_list
from prompted_agent.findings import Location
from prompted_agent.targets.harness import FileSystem

_SELECTION = (
    "availability_zones",
    "one_per_az",
    "subnet_filters",
    "subnet_group_name",
    "subnets",
    "subnet_type",
)


class Placement(NamedTuple):
    subnets: list[str]
    security_groups: list[str]
    connections: aws_cdk.aws_ec2.Connections
    dependencies: list[IDependable]  # what has to exist before a session can pull its image, and mount
    names_zones: bool  # whether the user chose the zones, or the subnets themselves


def place_in_vpc(
    scope: Construct,
    vpc: aws_cdk.aws_ec2.IVpc | None,
    subnets: aws_cdk.aws_ec2.SubnetSelection | Sequence[str] | None,
    groups: Sequence[aws_cdk.aws_ec2.ISecurityGroup | str] | None,
    mounts: Sequence[FileSystem],
    where: Location,
) -> Placement | None:
    """Without `vpc`, the subnets and groups are given by their ids."""
    if vpc is None and subnets is None and not groups:
        return None
    from aws_cdk import aws_ec2 as ec2

    given = read_list("security_groups", groups, object, where)
    members = [
        ec2.SecurityGroup.from_security_group_id(scope, f"SecurityGroup{number}", group)
        if isinstance(group, str)
        else group
        for number, group in enumerate(given)
    ]
    dependencies, names_zones = [], True
    if isinstance(subnets, list | tuple):
        ids = [first_of(subnet, "subnet_id") for subnet in subnets]
    elif vpc is not None and hasattr(vpc, "select_subnets"):
        selection: Any = subnets or {}
        if not isinstance(selection, Mapping):
            selection = {name: getattr(subnets, name) for name in _SELECTION}
        names_zones = any(selection.get(name) for name in ("availability_zones", "subnet_filters", "subnets"))
        chosen = vpc.select_subnets(**selection)
        ids, dependencies = chosen.subnet_ids, [chosen.internet_connectivity_established]
    else:
        refuse_argument("vpc", vpc, "a VPC, or else the ids of the subnets as vpc_subnets=[...]", where)
    if vpc is not None and not members:
        members = [ec2.SecurityGroup(scope, "SecurityGroup", vpc=vpc, description="Sessions of a harness")]
    for file_system in filter(None, map(_find_file_system, mounts)):
        for group in file_system.connections.security_groups:
            _open_nfs(group, members)
        dependencies.append(file_system.mount_targets_available)
    connections = ec2.Connections(security_groups=members)
    return Placement(
        ids, [group.security_group_id for group in members], connections, dependencies, names_zones
    )


def _open_nfs(
    server: aws_cdk.aws_ec2.ISecurityGroup, clients: Sequence[aws_cdk.aws_ec2.ISecurityGroup]
) -> None:
    """Not `connections.allow_to`, which warns of a group that allows all outbound traffic already."""
    from aws_cdk.aws_ec2 import Port

    port = Port.tcp(2049)
    for client in clients:
        # A remote rule is in the harness's stack, which refers to the file system's already.
        server.add_ingress_rule(client, port, remote_rule=True)
        if not client.allow_all_outbound:
            client.add_egress_rule(server, port)


def _find_file_system(mount: FileSystem) -> aws_cdk.aws_efs.IFileSystem | None:
    """Only one that this app defines: another may have the rule already, and a second would be refused."""
    if mount.access_point is None:
        return None
    from aws_cdk.aws_efs import AccessPoint

    if isinstance(mount.access_point, AccessPoint) and Resource.is_owned_resource(
        mount.access_point.file_system
    ):
        return mount.access_point.file_system
    return None
