"""Asks for consent, tries each claim, and cleans up whatever happens."""

import argparse
import os
import signal
import tempfile
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from proof.account import Account
from proof.claims import CLAIMS, INLINE_CLAIMS, Trial
from proof.report import Report

MODEL = "amazon.nova-pro-v1:0"
BILLED = """\
This deploys {count} stacks named {name}... to the account {id}, in {region}, and destroys them again.
It takes about half an hour. You are billed for some dozen short questions to {model}, a
harness's running time, and a little of Lambda, Step Functions, S3, S3 Vectors, embeddings and CloudWatch.
Its assets stay in the CDK's bootstrap bucket."""
BILLED_INLINE = "This deploys nothing. The account {id} is billed for one question to {model}, in {region}."


def read_options(arguments):
    parser = argparse.ArgumentParser(prog="./dev test --aws", description="Try the library's claims on AWS.")
    parser.add_argument("--only", choices=CLAIMS, help="one service; both by default")
    parser.add_argument(
        "--model", default=MODEL, metavar="ID", help=f"a foundation model; {MODEL} by default"
    )
    parser.add_argument("--inline", action="store_true", help="only compare the prompt, with no deployment")
    parser.add_argument(
        "--out", type=Path, default=Path("proof-results"), metavar="DIR", help="for the results"
    )
    return parser.parse_args(arguments)


def main(arguments):
    options = read_options(arguments)
    plan = (
        {"agent": INLINE_CLAIMS}
        if options.inline
        else {name: CLAIMS[name] for name in CLAIMS if options.only in (None, name)}
    )
    try:
        account = Account()
        if refusal := find_refusal(account, options, len(plan)):
            print(refusal)
            return 2
    except (BotoCoreError, ClientError) as error:
        print(f"No AWS account can be reached: {error}. Set AWS_PROFILE and AWS_REGION.")
        return 2
    report = Report(account, options.model, plan)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as directory:
            for service, claims in plan.items():
                try_service(
                    Trial(account, service, options.model, Path(directory), report.streams), claims, report
                )
    except KeyboardInterrupt:
        print("Interrupted.")
        return 130
    finally:
        signal.signal(signal.SIGTERM, earlier)
        print(f"\n{report.write_table()}\n\nThis and the streams are saved in {report.save(options.out)}.")
    return int(report.has_failed)


def find_refusal(account, options, services):
    if os.environ.get("CI") and not account.is_emulated:
        return "This never runs from CI against AWS."
    if not (options.inline or account.is_bootstrapped()):
        return f"The CDK is not set up in {account.region}. First run: ./dev cdk bootstrap"
    billed = BILLED_INLINE if options.inline else BILLED
    print(
        billed.format(
            count=2 * services, name=account.prefix, id=account.id, region=account.region, model=options.model
        )
    )
    try:
        return None if input("Go on? [y/N] ").strip().lower() in ("y", "yes") else "Nothing was done."
    except (EOFError, KeyboardInterrupt):
        return "Nothing was done."


def try_service(trial, claims, report):
    try:
        for claim in claims:
            report.add(trial.service, claim.text, *claim.settle(trial))
    finally:
        print("Cleaning up. A second Ctrl-C is ignored.", flush=True)
        earlier = {
            number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)
        }
        left = trial.account.clean_up()
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if trial.account.stacks:
            detail = f"Delete these yourself: {', '.join(left)}" if left else ""
            report.add(trial.service, "Nothing is left behind", "failed" if left else "passed", detail)
