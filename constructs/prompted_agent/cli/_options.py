"""What the commands' arguments have in common."""

import argparse

from prompted_agent.findings import Location
from prompted_agent.prompts import ReadOptions
from prompted_agent.targets import TARGETS, Spec


def add_pairs(parser: argparse.ArgumentParser, flag: str, help: str) -> None:
    """Add a repeatable `flag K=V`. Its value is a list of pairs, ready for `dict`."""
    parser.add_argument(flag, type=_pair, action="append", default=[], metavar="K=V", help=help)


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form KEY=VALUE")
    return key, value


def add_model_and_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="ID", help="a model id, profile id or ARN; wins over agent.toml")
    parser.add_argument("--target", choices=TARGETS, default="agent", help="the service to use")


def read_options(options: argparse.Namespace) -> ReadOptions:
    """How to read a folder, with the arguments laid over its agent.toml."""
    overrides = {"model": options.model, "variables": dict(getattr(options, "var", ()))}
    return ReadOptions([overrides], Location("command line"), stand_ins=True)


def select_text(spec: Spec, options: argparse.Namespace) -> str:
    """The variants that --context selects."""
    from prompted_agent.runtime.prompts import added_text, choose_variants

    variants = spec.folder.variant_texts
    return added_text(variants, choose_variants(variants, dict(options.context)))
