"""Finds the id and the ARN of whatever form a resource was given in."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar, cast

from aws_cdk import CfnResource, Duration, Fn, Token

from prompted_agent._accepted import FunctionLike, GuardrailLike, ModelLike, VersionLike
from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._features import KnowledgeBase
from prompted_agent.cdk._internals import find_reference, find_resource, read_l1_properties
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.checks import RANGE
from prompted_agent.cloudformation import flatten_to_text
from prompted_agent.findings import Location
from prompted_agent.targets import GuardrailValues, KnowledgeBaseValues

Item = TypeVar("Item")


def first_of(value: object, *names: str) -> Any:
    """A string itself, or else the first of these attributes that the object has."""
    if isinstance(value, str):
        return value
    return next((found for name in names if (found := getattr(value, name, None)) is not None), None)


def as_text(value: object) -> Any:
    """A number, or a number token, as text. Anything else is left as it is."""
    if not isinstance(value, int | float):
        return value
    return Token.as_string(value) if is_token(value) else str(value)


def read_l1_property(construct: object, kind: type[CfnResource], name: str) -> Any:
    """A property of an L1 resource, or of the one inside an L2. None for an import or a string."""
    node = getattr(construct, "node", None)
    resources = [each for each in ([construct, *node.children] if node else []) if isinstance(each, kind)]
    return read_l1_properties(resources[0]).get(name) if resources else None


def _attribute_name(text: str) -> str:
    reference = find_reference(text)
    return reference[1] if reference else ""


def is_arn(text: str) -> bool:
    return text.startswith("arn:") or _attribute_name(text).endswith("Arn")


def as_arn(id_or_arn: str, prefix: str) -> str:
    """The ARN, where `prefix` is what an id lacks."""
    if is_arn(id_or_arn):
        return id_or_arn
    if not TOKEN_MARKER.fullmatch(id_or_arn) or _attribute_name(id_or_arn).endswith("Id"):
        return prefix + id_or_arn
    # Only CloudFormation learns which it is. Either way, the ARN follows the first "arn:" of this text.
    return "arn:" + Fn.select(1, Fn.split("arn:", id_or_arn + prefix + id_or_arn))


def read_model(model: ModelLike, where: Location) -> tuple[str, str | None]:
    """A model's id or ARN, and the foundation model behind it where the object tells."""
    profile_id = first_of(model, "inference_profile_id")
    if profile_id and not is_token(profile_id) and "." in profile_id:
        return profile_id, None
    names = ("model_id", "inference_profile_arn", "attr_inference_profile_arn", "model_arn", "invokable_arn")
    text = first_of(model, *names)
    if not isinstance(text, str):
        refuse_argument("model", model, "an id, an ARN or a CDK model object", where)
    source = getattr(model, "inference_profile_model", None) or getattr(model, "model_source", None)
    base = source.get("copyFrom") if isinstance(source, dict) else first_of(source, "copy_from", *names)
    return text, base


def read_function_arn(name: str, function: FunctionLike, where: Location) -> str:
    arn = first_of(function, "function_arn", "attr_arn")
    if not isinstance(arn, str) or not (arn.startswith("arn:") or is_token(arn)):
        refuse_argument(name, function, "a Lambda function, or its ARN", where)
    return arn


def read_duration(
    name: str, duration: Duration | None, unit: Literal["seconds", "days"], where: Location
) -> float | None:
    if duration is None:
        return None
    if not isinstance(duration, Duration):
        refuse_argument(name, duration, f"a Duration, such as Duration.{unit}(...)", where)
    try:
        amount: float = getattr(duration, f"to_{unit}")()
    except RuntimeError:
        fix = f"Give it as Duration.{unit}(...)."
        refuse([RANGE.at(where, f"{name} is not a whole number of {unit}.", fix)])
    return amount


def read_guardrail(
    given: GuardrailLike | None, version: VersionLike | None, facts: StackFacts, where: Location
) -> GuardrailValues | None:
    if given is None:
        if version is not None:
            refuse_argument("guardrail", given, "the guardrail that guardrail_version belongs to", where)
        return None
    identifier = first_of(given, "guardrail_arn", "attr_guardrail_arn")
    if not isinstance(identifier, str):
        refuse_argument("guardrail", given, "an id, an ARN or a guardrail construct", where)
    is_l1_version = hasattr(given, "guardrail_version_ref")
    own_version = given if is_l1_version else getattr(given, "guardrail_version", "DRAFT")
    chosen = own_version if version is None else version
    number = first_of(as_text(chosen), "attr_version")
    if not isinstance(number, str):
        refuse_argument("guardrail_version", chosen, 'a number, "DRAFT" or a CfnGuardrailVersion', where)
    properties, key = _read_guardrail_properties(identifier), getattr(given, "kms_key", None)
    return GuardrailValues(
        identifier,
        as_arn(identifier, facts.arn("guardrail/")),
        number,
        key.key_arn if key else properties.get("kmsKeyArn"),
        _read_guardrail_profile(properties.get("crossRegionConfig"), facts),
        _holds_edits_back(given, identifier, number),
    )


