"""What a Lambda function needs in order to call an agent or a harness."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aws_cdk import Stack
from aws_cdk import aws_iam as iam

from prompted_agent._accepted import aws_cdk
from prompted_agent._call_site import call_site
from prompted_agent._tokens import TOKEN_MARKER, is_token, known_text
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._internals import find_function_resource, read_l1_properties
from prompted_agent.checks import CALLER_TIMEOUT, CONNECTION
from prompted_agent.findings import Finding, Location
from prompted_agent.runtime.prompts import RenderedPrompts, arn_variable, bundle_variable, slot_variable

_MAX_ENVIRONMENT = 4096
_LAMBDAS_OWN_TIMEOUT = 3
_SHORTEST_TIMEOUT = 10


@dataclass
class Connection:
    """A function that has the layer, and so can be given prompts."""

    function: Any
    bundles: dict[str | None, tuple[str, str]]  # of its layer
    name: str | None
    where: Location
    system: str = ""  # the system prompt that it was last given

    def send_prompts(self, prompts: RenderedPrompts) -> None:
        """Give the function these prompts, in place of any that it had."""
        self.system = prompts.system
        text, values = _bundle(prompts)
        bundle = hashlib.sha256(text.encode()).hexdigest()[:32]
        self.bundles[self.name] = bundle, text
        slots = {slot_variable(self.name, slot): value for slot, value in enumerate(values)}
        _set_environment(self.function, {bundle_variable(self.name): bundle, **slots}, self.name, self.where)


def connect_function(
    function: aws_cdk.aws_lambda.IFunction,
    name: str | None,
    arn: str,
    prompts: RenderedPrompts,
    grant: Callable[[iam.IGrantable], object],
    report: Callable[[Finding], None],
    services: Sequence[str],
) -> Connection | None:
    """Grant the call, and give the function its environment and the layer, with the models of `services`."""
    from prompted_agent.cdk._layer import add_layer, owned_function, why_no_layer

    where = call_site()
    if not hasattr(function, "function_arn"):
        refuse_argument("The function to connect", function, "a Lambda function construct", where)
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        refuse_argument("name", name, "letters, digits, - and _", where)
    grant(function)
    obstacle, owned = why_no_layer(function), owned_function(function)
    layer = None if obstacle else add_layer(function, services)
    if not (obstacle or layer):
        refuse([CONNECTION.at(where, "The function has five layers already.", "Remove one.")])
    if owned:
        _set_environment(owned, {arn_variable(name): arn}, name, where)
        _check_timeout(owned, report, where)
    if layer is None:
        steps = [] if owned else [f"set {arn_variable(name)} to the ARN of the alias or endpoint"]
        steps.append("install prompted-agent with its code")
        if prompts.variants:
            steps.append("ship the prompt folder, to pass to AgentClient as prompts=")
        message = f"{function.node.path} gets no layer, because {obstacle}."
        report(CONNECTION.at(where, message, f"By hand, {', and '.join(steps)}.", certain=False))
        return None
    connection = Connection(owned, layer.bundles, name, where)
    if prompts != RenderedPrompts(""):
        connection.send_prompts(prompts)
    return connection


def _check_timeout(
    function: aws_cdk.aws_lambda.Function, report: Callable[[Finding], None], where: Location
) -> None:
    seconds = read_l1_properties(find_function_resource(function)).get("timeout") or _LAMBDAS_OWN_TIMEOUT
    if isinstance(seconds, int | float) and not is_token(seconds) and seconds < _SHORTEST_TIMEOUT:
        message = (
            f"{function.node.path} times out after {seconds:g} seconds, and an answer often takes longer."
        )
        report(
            CALLER_TIMEOUT.at(where, message, "Give the function timeout=Duration.minutes(2), or the like.")
        )


def _set_environment(
    function: aws_cdk.aws_lambda.Function, added: dict[str, str], name: str | None, where: Location
) -> None:
    environment = read_l1_properties(find_function_resource(function)).get("environment")
    before = (Stack.of(function).resolve(environment) or {}).get("variables", {})
    variable = arn_variable(name)
    if (
        variable in before
        and variable in added
        and before[variable] != Stack.of(function).resolve(added[variable])
    ):
        message = f"{function.node.path} is connected to another agent under the same name."
        fix = 'Pass name="..." to connect, and the same name to AgentClient.from_env.'
        refuse([CONNECTION.at(where, message, fix)])
    size = sum(
        len(f"{key}{known_text(v) if isinstance(v, str) else ''}".encode())
        for key, v in (before | added).items()
    )
    if size > _MAX_ENVIRONMENT:
        message = f"The environment of {function.node.path} would pass Lambda's {_MAX_ENVIRONMENT:,} bytes."
        refuse([CONNECTION.at(where, message, "Use fewer tokens in the prompts, or fewer variables.")])
    for key, value in added.items():
        function.add_environment(key, value)


def _bundle(prompts: RenderedPrompts) -> tuple[str, list[str]]:
    """The bundle's text, and the token for each of its slots."""
    slots: dict[str, int] = {}

    def split(text: str) -> list[str | int]:
        chunks = re.split(f"({TOKEN_MARKER.pattern})", text)
        return [
            slots.setdefault(chunk, len(slots)) if index % 2 else chunk for index, chunk in enumerate(chunks)
        ]

    variants = {
        key: {value: split(text) for value, text in texts.items()} for key, texts in prompts.variants.items()
    }
    content: dict[str, object] = {"system": split(prompts.system), "variants": variants}
    if not prompts.takes_added_text:
        content["loses_added_text"] = True
    return json.dumps(content, ensure_ascii=False), list(slots)
