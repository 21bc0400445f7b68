"""A function's Lambda layer: runtime/, and the prompts of the agents that this function is connected to."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, cast

from aws_cdk import IResolveContext, Stack
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from aws_cdk.aws_s3_assets import Asset
from constructs import Construct

from prompted_agent.cdk._assets import asset_of
from prompted_agent.cdk._internals import find_function_resource
from prompted_agent.cdk._later import write_later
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


def add_layer(function: object, services: Iterable[str] = ()) -> RuntimeLayer | None:
    """The function's own layer, now with botocore's models of `services`. None if it has five others."""
    owned = owned_function(function)
    # Two `SingletonFunction` constructs may be one function, so it is known by its resource.
    resource = find_function_resource(owned)
    stack, id = resource.stack, _ID + resource.node.addr[-8:]
    layer = cast(RuntimeLayer | None, stack.node.try_find_child(id))
    if layer is None:
        layer = RuntimeLayer(stack, id)
        try:
            owned.add_layers(layer.version)
        except RuntimeError:
            stack.node.try_remove_child(id)
            return None
    layer.services.update(services)
    return layer


class _PendingCode(lambda_.Code):
    def bind(self, scope: Construct) -> lambda_.CodeConfig:
        return lambda_.CodeConfig(s3_location=s3.Location(bucket_name="pending", object_key="pending"))


class RuntimeLayer(Construct):
    """Its content is staged when the template is rendered, since even an aspect may still add to it."""

    def __init__(self, stack: Stack, id: str) -> None:
        super().__init__(stack, id)
        self.bundles: dict[str | None, tuple[str, str]] = {}  # a digest and a text, by the connection's name
        self.services: set[str] = set()
        self.version = lambda_.LayerVersion(self, "Layer", code=_PendingCode(), description="prompted-agent")
        self._stack, self._resource = stack, cast(lambda_.CfnLayerVersion, self.version.node.default_child)
        self._resource.content = write_later(self._describe_content)
        self._staged: dict[str, dict[str, str]] = {}

    def _describe_content(self, context: IResolveContext) -> dict[str, str]:
        bundles = dict(self.bundles.values())
        id = f"{_ID}Code" + hashlib.sha256(repr(sorted([*bundles, *self.services])).encode()).hexdigest()[:16]
        if id not in self._staged:
            # Layers with the same content share one asset.
            asset = cast(Asset | None, self._stack.node.try_find_child(id)) or self._stage(id, bundles)
            asset.add_resource_metadata(self._resource, "Content")
            self._staged[id] = {"s3Bucket": asset.s3_bucket_name, "s3Key": asset.s3_object_key}
        return self._staged[id]

    def _stage(self, id: str, bundles: Mapping[str, str]) -> Asset:
        content = read_runtime_files(self.services)
        content |= {f"{BUNDLE_FOLDER}/{name}.json": text.encode() for name, text in bundles.items()}
        return asset_of(self._stack, id, {f"python/{name}": data for name, data in content.items()})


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
