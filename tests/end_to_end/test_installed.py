"""The package as another team gets it: installed outside the checkout, and subclassed."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from end_to_end.installing import commit_all, install, run
from helpers import INSTRUCTION
from runtime_support import chat_completion, read_chat

COMPANY = """
from importlib.resources import files
from typing import Unpack

from constructs import Construct

from prompted_agent import Finding, Inference, PromptedAgent, PromptedAgentOptions, Prompts, PromptSources


def polite(prompts: Prompts) -> list[Finding]:
    rude = Finding("polite", "error", None, None, "Rude.", "Reword.")
    return [rude] if "stupid" in prompts.instruction else []


class CompanyAgent(PromptedAgent):
    def __init__(
        self, scope: Construct, id: str, *, prompts: PromptSources, **kwargs: Unpack[PromptedAgentOptions]
    ) -> None:
        kwargs.setdefault("model", "us.amazon.nova-pro-v1:0")
        kwargs.setdefault("inference", Inference(temperature=0.1))
        kwargs["checks"] = [polite, *(kwargs.get("checks") or [])]
        super().__init__(scope, id, prompts=[files("company") / "base", prompts], **kwargs)
"""
APP = """
from aws_cdk import App, Stack, aws_iam

import prompted_agent
from company import CompanyAgent

print(prompted_agent.__file__)
app = App(outdir="out")
for stage in ("dev", "prod"):
    stack = Stack(app, stage)
    agent = CompanyAgent(stack, "Agent", prompts=stage, description=stage)
    aws_iam.Grant.add_to_principal(grantee=agent, actions=["s3:ListBucket"], resource_arns=["*"])
app.synth()
"""
# Each form that a field takes passes a type checker. Only the lines that say so do not.
FORMS = """
from aws_cdk import aws_bedrock as bedrock, aws_bedrockagentcore as core, aws_efs as efs, aws_events as events
from aws_cdk import aws_lambda as lambda_, aws_s3files as s3files, aws_secretsmanager as secrets
from aws_cdk import aws_sns as sns

from prompted_agent import ApiKey, ExistingMemory, FileSystem, GatewayTools, Hook, Step


def use(
    gateway: str | core.IGateway | core.CfnGateway,
    function: str | lambda_.IFunction | lambda_.CfnFunction,
    listener: sns.ITopic | sns.CfnTopic | events.IEventBus | events.CfnEventBus,
    memory: str | core.IMemory | core.CfnMemory,
    point: str | efs.IAccessPoint | efs.CfnAccessPoint | s3files.CfnAccessPoint,
    provider: str | core.IApiKeyCredentialProvider | core.CfnApiKeyCredentialProvider,
    secret: str | secrets.ISecret | secrets.CfnSecret,
    model: str | bedrock.FoundationModelIdentifier | bedrock.IModel | bedrock.CfnApplicationInferenceProfile,
) -> None:
    GatewayTools(gateway), ExistingMemory(memory), FileSystem("/mnt/a", point), Step(model=model)
    Hook("before_tool_call", function), Hook("after_tool_call", listener), ApiKey(provider, secret=secret)
    GatewayTools(3)  # wrong
    Hook("before_tool_call", 3)  # wrong
    ExistingMemory(3)  # wrong
    FileSystem("/mnt/a", 3)  # wrong
    ApiKey(3)  # wrong
    ApiKey(provider, secret=3)  # wrong
    Step(model=3)  # wrong
