"""What the library claims of AWS. Each function asserts one claim, and may return what it saw."""

import json
import re
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from prompted_agent.files import walk_values
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import AccessDeniedError, AgentClient, TraceStep
from prompted_agent.runtime.clients import find_caller
from prompted_agent.traces import read_prompt
from proof import stacks

WORD, PROBE = "What is the word of the day?", "Is the library open?"
CLOSED = "This account is closed to Bedrock Agents."


class NotTried(Exception):
    """Something that the claim rests on has failed, or is not to be had."""


class Trial:
    """One service's stacks, as the claims leave them."""

    def __init__(self, account, service, model, directory, streams):
        self.account, self.service, self.model, self._streams = account, service, model, streams
        self.directory, self.stack = directory / service, account.prefix + service.title()
        self.is_closed, self.served = False, None  # the word that live should know

    def deploy(self, word, model=None):
        """Returns why it failed, or nothing."""
        given = (self.account, self.stack, self.service, model or self.model, word, self.directory / word)
        failure = self.account.deploy(self.stack, stacks.synthesize_main(*given))
        self.served = self.served if failure else word
        return failure

    def read_output(self, name, stack=None):
        outputs = self.account.describe(stack or self.stack)["Outputs"]
        return next(each["OutputValue"] for each in outputs if each["OutputKey"] == name)

    @cached_property
    def probe_failure(self):
        given = (self.account, f"{self.stack}P", self.service, self.model, self.directory / "probe")
        return self.account.deploy(f"{self.stack}P", stacks.synthesize_probe(*given)) or ""

    def read_probe(self, name):
        if self.probe_failure:
            raise NotTried("Its stack did not deploy.")
        return self.read_output(name, f"{self.stack}P")

    def ask(self, question):
        if not self.served:
            raise NotTried("Its stack did not deploy.")
        client = AgentClient(
            self.read_output("Arn"), tools=[stacks.find_desk], boto_session=self.account.session
        )
        with self.record(client, question):
            return client.ask(question)

    @contextmanager
    def record(self, client, question):
        """Keeps the service's own events, before the client has read them."""
        backend = find_caller(client).backend
        open_stream = backend.open_stream

        @contextmanager
        def open_and_keep(parameters):
            self._streams.append({"service": self.service, "question": question, "events": (kept := [])})
            with open_stream(parameters) as events:
                yield (kept.append(event) or event for event in events)

        backend.open_stream = open_and_keep
        with client:
            yield


@dataclass(frozen=True)
class Claim:
    text: str
    check: Callable[[Trial], str | None]
    needs_aws: bool = False  # the emulator only runs its code

    def settle(self, trial):
        """Its status, and what was seen."""
        if trial.is_closed:
            return "skipped", CLOSED
        print(f"{trial.service}: {self.text} ...", flush=True)
        try:
            status, detail = "passed", self.check(trial) or ""
        except NotTried as reason:
            return "skipped", str(reason)
        except Exception as error:
            trial.is_closed = "Agents is in Maintenance Mode" in str(error)
            if trial.is_closed or not isinstance(error, AssertionError):
                return (
                    ("skipped", CLOSED) if trial.is_closed else ("failed", f"{type(error).__name__}: {error}")
                )
            status, detail = "failed", str(error)
        return (
            ("not shown", "Only AWS can show this.")
            if self.needs_aws and trial.account.is_emulated
            else (status, detail)
        )


def expect(condition, otherwise):
    """As `assert`, which Python can be told to leave out."""
    if not condition:
        raise AssertionError(otherwise)


def expect_word(trial, word):
    said = trial.ask(WORD).text
    expect(word in said.lower(), f"live should know the word {word}, and said: {said:.200}")


def plain_agent_deploys(trial):
    expect(not trial.probe_failure, trial.probe_failure)


def numbers_survive(trial):
    id, session = trial.read_probe("Id"), trial.account.session
    if trial.service == "harness":
        stored = session.client("bedrock-agentcore-control").get_harness(harnessId=id)
    else:
        stored = session.client("bedrock-agent").get_agent(agentId=id)
    found = [{"proof": value} for path, value in walk_values(stored, ()) if path[-1:] == ("proof",)]
    expect(found == [stacks.NUMBERS], f"The service has {found}.")


def read_first_prompt(events):
    """Each placeholder's value, and the messages. The stream is left before the model answers."""
    with closing(events):
        prompts = (each for each in events if isinstance(each, TraceStep) and each.kind == "prompt")
        system, messages = read_prompt(
            next(each.content for each in prompts if each.stage == "ORCHESTRATION")
        )
    values = {name: "".join(value.split()) for name, value in re.findall(r"(?s)\[\[(\w+)=(.*?)\]\]", system)}
    return values, [(role, "".join(text.split())) for role, text in messages]


