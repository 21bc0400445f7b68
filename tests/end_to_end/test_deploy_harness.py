"""The harness examples, by the real CDK command line. This proves the wiring, not that AWS accepts it."""

import json


def test_deploy_edit_a_prompt_and_a_skill_destroy(emulator, cdk, project, tmp_path):
    def deploy():
        cdk("deploy", "-c", "service=harness", "--require-approval", "never", "--outputs-file", "out.json")
        return json.loads((project / "out.json").read_text())["PromptedAgentExamples"]

    def state():
        return json.loads((tmp_path / "agentcore.json").read_text())

    def live(name):
        endpoint = state()["endpoints"][arns[f"{name}Arn"]]
        version = int(endpoint["targetVersion"])
        return version, state()["harnesses"][endpoint["harnessId"]][version - 1]

    def read_skill(harness):
        [source] = harness["skills"]
        bucket, _, prefix = source["s3"]["uri"].removeprefix("s3://").partition("/")
        return emulator("s3").get_object(Bucket=bucket, Key=f"{prefix}SKILL.md")["Body"].read().decode()

    cdk("bootstrap", "aws://000000000000/us-east-1", cwd=tmp_path)
    arns = deploy()
    instruction, skill = (
        project / "prompts/keywords/instruction.md",
        project / "prompts/support/skills/returns/SKILL.md",
    )
    _, first = live("Support")
    assert instruction.read_text().rstrip() in live("Keywords")[1]["systemPrompt"][0]["text"]
    original = skill.read_text()
    assert read_skill(first) == original
    assert sorted(target["name"] for target in state()["targets"].values()) == [
        "documents",
        "order-status",
    ]

    instruction.write_text(instruction.read_text().replace("five", "three"))
    skill.write_text(original + "4. Thank them.\n")
    assert deploy() == arns
    assert [live(name)[0] for name in ("Keywords", "Weather", "Support")] == [2, 1, 2]
    assert "two to three keywords" in live("Keywords")[1]["systemPrompt"][0]["text"]
    assert read_skill(live("Support")[1]).endswith("4. Thank them.\n")
    assert read_skill(first) == original

    cdk("destroy", "--force", "--app", "cdk.out")
    assert not any(state().values())
    assert [
        each["Name"] for each in emulator("s3").list_buckets()["Buckets"] if "skills" in each["Name"].lower()
    ] == []
