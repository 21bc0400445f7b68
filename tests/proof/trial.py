"""One service's stacks, as the claims leave them, and how a claim gets its result."""

from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from prompted_agent.runtime import AgentClient
from prompted_agent.runtime.cases import Subject
from proof import stacks
from proof.report import say

CLOSED = "This account is closed to Bedrock Agents."


class NotTried(Exception):
    """Something that the claim rests on has failed, or is not to be had."""


class Trial:
    def __init__(self, account, service, model, directory):
        self.account, self.service, self.model = account, service, model
        self.directory, self.stack = directory / service, account.prefix + service.title()
        self.results, self.streams = {}, []
        self.served = None  # the word that live should know
        self.has_probe = False

    def synthesize(self):
        """All at once, so that a model which the region lacks is refused before anything is billed."""
        given = (self.account, self.stack, self.service, self.model)
        self._assemblies = {
            word: stacks.synthesize_main(*given, word, self.directory / word) for word in stacks.WORDS
        }
        given = (self.account, f"{self.stack}P", self.service, self.model)
        self._probe = stacks.synthesize_probe(*given, self.directory / "probe")

    def deploy(self, word):
        """Returns why it failed, or nothing."""
        failure = self.account.deploy(self.stack, self._assemblies[word])
        self.served = self.served if failure else word
        return failure

    def deploy_probe(self):
        failure = self.account.deploy(f"{self.stack}P", self._probe)
        self.has_probe = not failure
        return failure

    def read_output(self, name, stack=None):
        outputs = self.account.describe(stack or self.stack)["Outputs"]
        return next(each["OutputValue"] for each in outputs if each["OutputKey"] == name)

    def read_probe(self, name):
        if not self.has_probe:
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
        backend = Subject.of(client).caller.backend
        open_stream = backend.open_stream

        @contextmanager
        def open_and_keep(parameters):
            self.streams.append({"service": self.service, "question": question, "events": (kept := [])})
            with open_stream(parameters) as events:
                yield (kept.append(event) or event for event in events)

        backend.open_stream = open_and_keep
        with client:
            yield

    def settle(self, claim):
        """Keeps the claim's status, and what was seen."""
        if ("skipped", CLOSED) in self.results.values():
            self.results[claim.check] = "skipped", CLOSED
        else:
            say(f"{self.service}: {claim.text} ...")
            self.results[claim.check] = self._try(claim)

    def _try(self, claim):
        try:
            status, detail = "passed", claim.check(self) or ""
        except NotTried as reason:
            return "skipped", str(reason)
        except AssertionError as error:
            status, detail = "failed", str(error)
        except Exception as error:
            if "Agents is in Maintenance Mode" in str(error):
                return "skipped", CLOSED
            if f"{self.account.caller} is not authorized" in str(error):
                return "skipped", f"Your own credentials lack a right: {error}"
            return "failed", f"{type(error).__name__}: {error}"
        if claim.needs_aws and self.account.is_emulated:
            return "not shown", "Only AWS can show this."
        return status, detail


@dataclass(frozen=True)
class Claim:
    text: str
    check: Callable[[Trial], str | None]
    needs_aws: bool = False  # the emulator only runs its code
