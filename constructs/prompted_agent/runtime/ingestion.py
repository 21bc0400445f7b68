"""The function that ingests a knowledge base's documents inside a deployment. Internal.

The CDK's provider calls it once with the request, and then every few seconds until it says that it is done.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from prompted_agent.runtime._errors import AgentConnectionError, AgentError, ServiceError, ThrottledError
from prompted_agent.runtime.backends import make_client, translated_errors

_PATIENCE = 300  # seconds in which a refusal may only mean that a new right or role has not spread
_RUNNING = ("STARTING", "IN_PROGRESS", "STOPPING")
_NOT_INDEXED = (
    "FAILED",
    "IGNORED",
    "PARTIALLY_INDEXED",
    "METADATA_PARTIALLY_INDEXED",
    "METADATA_UPDATE_FAILED",
)
_MOST_SAID = 1500  # characters. CloudFormation takes 4 KB for the whole reply


def serve_ingestion(event: Mapping[str, Any], context: Any) -> dict[str, Any]:
    if "Began" not in event:
        # Another physical id would bring a Delete of the old one.
        return {"PhysicalResourceId": event.get("PhysicalResourceId", "ingestion"), "Began": time.time()}
    if event["RequestType"] == "Delete":
        return {"IsComplete": True}
    try:
        with translated_errors(runs_tools=False):
            return {"IsComplete": _advance(event)}
    except AgentError as error:
        # A base runs one job at a time, and an account five.
        is_busy = getattr(error, "code", None) in ("ConflictException", "InternalServerException")
        may_pass = is_busy or isinstance(error, ThrottledError | AgentConnectionError)
        if not may_pass and time.time() - event["Began"] > _PATIENCE:
            raise ServiceError(f"The documents cannot be ingested. {error}") from None
        print(f"This is tried again: {error}")
        return {"IsComplete": False}


def _advance(event: Mapping[str, Any]) -> bool:
    """Nothing is kept between calls, so the job is found by its description."""
    client, settings = (
        make_client("bedrock-agent", "start_ingestion_job", None, None, 30),
        event["ResourceProperties"],
    )
    source = {"knowledgeBaseId": settings["KnowledgeBaseId"], "dataSourceId": settings["DataSourceId"]}
    description = f"CloudFormation request {event['RequestId']}"
    latest = client.list_ingestion_jobs(**source, sortBy={"attribute": "STARTED_AT", "order": "DESCENDING"})
    ours = [each for each in latest["ingestionJobSummaries"] if each.get("description") == description]
    started = (
        ours[0] if ours else client.start_ingestion_job(**source, description=description)["ingestionJob"]
    )
    job = client.get_ingestion_job(**source, ingestionJobId=started["ingestionJobId"])["ingestionJob"]
    if job["status"] in _RUNNING:
        return False
    counts, reasons = job.get("statistics", {}), job.get("failureReasons", [])
    failed = counts.get("numberOfDocumentsFailed", 0)
    # COMPLETE says only that the job has ended.
    if failed or reasons or counts.get("numberOfDocumentsSkipped"):
        reasons = [*_list_unindexed(client, source), *reasons]
    if failed or reasons or job["status"] != "COMPLETE":
        said = re.sub(r"s3://[^/\s]+/", "", " ".join(reasons))[:_MOST_SAID]
        count = f", and {failed} of the documents failed" if failed else ""
        raise RuntimeError(f"The ingestion job ended as {job['status']}{count}. {said}".strip())
    return True


def _list_unindexed(client: Any, source: Mapping[str, str]) -> Iterator[str]:
    for page in client.get_paginator("list_knowledge_base_documents").paginate(**source):
        for each in (each for each in page["documentDetails"] if each["status"] in _NOT_INDEXED):
            name = each.get("identifier", {}).get("s3", {}).get("uri", "A document")
            yield f"{name}: {each.get('statusReason') or each['status']:.200}".rstrip(".") + "."
