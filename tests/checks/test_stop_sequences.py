"""A stop sequence that comes before the answer."""

import json

import pytest

from helpers import NOVA, SAFETY, SONNET, agent_files, findings_of, template

ASKS = {"ORCHESTRATION.json": template(f"$instruction$ Reply in <answer>. {SAFETY}")}
REACT = {"ORCHESTRATION/suffix.md": "Be kind."}
PREFILLED = {"ORCHESTRATION.json": template(f"$instruction$ {SAFETY}", last="$agent_scratchpad$<answer>")}


@pytest.mark.parametrize(
    ("files", "step", "stop", "model", "tag"),
    [
        (ASKS, "ORCHESTRATION", "<answer>", SONNET, "<answer>"),
        (ASKS, "ORCHESTRATION", "\n<answer", SONNET, "<answer>"),
        (REACT, "ORCHESTRATION", "</thinking>", SONNET, "</thinking>"),
        ({"PRE_PROCESSING/prefix.md": "Sort."}, "PRE_PROCESSING", "</category>", SONNET, "</category>"),
        ({"POST_PROCESSING/prefix.md": "Fix."}, "POST_PROCESSING", "<final", SONNET, "<final_response>"),
        (ASKS, "ORCHESTRATION", "</answer>", SONNET, None),
        (ASKS, "ORCHESTRATION", "</thinking>", SONNET, None),
        (ASKS, "ORCHESTRATION", "\n\n", SONNET, None),
        ({"ORCHESTRATION.json": template()}, "ORCHESTRATION", "<answer>", SONNET, None),
        (PREFILLED, "ORCHESTRATION", "<answer>", NOVA, None),
        (REACT, "ORCHESTRATION", "\n<thinking>", NOVA, None),
    ],
)
def test_a_stop_sequence_is_reported_only_where_the_reply_must_pass_it(folder, files, step, stop, model, tag):
    settings = f"steps.{step}.inference.stop_sequences = [{json.dumps(stop)}]"
    found = [each for each in findings_of(folder(agent_files(files, settings, model))) if "stop" in each.rule]
    assert [(each.rule, each.line, f"at {tag}," in each.message) for each in found] == (
        [("stop-before-answer", 2, True)] if tag else []
    )
