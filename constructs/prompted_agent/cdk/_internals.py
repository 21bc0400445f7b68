"""Every use of the CDK that is protected or undocumented.

Each has a test, and fails loudly, so that a change in the CDK cannot become a wrong template.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from aws_cdk import Aws, CfnResource, Reference, Stack, Token, Tokenization, Validations
from constructs import IConstruct

from prompted_agent._tokens import TOKEN_MARKER, is_list_token, is_token
from prompted_agent.cloudformation import is_intrinsic

# The context key behind `cdk synth --no-staging`.
NO_STAGING = "aws:cdk:disable-asset-staging"


class UnsupportedCdkError(RuntimeError):
    def __init__(self, problem: str) -> None:
        super().__init__(
            f"This release of aws-cdk-lib does not work as prompted-agent expects: {problem}. "
            "Upgrade prompted-agent, or pin aws-cdk-lib to an earlier release."
        )


def read_l1_properties(resource: CfnResource, *, may_be_empty: bool = False) -> dict[str, Any]:
    """The unresolved properties of an L1 resource, without its raw overrides.

    The typed getters turn a lazy value into an empty struct.
    """
    properties = getattr(resource, "_cfn_properties", None)
    if properties is None or not (properties or may_be_empty):
        raise UnsupportedCdkError(f"the properties of {resource.node.path} cannot be read")
    return dict(properties)


class RecordsOverrides(CfnResource):
    """Put before an L1 class, it remembers the raw overrides of properties. The CDK cannot read them back."""

    overrides: tuple[tuple[str, Any], ...] = ()  # each path and value, in the order given

    def add_override(self, path: str, value: Any) -> None:
        super().add_override(path, value)
        if path.partition(".")[0] == "Properties":
            self.overrides += ((path, value),)


def apply_overrides(properties: Mapping[str, Any], overrides: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The properties as the template will have them. Keys are in lower case, so `tools` and `Tools` are one.

    The CDK merges only as it writes the template, which is too late to act. A test holds this to its result.
    """
    changes: dict[str, Any] = {}
    for path, value in overrides:
        *parents, last = re.split(r"(?<!\\)\.", path.lower())
        table = changes
        for key in parents:
            if not isinstance(table.get(key), dict):
                table[key] = {}
            table = table[key]
        table[last] = _lower_keys(value)
    merged = _merge(_lower_keys(properties), changes.get("properties", {}))
    return merged if isinstance(merged, dict) else {}


def _merge(old: Any, change: Any) -> Any:
    """A table merges into a table, or into a list by index. None deletes, and so does ending up empty."""
    if not isinstance(change, dict) or is_intrinsic(change):
        return change
    merged = {}
    if isinstance(old, list):
        merged = {str(index): item for index, item in enumerate(old)}
    elif isinstance(old, dict) and not is_intrinsic(old):
        merged = dict(old)
    for key, value in change.items():
        merged[key] = _merge(merged.get(key), value)
        if value is None or (isinstance(value, dict) and not merged[key]):
            del merged[key]
    if isinstance(old, list):
        return [merged[index] for index in sorted(filter(str.isdigit, merged), key=int)]
    return merged


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_lower_keys, value))
    if not isinstance(value, Mapping):
        return value
    if is_intrinsic(value):
        return dict(value)
    return {str(key).lower(): _lower_keys(item) for key, item in value.items() if item is not None}


def verify_overrides_are_recorded(stack: Stack) -> None:
    """The CDK's other ways to override a property have to go through `add_override`."""
    probe = RecordsOverrides(stack, "PromptedAgentProbe", type="Custom::Probe")
    probe.add_property_override("A", 1)
    probe.add_property_deletion_override("B")
    probe.add_deletion_override("Properties.C")
    stack.node.try_remove_child("PromptedAgentProbe")
    if probe.overrides != (("Properties.A", 1), ("Properties.B", None), ("Properties.C", None)):
        raise UnsupportedCdkError("the overrides of a property cannot be seen")


