"""Reads the released facts off the package, by its public names alone."""

import contextlib
import inspect
import io
import json
import re
from importlib import import_module

from helpers import read_page
from prompted_agent import runtime
from prompted_agent.cli import main
from released.apps import APPS
from synthesis import Synthesized, new_stack

PUBLIC = ("", ".runtime", ".langchain", ".testing", ".cli", ".local", ".cases")
# Every property of these is deployed text, a digest or a name.
PINNED_WHOLE = re.compile(r"AWS::Bedrock(::Agent|AgentCore::)")
NOT_CONSTRUCTED = ("AgentAlias", "Case", "HarnessEndpoint")  # users are given these
CREATE_ONLY = ("PolicyName", "RoleName", "FunctionName", "LayerName", "Principal", "SourceArn")


def parameters_of(function):
    return [
        [name, declared.kind.name, "required" if declared.default is declared.empty else _default(declared)]
        for name, declared in inspect.signature(function).parameters.items()
        if name not in ("self", "cls") and not name.startswith("_")
    ]


def _default(declared):
    return re.sub(r" at 0x\w+", "", repr(declared.default))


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


def deployed(app, root):
    """The logical ids with their types, the names, the deployed text and the digests."""
    result, facts = synthesized(app, root), {}
    for id, resource in result.resources.items():
        facts[id] = resource["Type"]
        properties = resource.get("Properties", {})
        names = properties if PINNED_WHOLE.match(resource["Type"]) else CREATE_ONLY
        facts |= {f"{id}.{name}": properties[name] for name in names if name in properties}
        if resource["Type"] == "AWS::Lambda::Function":
            variables = properties.get("Environment", {}).get("Variables", {})
            facts |= {f"{id}.{name}": value for name, value in variables.items()}
    for bundle in result.directory.glob("asset.*/python/prompted_agent_bundles/*.json"):
        facts["bundle"] = json.loads(bundle.read_bytes())
    return facts
