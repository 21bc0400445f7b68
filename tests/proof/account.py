"""The account that the proof runs in, and the stacks and logs that it leaves there for a while."""

import os
import secrets
import subprocess
import time

import boto3
from botocore.exceptions import BotoCoreError, ClientError, NoRegionError

from helpers import ROOT

CDK = ["node", ROOT / "node_modules/aws-cdk/bin/cdk", "--no-notices", "--no-lookups"]


class Account:
    def __init__(self):
        self.session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        if not (region := self.session.region_name):
            raise NoRegionError
        self.region, self.id = region, self.session.client("sts").get_caller_identity()["Account"]
        self.is_emulated = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:")
        # Short, so that it survives in each name that AWS makes from a stack's.
        self.prefix = f"Proof{secrets.token_hex(4)}"
        self.stacks = set()
        self._cloudformation = self.session.client("cloudformation")

    def is_bootstrapped(self):
        ssm = self.session.client("ssm")
        return bool(ssm.get_parameters(Names=["/cdk-bootstrap/hnb659fds/version"])["Parameters"])

    def deploy(self, stack, assembly):
        """Returns why it failed, or nothing."""
        self.stacks.add(stack)
        seen = {event["EventId"] for event in self._list_events(stack)}
        command = [*CDK, "deploy", "--app", assembly, "--require-approval", "never"]
        done = subprocess.run(command, cwd=assembly, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        new = (event for event in self._list_events(stack) if event["EventId"] not in seen)
        reasons = [
            event.get("ResourceStatusReason", "")
            for event in new
            if event["ResourceStatus"].endswith(("FAILED", "ROLLBACK_IN_PROGRESS"))
        ]
        causes = " ".join(reason for reason in reasons if "cancelled" not in reason).strip()
        return (causes or done.stderr[-1000:] or "The CDK failed.") if done.returncode else None

    def describe(self, stack):
        """None once it is gone."""
        try:
            [found] = self._cloudformation.describe_stacks(StackName=stack)["Stacks"]
        except ClientError as error:
            if "does not exist" not in str(error):
                raise
            return None
        return None if found["StackStatus"] == "DELETE_COMPLETE" else found

    def pause(self):
        time.sleep(0.2 if self.is_emulated else 10)

    def clean_up(self):
        """Returns what could not be deleted."""
        left = []
        for name, delete in [
            *((stack, self._delete_stack) for stack in sorted(self.stacks)),
            (self.prefix, self._delete_logs),
        ]:
            try:
                if self.stacks and not delete(name):
                    left.append(name)
            except (BotoCoreError, ClientError) as error:
                left.append(f"{name} ({error})")
        return left

    def _list_events(self, stack):
        return (
            self._cloudformation.describe_stack_events(StackName=stack)["StackEvents"]
            if self.describe(stack)
            else []
        )

    def _delete_stack(self, stack):
        """A deployment that was interrupted goes on in CloudFormation, and has to end first."""
        deadline, attempts = time.monotonic() + 3600, 0
        while (found := self.describe(stack)) and time.monotonic() < deadline:
            if not found["StackStatus"].endswith("IN_PROGRESS") or found["StackStatus"].startswith("REVIEW"):
                if (attempts := attempts + 1) > 3:
                    break
                self._cloudformation.delete_stack(StackName=stack)
            self.pause()
        return found is None

    def _delete_logs(self, prefix):
        """The services make log groups of their own, and the gate's outlives its stack."""
        logs = self.session.client("logs")
        pages = logs.get_paginator("describe_log_groups").paginate(logGroupNamePattern=prefix)
        for name in [group["logGroupName"] for page in pages for group in page["logGroups"]]:
            if prefix in name:
                logs.delete_log_group(logGroupName=name)
        return True
