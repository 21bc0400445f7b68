"""How many conversations `test --coverage` takes, for 21 sentences and 25 cases.

Each case needs one sentence, and 14 sentences are needed. The model obeys exactly what it is sent. A figure
counts every conversation, also the 25 in which the cases first pass, and is the worst of 5 shuffles.
"""

import contextlib
import io
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from prompted_agent.cli import main as prompted_agent

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from runtime_support import Server, chat_completion, read_chat

TOPICS = """refunds delivery hours parking pets vouchers repairs invoices samples warranty assembly recycling
    discounts payment complaints storage newsletters insurance collection engraving photographs""".split()  # noqa: SIM905
GUARDED, CASES, SHUFFLES = 14, 25, 5


def count(root, target, shares_words, seed):
    choose = random.Random(seed)
    guarded = choose.sample(TOPICS, GUARDED)
    needs = choose.sample([*guarded, *choose.choices(guarded, k=CASES - GUARDED)], CASES)
    rules = {topic: f"Send questions about {topic} to the manager." for topic in TOPICS}
    questions = {
        f"Customer{number} asks about {topic if shares_words else 'something'}.": rules[topic]
        for number, topic in enumerate(needs)
    }
    (root / "agent.toml").write_text(f'model = "us.amazon.nova-pro-v1:0"\ntarget = "{target}"')
    (root / "instruction.md").write_text(" ".join(rules.values()))
    (root / "cases.yaml").write_text(
        json.dumps({"cases": [{"ask": each, "equals": "Yes"} for each in questions]})
    )

    def obey(request):
        (_, system), (_, question), *_ = read_chat(request)
        return chat_completion(
            "<answer>" * (target == "agent") + ("Yes" if questions[question] in system else "No")
        )

    with (
        Server() as server,
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        server.queue(*[obey] * 1000)
        assert not prompted_agent(
            ["test", str(root), "--coverage", "--format", "json", "--base-url", server.url]
        )
    found = {each["text"]: each["status"] for each in json.loads(out.getvalue())["coverage"]}
    assert found == {rules[topic]: "guarded" if topic in guarded else "unnoticed" for topic in TOPICS}
    return len(server.requests)


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as directory:
        for shares_words, label in (
            (True, "share a word with their sentence"),
            (False, "share no word with it"),
        ):
            counts = [
                count(Path(directory), target, shares_words, seed)
                for target in ("agent", "harness")
                for seed in range(SHUFFLES)
            ]
            pairs = len(TOPICS) * CASES
            print(f"coverage: where cases {label}, at most {max(counts)} conversations, of {pairs} pairs")