"""


def test_a_company_subclass_from_the_wheel(wheel, folder, tmp_path, environment):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    site = next((tmp_path / "venv").glob("lib/*/site-packages"))
    install(wheel, site)
    # The dependencies come from the tests' environment, but not its editable copy of this package.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    app = folder(
        {
            "app.py": APP,
            "company/__init__.py": COMPANY,
            "company/base/instruction.md": INSTRUCTION,
            "company/base/ORCHESTRATION/safety.md": "Company secrets stay secret.",
            "company/base/ORCHESTRATION/suffix.md": "Sign as the company.",
            "dev/ORCHESTRATION/suffix.md": "Say that this is a test.",
            "prod/instruction.txt": INSTRUCTION + " Be formal.",
        }
    )
    python = tmp_path / "venv/bin/python"
    assert Path(run(python, "app.py", cwd=app, env=environment).strip()).is_relative_to(site)
    agents = {}
    for stage in ("dev", "prod"):
        resources = json.loads((app / f"out/{stage}.template.json").read_text())["Resources"].values()
        [agents[stage]] = [json.dumps(r) for r in resources if r["Type"] == "AWS::Bedrock::Agent"]
        assert "Company secrets" in agents[stage]
        assert '"Temperature": 0.1' in agents[stage]
    phrases = ("this is a test", "Sign as", "Be formal")
    assert [[phrase in text for phrase in phrases] for text in agents.values()] == [
        [True, False, False],
        [False, True, True],
    ]

    (app / "wrong.py").write_text(APP.replace("description=stage", "descripton=stage"))
    (app / "forms.py").write_text(FORMS)
    files = "app.py", "wrong.py", "forms.py"
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python, *files]
    errors = [
        line
        for line in subprocess.run(mypy, cwd=app, capture_output=True, text=True).stdout.splitlines()
        if ": error" in line
    ]
    refused = [int(line.split(":")[1]) for line in errors if line.startswith("forms.py")]
    assert refused == [n for n, line in enumerate(FORMS.splitlines(), 1) if line.endswith("# wrong")], errors
    errors = [line for line in errors if not line.startswith("forms.py")]
    assert [(line.partition(":")[0], "descripton" in line) for line in errors] == [("wrong.py", True)], errors


def test_installing_from_a_git_url(source, tmp_path):
    commit = commit_all(source)
    install(f"git+{source.as_uri()}", tmp_path / "site")
    command = [sys.executable, "-S", tmp_path / "site/bin/prompted-agent"]
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    run(*command, "init", "new", "--strategy", "direct", **options)
    assert "0 errors" in run(*command, "check", "new", **options)
    assert (tmp_path / "site/prompted_agent/py.typed").exists()
    run(*command, "init", "app", "--app", **options)
    origin = f"git+{source.as_uri()}@{commit}\n"
    assert (tmp_path / "app/requirements.txt").read_text().startswith(f"prompted-agent[local] @ {origin}")


NEW_APP = """
from aws_cdk import App, Stack
from prompted_agent import PromptedAgent

app = App(outdir="out")
PromptedAgent(Stack(app, "Desk"), "Agent", prompts="desk")
app.synth()
"""


def test_from_an_empty_directory_to_an_edited_template(wheel, tmp_path, environment, server):
    def command(*words):
        return run(sys.executable, "-S", *words, cwd=empty, env=environment | {"PYTHONPATH": path})

    install(wheel, tmp_path / "site")
    (empty := tmp_path / "empty").mkdir()
    path, ours = f"{tmp_path}/site{os.pathsep}{sysconfig.get_path('purelib')}", ("-m", "prompted_agent")
    command(*ours, "init", "desk", "--template")
    file = empty / "desk/ORCHESTRATION.json"
    file.write_text(file.read_text().replace("$instruction$", "$instruction$ End with Ahoy."))
    (empty / "desk/cases.yaml").write_text("cases:\n  - {ask: Hello, contains: Ahoy}")
    assert command(*ours, "check", "desk") == "Checked 1 folder: 0 errors, 0 warnings.\n"
    server.queue(lambda request: chat_completion(re.search(r"End with (\w+)", read_chat(request)[0][1])[1]))
    assert "1 passed" in command(*ours, "test", "desk", "--base-url", server.url)
    command("-c", NEW_APP)
    resources = json.loads((empty / "out/Desk.template.json").read_text())["Resources"].values()
    [agent] = (each["Properties"] for each in resources if each["Type"] == "AWS::Bedrock::Agent")
    [step] = agent["PromptOverrideConfiguration"]["PromptConfigurations"]
    assert json.loads(step["BasePromptTemplate"]) == json.loads(file.read_text())
