"""One CDK app, to be timed from outside: `synthesize.py CONTENDER AGENTS OUTDIR`.

It prints its jsii round trips, and the peak memory of Python and Node together (Linux only).
"""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

from jsii._kernel.providers.process import _NodeProcess

# Four resources each, and a stack holds 500.
AGENTS_PER_STACK = 100


def peak_kilobytes(pid="self"):
    process = Path("/proc", pid)
    children = [child for file in process.glob("task/*/children") for child in file.read_text().split()]
    return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) + sum(
        map(peak_kilobytes, children)
    )


def main(contender, agents, outdir):
    trips, send = 0, _NodeProcess.send

    def counted(*arguments):
        nonlocal trips
        trips += 1
        return send(*arguments)

    _NodeProcess.send = counted
    from aws_cdk import App, Stack

    add_agent = import_module(f"contenders.{contender}").smallest
    app = App(outdir=outdir)
    for number in range(int(agents)):
        if number % AGENTS_PER_STACK == 0:
            stack = Stack(app, f"Stack{number}")
        add_agent(stack, f"Agent{number}", Path(__file__).parent / "contenders/prompts")
    app.synth()
    print(
        json.dumps(
            {"trips": trips, "megabytes": peak_kilobytes() / 1024 if sys.platform == "linux" else None}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
