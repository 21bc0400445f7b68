"""The one Lambda layer of a stack: runtime/, and the prompts of the agents connected there."""

import hashlib
import re
from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import jsii
from aws_cdk import Aspects, CfnResource, IAspect, Stack
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from constructs import Construct, IConstruct

from prompted_agent.cdk._assets import asset_of
from prompted_agent.runtime.prompts import BUNDLE_FOLDER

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


def add_layer(function: object, bundles: Mapping[str, str]) -> bool:
    """Give a function the layer, with these bundles in it. False where it has five layers already."""
    owned = owned_function(function)
    stack = Stack.of(owned)
    layer = stack.node.try_find_child(_ID) or _RuntimeLayer(stack, _ID)
    assert isinstance(layer, _RuntimeLayer)
    layer.bundles.update(bundles)
    # Singletons of one kind are one function, which their ARN shows.
    identity = repr(stack.resolve(owned.function_arn))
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


@jsii.implements(IAspect)
class _RuntimeLayer(Construct):
    """Its content is staged by an aspect, since any later `connect` may still add to it."""

    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        self.bundles: dict[str, str] = {}
        self.users: set[str] = set()
        self.version = lambda_.LayerVersion(self, "Layer", code=_PendingCode(), description="prompted-agent")
        resource = self.version.node.default_child
        assert isinstance(resource, CfnResource)
        Aspects.of(resource).add(self)

    def visit(self, node: IConstruct) -> None:
        assert isinstance(node, lambda_.CfnLayerVersion)
        id = "Code" + hashlib.sha256(repr(sorted(self.bundles)).encode()).hexdigest()[:8]
        if self.node.try_find_child(id):
            return
        package = files("prompted_agent")
        modules = {"__init__.py": package / "__init__.py", **_find_modules(package / "runtime", "runtime")}
        content = {f"python/prompted_agent/{name}": file.read_text("utf-8") for name, file in modules.items()}
        content |= {f"python/{BUNDLE_FOLDER}/{name}.json": text for name, text in self.bundles.items()}
        asset = asset_of(self, id, content)
        node.content = node.ContentProperty(s3_bucket=asset.s3_bucket_name, s3_key=asset.s3_object_key)
        asset.add_resource_metadata(node, "Content")


def _find_modules(folder: Traversable, path: str) -> dict[str, Traversable]:
    modules: dict[str, Traversable] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            modules |= _find_modules(entry, f"{path}/{entry.name}")
        elif entry.name.endswith(".py"):
            modules[f"{path}/{entry.name}"] = entry
    return modules
