"""Asks for consent, tries each claim, and cleans up whatever happens."""

import argparse
import os
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from prompted_agent import PromptError
from proof.account import RUNTIME_QUOTA, Account
from proof.claims import CLAIMS, INLINE_CLAIMS
from proof.report import save, say, write_table
from proof.stacks import choose_other_model
from proof.trial import Trial

MODEL = "amazon.nova-pro-v1:0"
BILLED = """\
This deploys {count} stacks named {account.prefix}... to the account {account.id}, in {account.region},
and destroys them again. Allow half an hour for each service, and use credentials that last as long.
You are billed for some dozen short questions to {model}, one or two to {other},
a harness's running time, and a little of Lambda, Step Functions, S3, S3 Vectors, embeddings and CloudWatch.
Its assets stay in the CDK's bootstrap bucket."""
BILLED_INLINE = (
    "This deploys nothing. The account {account.id} is billed for one question to {model}, "
    "in {account.region}."
)
NO_RUNTIMES = """\
The AgentCore quota "Total Agents per Account" ({code}) is 0 in {account.region}, so a harness would fail
with "maxAgents limit exceeded". Nothing was done.
Have AWS Support raise it, or give another AWS_REGION, or --only agent."""
# Ctrl-C, `kill`, and a closed terminal, which Windows has no signal for.
STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def read_options(arguments):
    parser = argparse.ArgumentParser(prog="./dev test --aws", description="Try the library's claims on AWS.")
    parser.add_argument("--only", choices=CLAIMS, help="one service; both by default")
    parser.add_argument("--model", default=MODEL, metavar="ID", help=f"a Bedrock model; {MODEL} by default")
    parser.add_argument("--inline", action="store_true", help="only compare the prompt, with no deployment")
    parser.add_argument(
        "--out", type=Path, default=Path("proof-results"), metavar="DIR", help="for the results"
    )
    return parser.parse_args(arguments)


def main(arguments):
    options = read_options(arguments)
    with tempfile.TemporaryDirectory() as directory:
        try:
            account = Account()
            plan = make_plan(account, options, Path(directory))
            refusal = find_refusal(account, options, plan)
        except (BotoCoreError, ClientError) as error:
            refusal = f"No AWS account can be reached: {error}\nSet AWS_PROFILE and AWS_REGION."
        except PromptError as error:
            refusal = f"{error}\nNothing was done. Give another --model, or another AWS_REGION."
        except (EOFError, KeyboardInterrupt):
            refusal = "Nothing was done."
        if refusal:
            say(refusal)
            return 2
        return prove(account, options, plan)


def make_plan(account, options, directory):
    """The claims of each trial."""
    chosen = {name: CLAIMS[name] for name in CLAIMS if options.only in (None, name)}
    return {
        Trial(account, service, options.model, directory): claims
        for service, claims in ({"agent": INLINE_CLAIMS} if options.inline else chosen).items()
    }


def find_refusal(account, options, plan):
    if os.environ.get("CI") and not account.is_emulated:
        return "This never runs from CI against AWS."
    if not options.inline:
        if not account.is_bootstrapped():
            return f"The CDK is not set up in {account.region}. First run: ./dev cdk bootstrap"
        for trial in plan:
            trial.synthesize()
        if any(trial.service == "harness" for trial in plan) and account.read_runtime_quota() == 0:
            return NO_RUNTIMES.format(code=RUNTIME_QUOTA, account=account)
    models = {"model": options.model, "other": choose_other_model(options.model, account.region)}
    say((BILLED_INLINE if options.inline else BILLED).format(count=2 * len(plan), account=account, **models))
    return None if input("Go on? [y/N] ").strip().lower() in ("y", "yes") else "Nothing was done."


def prove(account, options, plan):
    is_interrupted = False
    with on_stop(signal.SIG_IGN):
        try:
            with on_stop(interrupt_once):
                for trial, claims in plan.items():
                    for claim in claims:
                        trial.settle(claim)
        except KeyboardInterrupt:
            is_interrupted = True
        finally:
            last = clean_up(account)
        rows = [
            (trial.service, claim.text, *trial.results.get(claim.check, ("not tried", "")))
            for trial, claims in plan.items()
            for claim in claims
        ] + last
        table = write_table(account, options.model, rows)
        saved = save(account, table, [stream for trial in plan for stream in trial.streams], options.out)
    say(f"\n{table}\n\nThis and the streams are saved in {saved}.")
    return 130 if is_interrupted else int(any(status == "failed" for _, _, status, _ in rows))


def clean_up(account):
    """The table's last row, where anything was deployed."""
    if not account.stacks:
        return []
    say(f"Deleting {', '.join(sorted(account.stacks))}. Ctrl-C is ignored until they are gone.")
    left = account.clean_up()
    detail = f"Delete these yourself: {'; '.join(left)}" if left else ""
    return [("all", "Nothing is left behind", "failed" if left else "passed", detail)]


def interrupt_once(*_):
    """A closed terminal sends two signals, and the second must not stop the clean-up."""
    for number in STOPS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def on_stop(handler):
    earlier = {number: signal.signal(number, handler) for number in STOPS}
    try:
        yield
    finally:
        for number, each in earlier.items():
            signal.signal(number, each)
