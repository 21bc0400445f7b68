"""`prompted-agent serve DIR`."""

import argparse
import sys

from prompted_agent.cli._agents import (
    add_running_arguments,
    check_running_options,
    describe_local,
    read_setup,
)
from prompted_agent.findings import UsageError
from prompted_agent.local.loading import load_tools
from prompted_agent.runtime import AgentError, ConfigurationError
from prompted_agent.serving import OPERATIONS, ServedFolder, serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    add_running_arguments(parser, can_be_inline=False)
    help = "as --tools, but they are handed to the caller"
    parser.add_argument(
        "--client-tools", action="append", default=[], metavar="MODULE|FILE[:FUNCTION]", help=help
    )
    parser.add_argument("--port", type=int, default=8765, metavar="N", help="8765 by default; 0 for any")


def run(options: argparse.Namespace) -> int:
    check_running_options(options, runs_a_folder=True)
    try:
        folder = ServedFolder(
            read_setup(options.folder, options, []),
            load_tools(options.tools),
            load_tools(options.client_tools),
        )
    except ConfigurationError as error:
        raise UsageError(str(error)) from None
    except AgentError as error:
        print(f"prompted-agent serve: {error}", file=sys.stderr)
        return 1
    operation = OPERATIONS[folder.service.target]

    def announce(url: str) -> None:
        endpoints = (f"{name}={url}" for name in operation.endpoint_variables)
        print(f"PROMPTED_AGENT_ARN={operation.arn}", *endpoints, sep="\n", flush=True)

    try:
        describe_local(folder.service)
        serve(folder, options.port, announce)
    finally:
        folder.service.close()
    return 0
