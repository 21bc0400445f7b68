"""One CDK app, to be timed from outside: `synthesize.py CONTENDER.FUNCTION AGENTS OUTDIR`.

On Linux it prints the processor time and peak memory of Python and Node.
"""

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path

from aws_cdk import App, Stack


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
    module, function = contender.split(".")
    add_agent = getattr(import_module(f"contenders.{module}"), function)
    app = App(outdir=outdir)
    stack = Stack(app, "Stack")
    prompts = (
        Path(__file__).parent / "contenders" / ("harness_prompts" if function == "harness" else "prompts")
    )
    for number in range(int(agents)):
        add_agent(stack, f"Agent{number}", prompts)
    app.synth()
    print(json.dumps(measure_processes() if sys.platform == "linux" else {}))


if __name__ == "__main__":
    main(*sys.argv[1:])
