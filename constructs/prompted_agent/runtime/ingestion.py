"""The function that ingests a knowledge base's documents inside a deployment. Internal.

The CDK's provider calls it once with the request, and then every few seconds until it says that it is done.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from prompted_agent.runtime._errors import AgentConnectionError, AgentError, ThrottledError
from prompted_agent.runtime._rollback import is_rolling_back
from prompted_agent.runtime.backends import make_client, translated_errors

_PATIENCE = 300  # seconds in which a refusal may only mean that a new right or role has not spread
# Within the hour after which CloudFormation gives up by itself, and names no reason.
_MOST_SECONDS, _MOST_SECONDS_TO_STOP = 55 * 60, 30 * 60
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
        return {"IsComplete": _stop_jobs(event) or time.time() - event["Began"] > _MOST_SECONDS_TO_STOP}
    try:
        return {"IsComplete": _try_to_advance(event)}
    except RuntimeError as error:
        # A rollback that fails leaves the stack stuck.
        if is_rolling_back(event["StackId"]):
            print(f"The rollback goes on, and the documents are ingested at their next edit. {error}")
            return {"IsComplete": True}
        log = os.environ.get("AWS_LAMBDA_LOG_GROUP_NAME")
        raise RuntimeError(f"{error} The log is in {log}, and not where the CDK's next line says.") from None


def _try_to_advance(event: Mapping[str, Any]) -> bool:
    """Raises `RuntimeError` once it is given up."""
    waited = time.time() - event["Began"]
    try:
        with translated_errors(runs_tools=False):
            if _advance(event):
                return True
    except AgentError as error:
        # A base runs one job at a time, and an account five.
        is_busy = getattr(error, "code", None) in ("ConflictException", "InternalServerException")
        may_pass = is_busy or isinstance(error, ThrottledError | AgentConnectionError)
        if waited > (_MOST_SECONDS if may_pass else _PATIENCE):
            raise RuntimeError(f"The documents cannot be ingested. {error}") from None
        print(f"This is tried again: {error}")
    if waited > _MOST_SECONDS:
        _stop_jobs(event)
        raise RuntimeError(
            f"The ingestion job had not ended after {_MOST_SECONDS // 60} minutes, and CloudFormation "
            "waits only an hour. Add the documents over several deployments."
        )
    return False


def _connect(event: Mapping[str, Any]) -> tuple[Any, dict[str, str], list[Any]]:
    """A client, the data source, and its latest jobs."""
    client, settings = (
        make_client("bedrock-agent", "start_ingestion_job", None, None, 30),
        event["ResourceProperties"],
    )
    source = {"knowledgeBaseId": settings["KnowledgeBaseId"], "dataSourceId": settings["DataSourceId"]}
    latest = client.list_ingestion_jobs(**source, sortBy={"attribute": "STARTED_AT", "order": "DESCENDING"})
    return client, source, latest["ingestionJobSummaries"]


def _stop_jobs(event: Mapping[str, Any]) -> bool:
    """Whether there is nothing to wait for. A data source cannot be deleted while a job runs."""
    running = None
    try:
        with translated_errors(runs_tools=False):
            client, source, jobs = _connect(event)
            running = [job for job in jobs if job.get("status") in _RUNNING]
            for job in (each for each in running if each["status"] != "STOPPING"):
                client.stop_ingestion_job(**source, ingestionJobId=job["ingestionJobId"])
    except AgentError as error:
        print(f"The jobs cannot be stopped: {error}")
        return not (running or isinstance(error, ThrottledError | AgentConnectionError))
    return not running


def _advance(event: Mapping[str, Any]) -> bool:
    """Nothing is kept between calls, so the job is found by its description."""
    client, source, jobs = _connect(event)
    description = f"CloudFormation request {event['RequestId']}"
    ours = [each for each in jobs if each.get("description") == description]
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