def _read_guardrail_profile(cross_region: object, facts: StackFacts) -> str | None:
    """The ARN, in every region, of the profile by which a guardrail is applied across regions."""
    resolved = cross_region and facts.stack.resolve(cross_region)
    if not isinstance(resolved, dict):
        return None
    routing = flatten_to_text(resolved.get("guardrailProfileArn", resolved))
    profile = re.search(r"(?:^|guardrail-profile/)([\w.:-]+)$", routing)
    return facts.arn(f"guardrail-profile/{profile[1] if profile else '*'}", region="*")


def _read_guardrail_properties(identifier: str) -> dict[str, Any]:
    """Those of the guardrail that a token refers to, also by way of a version. Empty for an import."""
    target = find_resource(identifier)
    if target is None or not target.cfn_resource_type.startswith("AWS::Bedrock::Guardrail"):
        return {}
    properties = read_l1_properties(target, may_be_empty=True)
    versioned = properties.get("guardrailIdentifier")
    return _read_guardrail_properties(versioned) if versioned else properties


def _holds_edits_back(given: object, identifier: str, version: str) -> bool:
    """Whether the guardrail is defined in this app, and the version in use does not follow its edits."""
    if version == "DRAFT" or not _attribute_name(identifier).startswith("Guardrail"):
        return False
    if hasattr(given, "guardrail_version_ref"):
        return is_token(getattr(given, "guardrail_identifier", ""))
    # The alpha construct cuts a new version whenever it is edited.
    if hasattr(given, "create_version"):
        return not is_token(version)
    guardrail, numbered = find_reference(identifier), find_reference(version)
    return not (guardrail and numbered and guardrail[0].node.path == numbered[0].node.path)


def read_knowledge_base(entry: KnowledgeBase, facts: StackFacts) -> KnowledgeBaseValues:
    kind = {True: "MANAGED", False: "VECTOR", None: None}[entry.managed]
    values = KnowledgeBaseValues(
        *_name_knowledge_base(entry, facts), entry.description, entry._where, entry.name, type=kind
    )
    if not (node := getattr(entry.knowledge_base, "node", None)):
        return values
    from aws_cdk.aws_bedrock import CfnKnowledgeBase

    configuration = read_l1_property(entry.knowledge_base, CfnKnowledgeBase, "knowledgeBaseConfiguration")
    shown = facts.stack.resolve(configuration or {}).get("type")
    return replace(values, construct_id=node.id, type=shown if isinstance(shown, str) else kind)


def _name_knowledge_base(entry: KnowledgeBase, facts: StackFacts) -> tuple[str, str]:
    """Its id and its ARN."""
    given = entry.knowledge_base
    if isinstance(given, str):
        if not is_arn(given):
            return given, facts.arn(f"knowledge-base/{given}")
        return given.rpartition("/")[2] if "/" in given else Fn.select(1, Fn.split("/", given)), given
    holder = given if hasattr(given, "knowledge_base_id") else getattr(given, "knowledge_base_ref", None)
    id = first_of(holder, "knowledge_base_id")
    if not isinstance(id, str):
        refuse_argument("The knowledge base", given, "an id, an ARN or its construct", entry._where)
    return id, first_of(holder, "knowledge_base_arn") or facts.arn(f"knowledge-base/{id}")


def read_list(
    name: str, given: Sequence[Item] | None, kind: type | tuple[type, ...], where: Location
) -> list[Item]:
    """The items of a list argument, each of the right kind. A single item counts as a list of one."""
    if given is None:
        return []
    items = list(given) if isinstance(given, list | tuple) else [cast(Item, given)]
    for item in items:
        if not isinstance(item, kind):
            kinds = kind if isinstance(kind, tuple) else (kind,)
            refuse_argument(
                f"An item of {name}", item, " or ".join(f"{each.__name__}(...)" for each in kinds), where
            )
    return items
