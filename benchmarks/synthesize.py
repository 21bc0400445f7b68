"""One CDK app, to be timed from outside: `synthesize.py CONTENDER AGENTS OUTDIR`.

It prints its jsii round trips, where its time went, and the peak memory of Python and Node (on Linux).
"""

import json
import re
import sys
import time
from collections import Counter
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
    spent, send = Counter(), _NodeProcess.send

    def counted(process, request, response_type):
        started = time.perf_counter()
        response = send(process, request, response_type)
        # Completing a callback hands control back to the synthesis that made it.
        synthesizes = getattr(request, "method", "") == "synth" or "Complete" in type(request).__name__
        spent["synthesis" if synthesizes else "calls"] += time.perf_counter() - started
        spent["trips"] += 1
        return response

    _NodeProcess.send = counted
    from aws_cdk import App, Stack

    add_agent = import_module(f"contenders.{contender}").smallest
    app = App(outdir=outdir)
    spent.clear()
    started = time.perf_counter()
    for number in range(int(agents)):
        if number % AGENTS_PER_STACK == 0:
            stack = Stack(app, f"Stack{number}")
        add_agent(stack, f"Agent{number}", Path(__file__).parent / "contenders/prompts")
    app.synth()
    spent["python"] = time.perf_counter() - started - spent["synthesis"] - spent["calls"]
    print(json.dumps({**spent, "megabytes": peak_kilobytes() / 1024 if sys.platform == "linux" else None}))


if __name__ == "__main__":
    main(*sys.argv[1:])
