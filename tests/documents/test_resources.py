"""The resources that documents become, and the function that ingests them."""

import json
import re
import time

import pytest
from aws_cdk import App, RemovalPolicy
from aws_cdk import aws_kms as kms
from cdk_nag import AwsSolutionsChecks

from documents.shop import ASKS, PAGES
from gate_events import UPDATING
from helpers import NOVA
from prompted_agent import Documents, Gate, KnowledgeBase, PromptedAgent, PromptedHarness, PromptError
from prompted_agent.cli import main
from prompted_agent.runtime.ingestion import serve_ingestion
from runtime_support import Harness, Json, refusal
from synthesis import Synthesized, lint, new_stack, run_in_lambda, waits_for

CASES = {"cases.yaml": "cases:\n  - ask: Lamps?\n    sources: returns.md\n    calls: Retrieve"}


@pytest.fixture
def deploy(agent, service):
    def make(files=PAGES, settings=ASKS, stack=None, **options):
        stack, kind = stack or new_stack(), PromptedHarness if service is Harness else PromptedAgent
        target = "" if service is Harness else 'target = "agent"\n'
        agent(files, target + settings, scope=stack, kind=kind, **options)
        return Synthesized(stack)

    return make


def own(result):
    return {id: each for id, each in result.resources.items() if id.startswith("AgentDocuments")}


def test_the_base_is_clean_encrypted_and_wired_to_the_agent(deploy, service):
    stack = new_stack()
    result = deploy(stack=stack, encryption_key=kms.Key(stack, "Key", enable_key_rotation=True))
    assert (result.messages, [line for line in lint(result.template) if "W3005" not in line]) == ([], [])
    assert AwsSolutionsChecks(stack.node.root).validate_scope(stack.node.root).violations == []
    key = {"Fn::GetAtt": [result.id_of("Key"), "Arn"]}
    assert result.one("VectorBucket")["EncryptionConfiguration"] == {"KmsKeyArn": key, "SseType": "aws:kms"}
    assert result.one("DataSource")["ServerSideEncryptionConfiguration"] == {"KmsKeyArn": key}
    assert json.dumps(key) in json.dumps(result.one("Bucket")["BucketEncryption"])
    assert "indexing.s3vectors.amazonaws.com" in json.dumps(result.one("Key"))
    base = result.id_of("KnowledgeBase")
    if service is Harness:
        [tool] = result.one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Lambda"]["ToolSchema"][
            "InlinePayload"
        ]
        assert (result.one("GatewayTarget")["Name"], tool["Name"]) == ("documents", "Retrieve")
    else:
        [attached] = result.one("Agent")["KnowledgeBases"]
        assert attached["KnowledgeBaseId"] == {"Fn::GetAtt": [base, "KnowledgeBaseId"]}
    searcher = "AgentGatewayAdapter" if service is Harness else "AgentPolicy"
    assert result.grants(searcher)["bedrock:Retrieve"] == [f"<{base}.KnowledgeBaseArn>"]


def test_the_roles_reach_only_their_own_resources(deploy):
    result = deploy()
    index, bucket = f"<{result.id_of('Index')}.IndexArn>", f"<{result.id_of('Bucket')}.Arn>"
    ours = " if aws:ResourceAccount StringEquals <AccountId>"
    vectors = ("GetIndex", "QueryVectors", "GetVectors", "PutVectors", "DeleteVectors")
    assert result.grants("AgentDocumentsdocumentsPolicy") == {
        "bedrock:InvokeModel": [
            "arn:<Partition>:bedrock:<Region>::foundation-model/amazon.titan-embed-text-v2:0"
        ],
        **{f"s3vectors:{verb}": [index] for verb in vectors},
        "s3:ListBucket": [bucket + ours],
        "s3:GetObject": [f"{bucket}/*{ours}"],
    }
    grants = result.grants("AgentDocumentsdocumentsIngestionHandler")
    verbs = ("StartIngestionJob", "ListIngestionJobs", "GetIngestionJob", "ListKnowledgeBaseDocuments")
    assert {action: arns for action, arns in grants.items() if not action.startswith("logs:")} == {
        f"bedrock:{verb}": [f"<{result.id_of('KnowledgeBase')}.KnowledgeBaseArn>"]
        for verb in (*verbs, "StopIngestionJob")
    } | {"cloudformation:DescribeStacks": ["<StackId>"]}


@pytest.mark.parametrize("gate", [None, Gate()])
def test_callers_wait_for_the_ingestion_and_that_for_the_upload(deploy, gate):
    result = deploy(PAGES | CASES, gate=gate)
    job = result.id_of("PromptedAgentIngestion")
    [live] = (id for id in result.resources if re.match("Agent(Alias|Endpoint)live", id))
    assert job in waits_for(result.resources, result.id_of("PromptedAgentGate") if gate else live)
    assert result.id_of("CDKBucketDeployment") in waits_for(result.resources, job)
    assert (result.one("CDKBucketDeployment")["Prune"], result.warnings) == (True, [])


