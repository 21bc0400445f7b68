"""One CDK app, to be timed from outside: `synthesize.py CONTENDER.FUNCTION AGENTS OUTDIR`.

It prints its jsii round trips and, on Linux, the processor time and peak memory of Python and Node.
"""

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path

from jsii._kernel.providers.process import _NodeProcess

# Four resources each, and a stack holds 500.
AGENTS_PER_STACK = 100


def list_processes(pid="self"):
    process = Path("/proc", pid)
    yield process
    for file in process.glob("task/*/children"):
        for child in file.read_text().split():
            yield from list_processes(child)


def measure_processes():
    megabytes = ticks = 0
    for process in list_processes():
        megabytes += int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) / 1024
        # User and system time, its own and that of the children that have ended.
        ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    return {"megabytes": megabytes, "processor": ticks / os.sysconf("SC_CLK_TCK")}


def main(contender, agents, outdir):
    trips, send = 0, _NodeProcess.send

    def counted(*arguments):
        nonlocal trips
        trips += 1
        return send(*arguments)

    _NodeProcess.send = counted
    from aws_cdk import App, Stack

    module, function = contender.split(".")
    add_agent = getattr(import_module(f"contenders.{module}"), function)
    app = App(outdir=outdir)
    for number in range(int(agents)):
        if number % AGENTS_PER_STACK == 0:
            stack = Stack(app, f"Stack{number}")
        add_agent(stack, f"Agent{number}", Path(__file__).parent / "contenders/prompts")
    app.synth()
    print(json.dumps({"trips": trips, **(measure_processes() if sys.platform == "linux" else {})}))


if __name__ == "__main__":
    main(*sys.argv[1:])
