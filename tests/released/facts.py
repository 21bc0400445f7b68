"""Reads the released facts off the package, by its public names alone."""

import contextlib
import inspect
import io
import json
import re
from functools import cache
from importlib import import_module

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from helpers import read_page
from prompted_agent import runtime
from prompted_agent.cli import main
from released.apps import APPS
from synthesis import Synthesized, new_stack

PUBLIC = ("", ".runtime", ".langchain", ".testing", ".cli", ".local", ".cases")
NOT_CONSTRUCTED = ("AgentAlias", "Case", "HarnessEndpoint")  # users are given these
LASTING = re.compile(r"AWS::(Bedrock|BedrockAgentCore|S3Vectors)::\w+|AWS::S3::Bucket")
NAMES = ("AgentName", "AgentAliasName", "Name")  # a change replaces nothing, but callers and models use them


def parameters_of(function):
    return [
        [name, declared.kind.name, "required" if declared.default is declared.empty else "optional"]
        for name, declared in inspect.signature(function).parameters.items()
        if name not in ("self", "cls") and not name.startswith("_")
    ]


def _members(name, kind):
    short = name.rpartition(".")[2]
    own = [base for base in kind.__mro__ if base.__module__.startswith("prompted_agent")]
    bases = [base for base in kind.__mro__[1:] if base not in own or base.__name__ in runtime.__all__]
    facts = {f"{name} is a {base.__name__}": True for base in bases}
    if any("__init__" in vars(base) for base in own) and short not in NOT_CONSTRUCTED:
        facts[f"{name}()"] = parameters_of(kind.__init__)
    for member in {member for base in own for member in (*vars(base), *inspect.get_annotations(base))}:
        if not member.startswith("_"):
            facts[f"{name}.{member}"] = True
            if callable(value := getattr(kind, member, None)) and inspect.isroutine(value):
                facts[f"{name}.{member}()"] = parameters_of(value)
    return facts


def public_names():
    facts = {}
    for module in (import_module(f"prompted_agent{suffix}") for suffix in PUBLIC):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            facts[name] = True
            if inspect.isclass(value):
                facts |= _members(name, value)
            elif inspect.isfunction(value):
                facts[f"{name}()"] = parameters_of(value)
    return facts


def _help(*command):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main([*command, "--help"])
    return out.getvalue()


def command_line():
    facts = {}
    for command in re.findall(r"^    (\w+) ", _help(), re.M):
        usage = " ".join(_help(command).partition("\n\n")[0].split()).replace("[:FUNCTION]", "")
        for flag, value in re.findall(r"\[(--[\w-]+) ?([^\]]*)\]", usage):
            facts[f"{command} {flag}"] = "takes a value" if value else "takes none"
            for choice in value.strip("{}").split(",") if value.startswith("{") else ():
                facts[f"{command} {flag} {choice}"] = True
        positional = re.sub(r"\[[^\]]*\]", "", usage).split()[3:]
        facts[f"{command}: required arguments"] = len(positional)
    return facts


def rule_ids():
    """From the rules' page, which another test holds to the rules."""
    return dict.fromkeys(re.findall(r'<a id="([\w-]+)">', read_page("rules.md")), True)


def synthesized(app, root):
    stack = new_stack(name="Harbour-1")
    APPS[app](stack, root)
    return Synthesized(stack)


def deployed(result):
    """The logical id of each lasting resource, with its type, its names and its create-only properties."""
    facts = {}
    for id, resource in result.resources.items():
        if _holds_data_or_is_called(id, resource, result):
            facts[id] = resource["Type"]
            for path in (*_list_create_only(resource["Type"]), *([name] for name in NAMES)):
                value = resource.get("Properties")
                for key in path:
                    value = value.get(key) if isinstance(value, dict) else None
                if value is not None:
                    facts[".".join((id, *path))] = value
    return facts


def _holds_data_or_is_called(id, resource, result):
    if resource["Type"] == "AWS::IAM::Role":  # the agent's own, which other accounts' policies may name
        return f'"{id}"' in json.dumps([*result.all("Agent"), *result.all("Harness")])
    if resource["Type"] == "AWS::Logs::LogGroup":
        return "GateRunner" in id
    return LASTING.fullmatch(resource["Type"]) is not None


@cache
def _list_create_only(kind):
    schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", kind).schema
    paths = schema.get("createOnlyProperties", []) + schema.get("conditionalCreateOnlyProperties", [])
    return [path.split("/")[2:] for path in paths]