def test_an_edit_ingests_again_and_runs_the_gate_and_changes_no_more(deploy, capsys):
    before, same = deploy(PAGES | CASES, gate=Gate()), deploy(PAGES | CASES, gate=Gate())
    after = deploy(PAGES | CASES | {"documents/returns.md": "Never."}, gate=Gate())
    changed = [
        each["Type"]
        for id, each in after.resources.items()
        if each.get("Properties") != before.resources[id].get("Properties")
    ]
    assert before.template == same.template
    assert sorted(changed) == [
        "Custom::CDKBucketDeployment",
        "Custom::PromptedAgentGate",
        "Custom::PromptedAgentIngestion",
    ]
    main(["diff", str(before.directory), str(after.directory)])
    assert "The document documents/returns.md is changed." in capsys.readouterr().out


def test_another_agents_documents_run_no_cases(agent, deploy):
    def digest(text):
        agent({"documents/a.md": text}, ASKS, id="Other", scope=(stack := new_stack()))
        return deploy(PAGES | CASES, stack=stack, gate=Gate()).one("PromptedAgentGate")["Tools"]

    assert digest("One.") == digest("Two.")


def test_another_embedding_model_makes_a_new_index_and_base_under_new_names(deploy):
    first, other = deploy(), deploy(settings=ASKS + 'embedding_model = "amazon.titan-embed-text-v1"')
    assert (first.one("Index")["Dimension"], other.one("Index")["Dimension"]) == (1024, 1536)
    assert first.one("Index")["IndexName"] != other.one("Index")["IndexName"]
    assert first.one("KnowledgeBase")["Name"] != other.one("KnowledgeBase")["Name"]


def test_the_removal_policy_covers_it_all(deploy):
    assert {each["DeletionPolicy"] for each in own(deploy(removal_policy=RemovalPolicy.RETAIN)).values()} == {
        "Retain"
    }
    assert {each.get("DeletionPolicy", "Delete") for each in own(deploy()).values()} == {"Delete"}


def test_a_bucket_of_skills_can_be_retained_too_and_later(agent, stack):
    skill = {"skills/a/SKILL.md": "---\nname: a\ndescription: A.\n---\nDo."}
    made = agent(skill, 'skills = ["skills/a"]', kind=PromptedHarness)
    made.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
    kept = [each for id, each in Synthesized(stack).resources.items() if id.startswith("AgentSkillsBucket")]
    assert [each["DeletionPolicy"] for each in kept] == ["RetainExceptOnCreate"] * 3


def test_documents_in_code_stand_beside_other_bases(deploy, folder):
    bases = [
        Documents(folder({"a.md": "One."}, "資料"), description="More."),
        KnowledgeBase("ABCDE12345", "Theirs.", managed=True),
    ]
    result = deploy({}, "", knowledge_bases=bases, model=NOVA)
    assert len(result.all("GatewayTarget") or result.one("Agent")["KnowledgeBases"]) == 2
    assert [line for line in lint(result.template) if "W3005" not in line] == []
    with pytest.raises(PromptError, match="Two sets of documents are named 資料"):
        deploy({}, "", knowledge_bases=bases[:1] * 2)


def test_a_key_from_elsewhere_gets_a_warning(deploy):
    stack = new_stack()
    key = kms.Key.from_key_arn(stack, "Key", "arn:aws:kms:us-east-1:123456789012:key/" + "a" * 36)
    [message] = deploy(stack=stack, encryption_key=key).messages
    assert "allows kms:Decrypt to indexing.s3vectors.amazonaws.com" in message


def test_a_key_of_another_stack_makes_no_cycle(deploy):
    app = App()
    key = kms.Key(new_stack(name="Keys", app=app), "Key")
    assert deploy(stack=new_stack(app=app), encryption_key=key).warnings == []


def request(kind="Update", age=0):
    settings = {"KnowledgeBaseId": "BASE123456", "DataSourceId": "SOURCE1234"}
    event = {"RequestType": kind, "RequestId": "r", "StackId": "Shop", "ResourceProperties": settings}
    return event | {"Began": time.time() - age}


def stack_is(status):
    return type(UPDATING)(UPDATING.body.replace("UPDATE_IN_PROGRESS", status))


def jobs(*descriptions):
    return Json(
        {
            "ingestionJobSummaries": [
                {"ingestionJobId": text[-1] * 10, "description": text} for text in descriptions
            ]
        }
    )


def job(status, reasons=(), **counts):
    statistics = {f"numberOfDocuments{name.title()}": count for name, count in counts.items()}
    return Json(
        {
            "ingestionJob": {
                "ingestionJobId": "r" * 10,
                "status": status,
                "statistics": statistics,
                "failureReasons": reasons,
            }
        }
    )


def statuses(**by_name):
    details = [
        {
            "status": status,
            "statusReason": "It is locked",
            "identifier": {"s3": {"uri": f"s3://bucket/{name}.pdf"}},
        }
        for name, status in by_name.items()
    ]
    return Json({"documentDetails": details})


