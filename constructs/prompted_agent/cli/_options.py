"""What the commands' arguments have in common."""

import argparse
import re

from prompted_agent.findings import Location, UsageError
from prompted_agent.prompts import ReadOptions, RegionSource
from prompted_agent.targets import TARGETS, Spec


def add_pairs(parser: argparse.ArgumentParser, flag: str, help: str) -> None:
    """Add a repeatable `flag K=V`. Its value is a list of pairs, ready for `dict`."""
    parser.add_argument(flag, type=_pair, action="append", default=[], metavar="K=V", help=help)


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form KEY=VALUE")
    return key, value


def add_folder_arguments(parser: argparse.ArgumentParser) -> None:
    """What a construct, or a subclass of one, would add to a folder."""
    help = "a layer beneath the folder, as a subclass adds one"
    parser.add_argument("--layer", action="append", default=[], metavar="DIR|package:NAME/PATH", help=help)
    add_pairs(parser, "--var", "a variable's value")


def add_model_and_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="ID", help="a model id, profile id or ARN; wins over agent.toml")
    parser.add_argument(
        "--target", choices=TARGETS, help="the service; by default agent.toml's, or else agent"
    )


def add_region(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--region", metavar="R", help="the stack's region, for inference profiles")


def read_options(options: argparse.Namespace) -> ReadOptions:
    """How to read a folder, with the arguments laid over its agent.toml."""
    region = getattr(options, "region", None)
    if region is not None and not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", region):
        raise UsageError(f"--region is {region!r}. Give a region's code, such as us-east-1.")
    return ReadOptions(
        [{"model": options.model, "variables": dict(options.var)}],
        Location("command line"),
        stand_ins=True,
        region=RegionSource(lambda: region) if region else None,
        beneath=options.layer,
    )


def select_text(spec: Spec, options: argparse.Namespace) -> str:
    """The variants that --context selects."""
    from prompted_agent.runtime.prompts import added_text, choose_variants

    variants = spec.folder.variant_texts
    return added_text(variants, choose_variants(variants, dict(options.context)))
