"""Edits of documents, by the real CDK command line. The stand-in cites what the emulator's base holds.

Both constructs ingest by the same resources, and the proof deploys documents on each. So one will do here.
"""

from aws_cdk import App, Duration

from documents.shop import ASKS, PDF
from prompted_agent import Gate
from runtime_support import Agents, says_after_retrieving
from synthesis import new_stack

CASES = "cases:\n  - ask: Lamps?\n    sources: returns.md"


def test_documents_are_ingested_before_the_gate_and_a_bad_one_is_rolled_back(
    emulator, cdk, server, agent, tmp_path
):
    bedrock, seen_by_gate = emulator("bedrock-agent"), []

    def deploy(name, files, check=True):
        stack = new_stack(app=App(outdir=str(tmp_path / name)))
        for earlier in tmp_path.glob("Agent/documents/*"):
            earlier.unlink()
        files = {"cases.yaml": CASES} | {f"documents/{name}": content for name, content in files.items()}
        agent(files, ASKS, scope=stack, gate=Gate(timeout=Duration.seconds(30)))
        stack.node.root.synth()
        return cdk("deploy", "--app", tmp_path / name, "--require-approval", "never", check=check)

    def find_source():
        [base] = (
            each["knowledgeBaseId"] for each in bedrock.list_knowledge_bases()["knowledgeBaseSummaries"]
        )
        [source] = bedrock.list_data_sources(knowledgeBaseId=base)["dataSourceSummaries"]
        return {"knowledgeBaseId": base, "dataSourceId": source["dataSourceId"]}

    def count_jobs():
        return len(bedrock.list_ingestion_jobs(**find_source())["ingestionJobSummaries"])

    def read_bucket():
        s3 = emulator("s3")
        [name] = (
            each["Name"] for each in s3.list_buckets()["Buckets"] if "documents" in each["Name"].lower()
        )
        keys = (each["Key"] for each in s3.list_objects_v2(Bucket=name)["Contents"])
        return {key: s3.get_object(Bucket=name, Key=key)["Body"].read() for key in keys}

    def answer(request):
        base = find_source()["knowledgeBaseId"]
        found = emulator("bedrock-agent-runtime").retrieve(
            knowledgeBaseId=base, retrievalQuery={"text": "Lamps"}
        )
        seen_by_gate.append([each["content"]["text"] for each in found["retrievalResults"]])
        return says_after_retrieving(Agents, found["retrievalResults"])

    server.queue(*[answer] * 4)
    cdk("bootstrap", "aws://000000000000/us-east-1", cwd=tmp_path)
    deploy("first", {"returns.md": "Lamps go back.", "old.md": "Old."})
    deploy("second", {"returns.md": "Lamps stay."})
    assert "no changes" in deploy("same", {"returns.md": "Lamps stay."})
    assert (count_jobs(), read_bucket()) == (2, {"returns.md": b"Lamps stay."})

    # The emulator reads only text, and says COMPLETE all the same.
    deploy("bad", {"returns.md": "Lamps break.", "scan.pdf": PDF}, check=False)
    stacks = emulator("cloudformation")
    events = stacks.describe_stack_events(StackName="Shop")["StackEvents"]
    [reason] = (each["ResourceStatusReason"] for each in events if each["ResourceStatus"] == "UPDATE_FAILED")
    assert "1 of the documents failed. Document scan.pdf" in reason
    assert stacks.describe_stacks(StackName="Shop")["Stacks"][0]["StackStatus"] == "UPDATE_ROLLBACK_COMPLETE"
    assert (count_jobs(), read_bucket()) == (4, {"returns.md": b"Lamps stay."})
    assert seen_by_gate == [["Lamps go back."], ["Lamps stay."]]

    bedrock.start_ingestion_job(**find_source(), description="outage")
    deploy("outage", {"returns.md": "Lamps wait."}, check=False)
    assert stacks.describe_stacks(StackName="Shop")["Stacks"][0]["StackStatus"] == "UPDATE_ROLLBACK_COMPLETE"
    assert (count_jobs(), read_bucket()) == (7, {"returns.md": b"Lamps stay."})

    bedrock.start_ingestion_job(**find_source(), description="endless")
    cdk("destroy", "--force", "--app", tmp_path / "second")
    assert bedrock.list_knowledge_bases()["knowledgeBaseSummaries"] == []
