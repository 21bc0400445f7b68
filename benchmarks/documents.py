"""What documents add to `check`, and how long a first local search takes. Each is a whole process."""

import random
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import PLAIN, as_process, seconds

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from runtime_support import Server, chat_completion

# By its path, since this file has the name of that folder.
write_pdf = runpy.run_path(str(Path(sys.path[0], "documents/writing.py")))["write_pdf"]
ROUNDS, BYTES = 5, 10_000
SETTINGS = 'model = "us.amazon.nova-pro-v1:0"\ntarget = "agent"\n'
LISTED = '[documents]\ndescription = "The handbook."\n'


def list_words(script, generator):
    """A vocabulary of 20,000 made-up words."""
    if script == "English":
        return [
            "".join(generator.choices("etaoinshrdlucmfwyp", k=generator.randint(2, 9))) + " "
            for _ in range(20_000)
        ]
    kanji = [chr(code) for code in range(0x4E00, 0x4E00 + 2000)]
    endings = ["は", "を", "の", "します。", "できます。"]
    return ["".join(generator.choices(kanji, k=2)) + generator.choice(endings) for _ in range(20_000)]


def write_folder(root, script, count):
    """Returns its name, and a question that finds something."""
    generator, folder = random.Random(1), root / f"{script}{count}"
    words = list_words(script, generator)
    (folder / "documents").mkdir(parents=True)
    (folder / "agent.toml").write_text(SETTINGS + (LISTED if count else ""))
    (folder / "instruction.md").write_text(
        "You answer questions about the town's library, from its handbook."
    )
    for number in range(count):
        text = "".join(generator.choices(words, k=2500)).encode()[:BYTES].decode(errors="ignore")
        (folder / f"documents/{number}.md").write_text(text, "utf-8")
    return folder.name, "".join(words[:8])


def main(root, server):
    cli, commands = ("-m", "prompted_agent"), {}
    for script, count in (*(("English", count) for count in (0, 1, 1000, 10_000)), ("Japanese", 1000)):
        name, question = write_folder(root, script, count)
        commands["check", script, count] = (*cli, "check", "--strict", name)
        # With one base and nothing else, a question to Nova is one search and one call of the model.
        commands["search", script, count] = (*cli, "ask", name, question, "--base-url", server.url)
    commands["L1"] = (
        Path(__file__).resolve().with_name("synthesize.py"),
        "l1.smallest",
        "1",
        root / "l1.out",
    )
    server.queue(*[chat_completion("<answer>Yes")] * len(commands) * (ROUNDS + 1))
    turns = [[as_process(root, *command) for command in commands.values()] for _ in range(ROUNDS + 1)]
    best = dict(zip(commands, map(min, zip(*turns[1:], strict=True)), strict=True))
    bare, full = best["check", "English", 0], best["check", "English", 1000]
    print(
        f"documents: check of 1,000 takes {full:.2f} s, {full / bare:.2f} times the {bare:.2f} s without them"
    )
    for script in ("English", "Japanese"):
        own = best["search", script, 1000]
        print(
            f"documents: a first search of 1,000 in {script} takes {own:.2f} s, {own / best['L1']:.2f} of L1"
        )
    for step in ("check", "search"):
        # Start-up is the time with one document. With 100, the rest is within the noise of that.
        one, few, many = (best[step, "English", count] for count in (1, 1000, 10_000))
        growth = (many - one) / (few - one)
        print(f"documents: {step} of 10,000 takes {growth:.1f} times 1,000, without start-up")
    name, _ = write_folder(root, "English", 2)
    for number in range(100_000):
        (root / name / f"documents/{number}.txt").touch()
    print(f"documents: refusing 100,000 takes {seconds(lambda: refuse(root, *cli, 'check', name)):.2f} s")


def pdfs(root, server):
    """Each has 10 pages of 50 lines."""
    generator, commands = random.Random(1), {}
    words = list_words("English", generator)
    for count in (1, 100, 1000):
        name, question = write_folder(root / f"pdfs{count}", "English", 1)
        folder = root / f"pdfs{count}" / name
        for number in range(count):
            pages = ("\n".join("".join(generator.choices(words, k=10)) for _ in range(50)) for _ in range(10))
            (folder / f"documents/{number}.pdf").write_bytes(write_pdf(*pages))
        commands[count] = ("-m", "prompted_agent", "ask", folder, question, "--base-url", server.url)
    commands["L1"] = (
        Path(__file__).resolve().with_name("synthesize.py"),
        "l1.smallest",
        "1",
        root / "l1.out",
    )
    server.queue(*[chat_completion("<answer>Yes")] * 9)
    turns = [[as_process(root, *command) for command in commands.values()] for _ in range(3)]
    one, few, many, l1 = map(min, zip(*turns, strict=True))
    print(f"documents: a first search of 100 PDFs takes {few:.2f} s, {few / l1:.2f} of L1")
    print(f"documents: one of 1,000 takes {(many - one) / (few - one):.1f} times that, without start-up")


def refuse(root, *command):
    done = subprocess.run([sys.executable, *command], cwd=root, env=PLAIN, capture_output=True, text=True)
    assert "pass the limit" in done.stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, Server() as running:
        main(Path(directory), running)
        pdfs(Path(directory), running)
