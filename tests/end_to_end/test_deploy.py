"""The real CDK command line against an emulator. This proves the wiring, not that AWS accepts it."""

import json
import subprocess
import threading

from end_to_end.processes import running


def test_bootstrap_deploy_edit_deploy_watch_destroy(emulator, cdk, project, environment, tmp_path):
    bedrock = emulator("bedrock-agent")

    def deploy():
        cdk("deploy", "--require-approval", "never", "--outputs-file", "out.json")
        return json.loads((project / "out.json").read_text())["PromptedAgentExamples"]

    def read(arn):
        _, agent, alias = arn.split("/")
        description = bedrock.get_agent_alias(agentId=agent, agentAliasId=alias)["agentAlias"]["description"]
        return bedrock.get_agent(agentId=agent)["agent"], description

    cdk("bootstrap", "aws://000000000000/us-east-1", cwd=tmp_path)
    arns = deploy()
    (keywords, first), (support, untouched) = read(arns["KeywordsArn"]), read(arns["SupportArn"])
    instruction = project / "prompts/keywords/instruction.md"
    assert (keywords["agentStatus"], keywords["instruction"]) == (
        "PREPARED",
        instruction.read_text().rstrip(),
    )
    draft = {"agentId": support["agentId"], "agentVersion": "DRAFT"}
    [group] = bedrock.list_agent_action_groups(**draft)["actionGroupSummaries"]
    assert group["actionGroupName"] == "order_status"
    assert len(bedrock.list_agent_knowledge_bases(**draft)["agentKnowledgeBaseSummaries"]) == 1
    assert ":guardrail/" in support["guardrailConfiguration"]["guardrailIdentifier"]
    assert support["memoryConfiguration"]["storageDays"] == 30

    instruction.write_text(instruction.read_text().replace("five", "three"))
    assert deploy() == arns
    keywords, second = read(arns["KeywordsArn"])
    assert "two to three keywords" in keywords["instruction"]
    assert second != first
    assert read(arns["SupportArn"])[1] == untouched
    assert "no changes" in cdk("deploy", "--app", "cdk.out")

    watch = [*cdk.command, "watch", "--no-hotswap", "--no-logs"]
    with running(
        watch, cwd=project, env=environment, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True
    ) as watcher:
        give_up = threading.Timer(300, watcher.kill)
        give_up.start()
        seen = ""
        for line in watcher.stdout:
            seen += line
            if "Total time" in line and "Detected change" in seen:
                break
            if "Total time" in line:
                instruction.write_text(instruction.read_text().replace("three", "four"))
        give_up.cancel()
    assert "two to four keywords" in read(arns["KeywordsArn"])[0]["instruction"], seen

    cdk("destroy", "--force", "--app", "cdk.out")
    assert bedrock.list_agents()["agentSummaries"] == []
