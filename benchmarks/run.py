"""Every benchmark, side by side in one run. Only ratios within a run mean anything."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import line_counts

HERE = Path(__file__).resolve().parent
# Each group is measured against its first, which is hand-written L1 with the same resources.
AGENTS = ("l1.smallest", "alpha.smallest", "ours.smallest")
HARNESSES = ("l1.harness", "ours.harness")
MEASURES = ("seconds", "processor", "megabytes")
SIZES = (1, 40)
SCRIPTS = (
    "stream.py",
    "async_streams.py",
    "cold_start.py",
    "refusals.py",
    "cases.py",
    "coverage_cost.py",
    "installed_size.py",
    "documents.py",
    "serving.py",
)
SETTINGS = {
    "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION": "20",
    "AWS_EC2_METADATA_DISABLED": "true",
    "PYTHONDONTWRITEBYTECODE": "",  # an installed package has its bytecode, so this checkout needs it too
}


def timed(*arguments):
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | SETTINGS, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - started, done.stdout


def synthesize(contender, agents):
    with tempfile.TemporaryDirectory() as outdir:
        seconds, output = timed(HERE / "synthesize.py", contender, str(agents), outdir)
    return {"seconds": seconds, **json.loads(output.splitlines()[-1])}


def synthesis(contenders, rounds):
    """Prints the comparison, and returns the seconds of a one-agent L1 synthesis."""
    l1 = contenders[0]
    for contender in contenders:
        synthesize(contender, 1)  # fills jsii's and Python's caches
    runs = {(contender, size): [] for size in SIZES for contender in contenders}
    for size in SIZES:
        # One agent differs by a few percent at most, so it needs more rounds. The order rotates.
        for turn in range(rounds * (4 if size == 1 else 1)):
            first = turn % len(contenders)
            for contender in contenders[first:] + contenders[:first]:
                runs[contender, size].append(synthesize(contender, size))

    # Other work on the machine only ever adds, so the lowest figure is the steadiest.
    def best(contender, size, measure):
        return min(run.get(measure, float("nan")) for run in runs[contender, size])

    for contender, size in runs:
        own = {name: best(contender, size, name) for name in MEASURES}
        figures = (f"{name} {own[name]:.2f} ({own[name] / best(l1, size, name):.2f} × L1)" for name in own)
        print(f"{size} of {contender}:", ", ".join(figures))
    return best(l1, 1, "seconds")


def checking(rounds, l1_seconds):
    seconds = {}
    for count in (1, 100, 1000):
        with tempfile.TemporaryDirectory() as parent:
            for number in range(count):
                folder = shutil.copytree(HERE / "contenders/prompts", Path(parent, str(number)))
                (folder / "agent.toml").write_text('model = "us.amazon.nova-pro-v1:0"\n')
                # Distinct texts, so that no cache helps.
                for file in (folder / "instruction.txt", folder / "ORCHESTRATION.json"):
                    file.write_text(
                        file.read_text().replace("these", f"these {number}").replace("five", str(number))
                    )
            command = ("-m", "prompted_agent", "check", "--strict", parent)
            seconds[count] = min(timed(*command)[0] for _ in range(rounds * 3))
    share = f"1/{l1_seconds / seconds[1]:.0f}"
    print(f"check, one folder: {seconds[1] * 1000:.0f} ms, {share} of a one-agent L1 synthesis")
    each = [(seconds[high] - seconds[low]) / (high - low) * 1000 for low, high in ((1, 100), (100, 1000))]
    print(f"check, each further folder: {each[0]:.2f} ms up to 100, {each[1]:.2f} ms from 100 to 1,000")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs of each case; the best counts")
    parser.add_argument("--synthesis", action="store_true", help="measure only the synthesis")
    options = parser.parse_args()
    l1_seconds = synthesis(AGENTS, options.rounds)
    synthesis(HARNESSES, options.rounds)
    if options.synthesis:
        return
    line_counts.main()
    checking(options.rounds, l1_seconds)
    for script in SCRIPTS:
        print(timed(HERE / script)[1], end="")


if __name__ == "__main__":
    main()
