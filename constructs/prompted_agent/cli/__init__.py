"""The `prompted-agent` command. Each command is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from prompted_agent._terminal import printable
from prompted_agent.cli._report import format_findings
from prompted_agent.findings import PromptError, UsageError

__all__ = ["main"]

_COMMANDS = {
    "init": "write a new prompt folder, a template to edit, or a whole CDK app",
    "check": "name every mistake in prompt folders",
    "render": "show what the model would be sent",
    "ask": "put a question to a folder or to a deployed agent",
    "chat": "hold a conversation with a folder or a deployed agent",
    "test": "run the cases of prompt folders",
    "serve": "answer InvokeAgent or InvokeHarness for a folder, on this machine",
    "trace": "show a saved trace step by step, or make a case of it",
    "import": "write a prompt folder from an existing agent",
    "diff": "compare the prompts of two folders, git revisions, templates or cdk.out directories",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line. Returns 0 when fine, 1 for errors found and 2 for a wrong call."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        # A legacy Windows code page cannot print every prompt.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="prompted-agent", description="Work with an agent's prompt folder.")
    parser.add_argument("--version", action="store_true", help="show the version, and exit")
    if arguments[:1] == ["--version"]:
        from prompted_agent.scaffolding import find_distribution

        print(f"{found.name} {found.version}" if (found := find_distribution()) else "prompted-agent")
        return 0
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        # Only the chosen command is imported, so that `check` never pays for the others.
        if arguments[:1] == [name]:
            module = import_module(f"{__name__}._{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except UsageError as error:
        print(f"prompted-agent {options.command}: {printable(str(error))}", file=sys.stderr)
        return 2
    except PromptError as error:
        print(format_findings(error.findings, sys.stderr), file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has what it wants; keep the interpreter's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return status
