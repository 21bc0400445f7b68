"""`ask` sends a step's own settings, or says which it leaves out."""

from helpers import NOVA, agent_files
from runtime_support import chat_completion, converse_reply

STEP = f"""target = "agent"
strategy = "direct"
[steps.ORCHESTRATION]
model = "{NOVA}"
request_fields = {{ mode = "fast" }}"""


def test_ask_sends_the_steps_model_and_request_fields(run, folder, server):
    server.queue(converse_reply("Hi"))
    assert run("ask", folder(agent_files(settings=STEP)), "Hi")[1] == "Hi\n"
    [request] = server.requests
    assert (request.path, request.body["additionalModelRequestFields"]) == (
        f"/model/{NOVA}/converse",
        {"mode": "fast", "inferenceConfig": {"topK": 1}},
    )


def test_ask_names_the_settings_that_another_server_is_not_sent(run, folder, server):
    server.queue(chat_completion("Hi"))
    notes = run(
        "ask", folder(agent_files(settings=STEP)), "Hi", "--base-url", server.url, "--model", "small"
    )[2]
    assert "ORCHESTRATION's mode is left out" in notes
