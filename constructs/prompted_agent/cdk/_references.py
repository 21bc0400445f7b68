"""Finds the id and the ARN of whatever form a resource was given in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from aws_cdk import CfnResource, Duration, Fn, Reference, Token, Tokenization

from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._features import KnowledgeBase
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.checks import GUARDRAIL_PINNED, RANGE, check_length, check_pattern, check_text
from prompted_agent.findings import Finding, Location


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


def l1_property(construct: object, name: str) -> Any:
    """A property of an L1 resource, or of the one inside an L2. None for an import or a string."""
    node = getattr(construct, "node", None)
    candidates = [construct, *node.children] if node else []
    tables = (each._cfn_properties for each in candidates if isinstance(each, CfnResource))
    return next((table[name] for table in tables if table.get(name)), None)


def _attribute_name(text: str) -> str:
    """The attribute that a token refers to, such as `GuardrailArn`. Found without resolving it early."""
    token = Tokenization.reverse_complete_string(text) if TOKEN_MARKER.fullmatch(text) else None
    return token.display_name if isinstance(token, Reference) else ""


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


def model_names(model: object, where: Location) -> tuple[str, str | None]:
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


def function_arn(name: str, function: object, where: Location) -> str:
    arn = first_of(function, "function_arn", "attr_arn")
    if not isinstance(arn, str) or not (arn.startswith("arn:") or is_token(arn)):
        refuse_argument(name, function, "a Lambda function, or its ARN", where)
    return arn


def whole_units(name: str, duration: object, unit: str, where: Location) -> float | None:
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


@dataclass
class Guardrail:
    identifier: str
    arn: str
    version: str
    key_arn: str | None
    findings: list[Finding] = field(default_factory=list)

    @property
    def configuration(self) -> dict[str, str]:
        return {"guardrailIdentifier": self.identifier, "guardrailVersion": self.version}


def read_guardrail(given: object, version: object, facts: StackFacts, where: Location) -> Guardrail | None:
    if given is None:
        if version is not None:
            refuse_argument("guardrail", given, "the guardrail that guardrail_version belongs to", where)
        return None
    identifier = first_of(given, "guardrail_arn", "attr_guardrail_arn")
    if not isinstance(identifier, str):
        refuse_argument("guardrail", given, "an id, an ARN or a guardrail construct", where)
    is_l1_version = hasattr(given, "guardrail_version_ref")
    if version is None:
        version = given if is_l1_version else getattr(given, "guardrail_version", "DRAFT")
    number = first_of(as_text(version), "attr_version")
    if not isinstance(number, str):
        refuse_argument("guardrail_version", version, 'a number, "DRAFT" or a CfnGuardrailVersion', where)
    key = getattr(given, "kms_key", None)
    key_arn = key.key_arn if key else l1_property(given, "kmsKeyArn")
    guardrail = Guardrail(identifier, as_arn(identifier, facts.arn("guardrail/")), number, key_arn)
    pattern = r"(arn:[^:]+:bedrock:[a-z0-9-]+:\d{12}:guardrail/)?[a-z0-9]+"
    guardrail.findings += check_pattern("guardrail", identifier, pattern, "Give its id or its ARN.", where)
    fix = 'Give up to 8 digits, or "DRAFT".'
    guardrail.findings += check_pattern("guardrail_version", number, r"\d{1,8}|DRAFT", fix, where)
    if _holds_edits_back(given, identifier, number):
        message = "The guardrail is defined in this app, and edits to it do not reach the pinned version."
        fix = 'Cut a new version with each edit, or leave out guardrail_version to use "DRAFT".'
        guardrail.findings.append(GUARDRAIL_PINNED.at(where, message, fix))
    return guardrail


def _holds_edits_back(given: object, identifier: str, version: str) -> bool:
    if version == "DRAFT" or not _attribute_name(identifier).startswith("Guardrail"):
        return False
    if hasattr(given, "guardrail_version_ref"):
        return is_token(getattr(given, "guardrail_identifier", ""))
    # The alpha construct cuts a new version whenever it is edited.
    if hasattr(given, "create_version"):
        return not is_token(version)
    return not (is_token(version) and _same_target(identifier, version))


def _same_target(*texts: str) -> bool:
    tokens = [Tokenization.reverse_complete_string(text) for text in texts if TOKEN_MARKER.fullmatch(text)]
    paths = [token.target.node.path for token in tokens if isinstance(token, Reference)]
    return len(paths) == len(texts) and len(set(paths)) == 1


def knowledge_base_names(entry: KnowledgeBase, facts: StackFacts) -> tuple[str, str]:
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


def check_knowledge_base(entry: KnowledgeBase, id: str) -> Iterator[Finding]:
    fix = "Give its 10 letters and digits, its ARN or its construct."
    yield from check_pattern("The knowledge base's id", id, "[0-9a-zA-Z]{10}", fix, entry._where)
    yield from check_length("The knowledge base's description", entry.description or "", 200, entry._where)
    yield from check_text("The knowledge base's description", entry.description, entry._where)


def listed(name: str, given: object, kind: type[Any] | tuple[type[Any], ...], where: Location) -> list[Any]:
    """The items of a list argument, each of the right kind. A single item counts as a list of one."""
    items = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    for item in items:
        if not isinstance(item, kind):
            kinds = " or ".join(
                f"{each.__name__}(...)" for each in (kind if isinstance(kind, tuple) else (kind,))
            )
            refuse_argument(f"An item of {name}", item, kinds, where)
    return items
