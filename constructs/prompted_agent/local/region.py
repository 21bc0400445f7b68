"""The region in which a local run calls Bedrock. Internal."""

from __future__ import annotations

import os
from typing import Any

from prompted_agent.prompts import RegionSource
from prompted_agent.runtime.backends import translated_errors


def find_own_region(session: Any = None) -> RegionSource:
    def find() -> str | None:
        import boto3

        with translated_errors():
            # boto3 itself reads only AWS_DEFAULT_REGION.
            name: str | None = (
                session or boto3.Session(region_name=os.environ.get("AWS_REGION"))
            ).region_name
        return name

    return RegionSource(find, "Set AWS_REGION, or give the AWS profile a region.")
