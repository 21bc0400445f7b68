"""The one Lambda layer of a stack: runtime/, and the prompts of the agents connected there."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, cast

import jsii
from aws_cdk import IAnyProducer, IResolveContext, Lazy, Stack
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from constructs import Construct

from prompted_agent.cdk._assets import asset_of
from prompted_agent.runtime.prompts import BUNDLE_FOLDER, MODELS_FOLDER

_ID = "PromptedAgentRuntime"
_OLDEST_PYTHON = (3, 11)


def owned_function(function: object) -> Any:
    """The function of this app that `function` is, or is an alias or a version of. None if imported."""
    while isinstance(function, lambda_.QualifiedFunctionBase):
        function = function.lambda_
    return function if isinstance(function, lambda_.Function | lambda_.SingletonFunction) else None


def why_no_layer(function: object) -> str | None:
    owned = owned_function(function)
    if owned is None:
        return "it is not defined in this app"
    version = re.fullmatch(r"python(\d+)\.(\d+)", owned.runtime.name)
    if version is None:
        return "it is not a Python zip function"
    return "its Python is older than 3.11" if tuple(map(int, version.groups())) < _OLDEST_PYTHON else None


def find_layer(function: object) -> _RuntimeLayer:
    stack = Stack.of(owned_function(function))
    return cast(_RuntimeLayer, stack.node.try_find_child(_ID)) or _RuntimeLayer(stack, _ID)


def add_layer(function: object, services: Iterable[str] = ()) -> bool:
    """Give a function the layer, with botocore's models of `services`. False if it has five already."""
    owned, layer = owned_function(function), find_layer(function)
    layer.services.update(services)
    # Two `SingletonFunction` constructs may be one function, so it is known by its ARN.
    identity = repr(Stack.of(owned).resolve(owned.function_arn))
    if identity not in layer.users:
        try:
            owned.add_layers(layer.version)
        except RuntimeError:
            return False
        layer.users.add(identity)
    return True


class _PendingCode(lambda_.Code):
    def bind(self, scope: Construct) -> lambda_.CodeConfig:
        return lambda_.CodeConfig(s3_location=s3.Location(bucket_name="pending", object_key="pending"))


@jsii.implements(IAnyProducer)
class _RuntimeLayer(Construct):
    """Its content is staged when the template is rendered, since even an aspect may still add to it."""

    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        self.bundles: dict[object, tuple[str, str]] = {}  # each connection's digest and text
        self.services: set[str] = set()
        self.users: set[str] = set()
        self.version = lambda_.LayerVersion(self, "Layer", code=_PendingCode(), description="prompted-agent")
        self._resource = cast(lambda_.CfnLayerVersion, self.version.node.default_child)
        self._resource.content = Lazy.uncached_any(self)
        self._staged: dict[str, dict[str, str]] = {}

    def produce(self, context: IResolveContext) -> dict[str, str]:
        bundles = dict(self.bundles.values())
        id = "Code" + hashlib.sha256(repr(sorted([*bundles, *self.services])).encode()).hexdigest()[:8]
        if id not in self._staged:
            content = read_runtime_files(self.services)
            content |= {f"{BUNDLE_FOLDER}/{name}.json": text.encode() for name, text in bundles.items()}
            asset = asset_of(self, id, {f"python/{name}": data for name, data in content.items()})
            asset.add_resource_metadata(self._resource, "Content")
            self._staged[id] = {"s3Bucket": asset.s3_bucket_name, "s3Key": asset.s3_object_key}
        return self._staged[id]


def read_runtime_files(services: Iterable[str]) -> dict[str, bytes]:
    """runtime/, and botocore's model of each service, by their paths from a place on `sys.path`."""
    package = files("prompted_agent")
    modules = {"__init__.py": package / "__init__.py", **_find_files(package / "runtime", "runtime", ".py")}
    content = {f"prompted_agent/{name}": file.read_text("utf-8").encode() for name, file in modules.items()}
    for service in services:
        models = _find_files(files("botocore") / "data" / service, f"{MODELS_FOLDER}/{service}", "")
        content |= {name: file.read_bytes() for name, file in models.items()}
    return content


def _find_files(folder: Traversable, path: str, extension: str) -> dict[str, Traversable]:
    modules: dict[str, Traversable] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            modules |= _find_files(entry, f"{path}/{entry.name}", extension)
        elif entry.name.endswith(extension):
            modules[f"{path}/{entry.name}"] = entry
    return modules
