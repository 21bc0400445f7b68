"""What the commands' arguments have in common."""

from __future__ import annotations

import argparse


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
    parser.add_argument("--target", choices=("agent", "harness"), default="agent", help="the service to use")