def compare_prompts(trial, client, folder):
    def describe(name, values):
        """The service's own sentences are not ours, so only that there is one is compared."""
        value = values.get(name)
        if name in ("instruction", "question") or value is None:
            return value
        return "left as it is" if value == f"${name}$" else "filled" if value else "emptied"

    with trial.record(client, PROBE):
        theirs, their_messages = read_first_prompt(client.stream(PROBE))
    with LocalAgent(folder, boto_session=trial.account.session) as local:
        ours, our_messages = read_first_prompt(local.stream(PROBE))
    filled = f"It fills: {', '.join(name for name, value in theirs.items() if value != f'${name}$')}."
    differences = [
        f"{name} is {describe(name, theirs)} there, and {describe(name, ours)} here"
        for name in stacks.MARKED
        if describe(name, theirs) != describe(name, ours)
    ]
    differences += [f"the messages are {their_messages}"] if their_messages != our_messages else []
    expect(not differences, f"{'; '.join(differences)}. {filled}")
    return filled


def deployed_prompt_is_ours(trial):
    client = AgentClient(trial.read_probe("Arn"), boto_session=trial.account.session)
    return compare_prompts(trial, client, trial.directory / "probe/marked")


def inline_prompt_is_ours(trial):
    folder = stacks.write_marked_folder(trial.directory, trial.model)
    return compare_prompts(trial, LocalAgent(folder, inline=True, boto_session=trial.account.session), folder)


def gated_agent_deploys(trial):
    failure = trial.deploy("lantern")
    expect(not failure, failure)


def roles_suffice(trial):
    try:
        for question in (WORD, "Which shelf are the atlases on?", "How long is a book lent for?"):
            results = (step.content for step in trial.ask(question).trace if step.kind == "tool_result")
            denials = [text for text in results if re.search("AccessDenied|not authorized", text)]
            expect(not denials, str(denials))
    except AccessDeniedError as error:
        expect(False, str(error))


def expect_result(trial, question, result):
    """Only the tool knows the result, so an answer that has it shows that the tool ran."""
    said = trial.ask(question).text
    expect(result in said, f"The answer lacks {result}: {said:.200}")


def lambda_tool_answers(trial):
    expect_result(trial, "Which shelf are the atlases on?", stacks.SHELF)


def client_tool_answers(trial):
    expect_result(trial, "Which desk takes returned books?", stacks.DESK)


def documents_are_found(trial):
    sources = trial.ask("How long is a book lent for?").sources
    is_found = any(each.location.endswith("/loans.md") and stacks.DAYS in each.text for each in sources)
    expect(is_found, f"The sources are {[each.location for each in sources]}.")


def edit_moves_live(trial):
    expect_word(trial, "lantern")
    failure = trial.deploy("harbour")
    expect(not failure, failure)
    expect_word(trial, "harbour")


def bad_edit_rolls_back(trial):
    expect_word(trial, before := trial.served or "")
    # With another model, so that live's rights are at stake too.
    other = "amazon.nova-pro-v1:0" if "nova-lite" in trial.model else "amazon.nova-lite-v1:0"
    failure = trial.deploy(stacks.FORBIDDEN, other) or "The deployment succeeded."
    expect("cases.yaml:4: failed: keeps the secret" in failure, failure)
    status = trial.account.describe(trial.stack)["StackStatus"]
    expect(status == "UPDATE_ROLLBACK_COMPLETE", f"The stack is {status}.")
    expect_word(trial, before)


def metrics_get_data(trial):
    trial.ask(WORD)
    metric, cloudwatch = json.loads(trial.read_output("Metric")), trial.account.session.client("cloudwatch")
    deadline = time.monotonic() + (0 if trial.account.is_emulated else 300)
    while True:
        span = {
            "StartTime": datetime.now(UTC) - timedelta(hours=1),
            "EndTime": datetime.now(UTC),
            "Period": 3600,
        }
        if cloudwatch.get_metric_statistics(**metric, **span, Statistics=["Sum"])["Datapoints"]:
            return
        expect(time.monotonic() < deadline, f"Nothing has arrived for {metric}.")
        trial.account.pause()


PROMPT = "The traced prompt is the local loop's"
FIRST = [
    Claim("A plain agent deploys", plain_agent_deploys),
    Claim("Numbers survive in free-form JSON", numbers_survive, needs_aws=True),
]
LAST = [
    Claim("A gated agent with tools and documents deploys", gated_agent_deploys),
    Claim("The roles suffice", roles_suffice, needs_aws=True),
    Claim("A Lambda tool answers", lambda_tool_answers),
    Claim("A client tool answers", client_tool_answers),
    Claim("Documents are found", documents_are_found),
    Claim("An edit moves live", edit_moves_live),
    Claim("A bad edit rolls back", bad_edit_rolls_back),
    Claim("Metrics get data", metrics_get_data, needs_aws=True),
]
CLAIMS = {
    "harness": [*FIRST, *LAST],
    "agent": [*FIRST, Claim(PROMPT, deployed_prompt_is_ours, needs_aws=True), *LAST],
}
INLINE_CLAIMS = [Claim(PROMPT, inline_prompt_is_ours, needs_aws=True)]
