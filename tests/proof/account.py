"""The account that the proof runs in, and the stacks and logs that it leaves there for a while."""

import os
import secrets
import subprocess
import time
from collections import Counter

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoRegionError

from helpers import ROOT

CDK = ["node", ROOT / "node_modules/aws-cdk/bin/cdk", "--no-notices", "--no-lookups"]
RUNTIME_QUOTA = "L-F4575653"


class Account:
    def __init__(self):
        self.session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        if not (region := self.session.region_name):
            raise NoRegionError
        identity = self.session.client("sts").get_caller_identity()
        self.region, self.id, self.caller = region, identity["Account"], identity["Arn"]
        self.is_emulated = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:")
        # Short, so that it survives in each name that AWS makes from a stack's.
        self.prefix = f"Proof{secrets.token_hex(4)}"
        self.stacks, self._attempts = set(), Counter()
        self._cloudformation = self.session.client("cloudformation")

    def is_bootstrapped(self):
        ssm = self.session.client("ssm")
        return bool(ssm.get_parameters(Names=["/cdk-bootstrap/hnb659fds/version"])["Parameters"])

    def read_runtime_quota(self):
        """How many AgentCore runtimes it may have. None where that cannot be read."""
        config = Config(connect_timeout=10, read_timeout=10, retries={"total_max_attempts": 1})
        try:
            quotas = self.session.client("service-quotas", config=config)
            reply = quotas.get_service_quota(ServiceCode="bedrock-agentcore", QuotaCode=RUNTIME_QUOTA)
        except (BotoCoreError, ClientError):
            return None
        return reply.get("Quota", {}).get("Value")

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
        last_lines = " ".join(done.stderr.strip().splitlines()[-8:])
        return (causes or last_lines or "The CDK failed.") if done.returncode else None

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
        left, waiting, deadline = {}, sorted(self.stacks), time.monotonic() + 3600
        while waiting:
            self.pause()  # first, since an interrupted request to make a stack may still arrive
            for stack in list(waiting):
                try:
                    left[stack] = self._go_on_deleting(stack)
                except (BotoCoreError, ClientError) as error:
                    left[stack] = str(error)
                    self._attempts[stack] += 1
                if not left[stack] or self._attempts[stack] > 3 or time.monotonic() > deadline:
                    waiting.remove(stack)
        try:
            self._delete_logs()
        except (BotoCoreError, ClientError) as error:
            left[f"the log groups with {self.prefix} in their names"] = str(error)
        return [f"{name} ({reason})" for name, reason in left.items() if reason]

    def _list_events(self, stack):
        pages = self._cloudformation.get_paginator("describe_stack_events").paginate(StackName=stack)
        return list(pages.search("StackEvents")) if self.describe(stack) else []

    def _go_on_deleting(self, stack):
        """Returns its status, or nothing once it is gone. An interrupted deployment has to end first."""
        status = (self.describe(stack) or {}).get("StackStatus")
        if status and (not status.endswith("IN_PROGRESS") or status.startswith("REVIEW")):
            self._attempts[stack] += 1
            if self._attempts[stack] <= 3:
                self._cloudformation.delete_stack(StackName=stack)
        return status

    def _delete_logs(self):
        """The services make log groups of their own, and the gate's outlives its stack."""
        logs = self.session.client("logs")
        pages = logs.get_paginator("describe_log_groups").paginate(logGroupNamePattern=self.prefix)
        for name in list(pages.search("logGroups[].logGroupName")):
            if self.prefix in name:
                logs.delete_log_group(logGroupName=name)