def find_function_resource(function: Any) -> CfnResource:
    """The L1 of a `Function`, or of a `SingletonFunction`, which keeps it elsewhere in the stack."""
    resource = function.permissions_node.default_child
    if not isinstance(resource, CfnResource):
        raise UnsupportedCdkError(f"the resource of {function.node.path} cannot be found")
    return resource


def is_resolvable(value: object) -> bool:
    """Whether it is an `IResolvable`, which Python has no class for."""
    return hasattr(type(value), "creation_stack")


def find_reference(text: str) -> tuple[IConstruct, str] | None:
    """The construct and attribute, such as `GuardrailArn`, that a token refers to, without resolving it."""
    token = Tokenization.reverse_complete_string(text) if TOKEN_MARKER.fullmatch(text) else None
    return (token.target, token.display_name) if isinstance(token, Reference) else None


def find_resource(text: str) -> CfnResource | None:
    """The resource of this app that a token refers to."""
    target, _ = find_reference(text) or (None, "")
    return target if isinstance(target, CfnResource) else None


@cache
def verify_token_formats() -> None:
    """Code that never loads the CDK knows a token by its spelling."""
    number, items = Token.as_number(Aws.REGION), Token.as_list(Aws.REGION)
    if not (TOKEN_MARKER.fullmatch(Aws.REGION) and is_token(number) and is_list_token(items)):
        raise UnsupportedCdkError("tokens are spelt in a new way")


def acknowledge(scope: IConstruct, reasons: Mapping[str, str]) -> None:
    """Give cdk-nag the reason for each of these findings."""
    # `Validations.acknowledge` would read the :: of an ARN as a plugin's name.
    scope.node.add_metadata(_find_acknowledgements_key(), dict(reasons))


def acknowledge_wildcards(scope: IConstruct, reasons: Mapping[str, str]) -> None:
    """Each resource with a * is named as `spell_for_nag` has it."""
    acknowledge(scope, {f"AwsSolutions-IAM5[Resource::{name}]": reason for name, reason in reasons.items()})


def spell_for_nag(resolved: Any) -> str:
    if isinstance(resolved, dict) and "Fn::Join" in resolved:
        separator, items = resolved["Fn::Join"]
        return str(separator.join(map(spell_for_nag, items)))
    if isinstance(resolved, dict) and "Fn::GetAtt" in resolved:
        return f"<{'.'.join(resolved['Fn::GetAtt'])}>"
    if isinstance(resolved, dict) and resolved.keys() & {"Fn::ImportValue", "Fn::Sub"}:
        return re.sub(r"\$\{(.*?)\}", r"<\1>", spell_for_nag(next(iter(resolved.values()))))
    if isinstance(resolved, dict) and "Ref" not in resolved:
        return json.dumps(resolved, separators=(",", ":"))
    return f"<{resolved['Ref']}>" if isinstance(resolved, dict) and "Ref" in resolved else str(resolved)


@cache
def _find_acknowledgements_key() -> str:
    key = getattr(Validations, "ACKNOWLEDGED_RULES_METADATA_KEY", None)
    if not isinstance(key, str):
        raise UnsupportedCdkError("acknowledgements are kept in a new place")
    return key


def is_role_left_to_others(role: IConstruct) -> bool:
    """Whether `Role.customize_roles` has the role's policies reported, in place of deployed."""
    setting = role.node.try_get_context("@aws-cdk/iam:customizeRoles")
    if setting is None:
        return False
    if not isinstance(setting, dict):
        raise UnsupportedCdkError("customized roles are noted in a new way")
    return bool(
        setting.get("preventSynthesis", True) or role.node.path in setting.get("usePrecreatedRoles", {})
    )


def find_log_retention_helper(stack: Stack) -> IConstruct:
    """The one function of a stack that serves every `LogRetention`."""
    helper = stack.node.try_find_child("LogRetentionaae0aa3c5b4d4f87b02d85b201efdd8a")
    if helper is None:
        raise UnsupportedCdkError("the function that sets a log's retention cannot be found")
    return helper