OURS = jobs("CloudFormation request q", "CloudFormation request r")


def test_the_function_starts_one_job_from_its_asset_and_waits_for_it(agent, stack, server):
    agent(PAGES, ASKS)
    result = Synthesized(stack)
    [function] = (each for each in result.all("Function") if each.get("Timeout") == 120)
    event = request() | {"PhysicalResourceId": "old"}
    del event["Began"]
    event |= run_in_lambda(result, function, event)
    server.queue(jobs("CloudFormation request q"), job("STARTING"), job("IN_PROGRESS"), OURS, job("COMPLETE"))
    assert [run_in_lambda(result, function, event)["IsComplete"] for _ in range(2)] == [False, True]
    assert [each.body["description"] for each in server.requests if "description" in each.body] == [
        "CloudFormation request r"
    ]
    assert (event["PhysicalResourceId"], server.requests[-1].path[-10:]) == ("old", "r" * 10)


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        (
            [job("COMPLETE", failed=1), statuses(a="INDEXED", b="FAILED")],
            "1 of the documents failed. b.pdf: It is locked. The log is in our-group,",
        ),
        ([job("COMPLETE", skipped=1), statuses(b="IGNORED")], "COMPLETE. b.pdf"),
        ([job("COMPLETE", ["Ignored [Files: s3://bucket/c.md]"]), statuses()], r"\[Files: c.md\]"),
        ([job("COMPLETE", failed=2), statuses()], "2 of the documents failed"),
        ([job("FAILED")], "ended as FAILED"),
        ([job("STOPPED")], "ended as STOPPED"),
    ],
)
def test_a_document_that_is_not_indexed_fails_the_deployment_by_name(server, monkeypatch, replies, said):
    monkeypatch.setenv("AWS_LAMBDA_LOG_GROUP_NAME", "our-group")
    server.queue(OURS, *replies, UPDATING)
    with pytest.raises(RuntimeError, match=said):
        serve_ingestion(request(), None)


def test_skipped_documents_that_are_all_indexed_are_no_failure(server):
    server.queue(OURS, job("COMPLETE", skipped=1), statuses(a="INDEXED"))
    assert serve_ingestion(request(), None) == {"IsComplete": True}


@pytest.mark.parametrize(
    "code", ["ConflictException", "ThrottlingException", "ServiceQuotaExceededException"]
)
def test_another_job_is_waited_for(server, code):
    server.queue(jobs(), refusal(400, code))
    assert serve_ingestion(request(age=3000), None) == {"IsComplete": False}


def test_a_denial_is_waited_out_only_while_a_new_right_may_spread(server):
    server.queue(*[refusal(403, "AccessDeniedException")] * 2, UPDATING)
    assert serve_ingestion(request(age=200), None) == {"IsComplete": False}
    with pytest.raises(RuntimeError, match=r"cannot be ingested\. AccessDenied"):
        serve_ingestion(request(age=400), None)


@pytest.mark.parametrize("replies", [[OURS, job("FAILED")], [refusal(403, "AccessDeniedException")]])
def test_a_rollback_ends_although_its_ingestion_fails(server, replies):
    server.queue(*replies, stack_is("UPDATE_ROLLBACK_IN_PROGRESS"))
    assert serve_ingestion(request(age=400), None) == {"IsComplete": True}


def running(status):
    return Json({"ingestionJobSummaries": [{"ingestionJobId": "r" * 10, "status": status}]})


def test_a_job_that_would_outlast_the_hour_is_stopped_with_our_own_message(server):
    server.queue(OURS, job("IN_PROGRESS"), running("IN_PROGRESS"), job("STOPPING"), UPDATING)
    with pytest.raises(RuntimeError, match=r"^The ingestion job had not ended after 55 minutes"):
        serve_ingestion(request(age=3301), None)
    assert server.requests[3].path.endswith("/ingestionjobs/rrrrrrrrrr/stop")


def test_a_deletion_stops_a_running_job_and_waits_for_that(server):
    server.queue(running("IN_PROGRESS"), job("STOPPING"), running("STOPPING"), running("STOPPED"))
    assert [serve_ingestion(request("Delete"), None)["IsComplete"] for _ in range(3)] == [False, False, True]
    assert [each.path.endswith("/stop") for each in server.requests] == [False, True, False, False]


@pytest.mark.parametrize(
    ("reply", "age"), [(refusal(404, "ResourceNotFoundException"), 0), (running("STOPPING"), 1900)]
)
def test_a_deletion_always_ends(server, reply, age):
    server.queue(reply)
    assert serve_ingestion(request("Delete", age), None) == {"IsComplete": True}


def test_another_key_has_the_files_uploaded_again(deploy):
    def upload(id):
        stack = new_stack()
        result = deploy(stack=stack, encryption_key=id and kms.Key(stack, id))
        return json.dumps(result.one("CDKBucketDeployment"))

    assert len({upload(None), upload("One"), upload("One"), upload("Two")}) == 3
