import re
import shlex
import textwrap
from pathlib import Path

from aws_cdk import aws_bedrock_alpha as alpha
from aws_cdk import aws_iam

from deployed.samples import agent, alias
from helpers import INSTRUCTION, read_page
from synthesis import Synthesized, new_function, new_stack


def test_the_l1_agent_of_the_manual_keeps_its_ids(run):
    page = read_page("importing.md")
    [old_app] = re.findall(r"```python\n(.*?)```", page, re.S)
    _, (importing, printed), (comparing, _) = re.findall(r"\$ prompted-agent (.*?)\n(.*?)```", page, re.S)

    def synthesized(code, directory):
        names = {}
        exec(code.replace("App()", f"App(outdir={str(Path(directory).resolve())!r})"), names)
        return Synthesized(names["app"].node.find_child("Shop"))

    before = synthesized(old_app, "before")
    assert run(*shlex.split(importing))[:2] == (0, printed)
    start, end = old_app.index("        role = "), old_app.index("\n\napp = ")
    after = synthesized(old_app[:start] + textwrap.indent(printed, " " * 8) + old_app[end:], "cdk.out")
    assert before.id_of("Agent") == after.id_of("Agent")
    for key in ("AgentName", "Instruction", "FoundationModel"):
        assert before.one("Agent")[key] == after.one("Agent")[key]
    assert before.one("AgentAlias").items() <= after.resources["Prod"]["Properties"].items()
    status, output, _ = run(*shlex.split(comparing))
    assert (status, re.search("replaces|deleted|@@ instruction", output)) == (1, None)
    assert "The alias prod will move to a new version.\n! The alias live will be created." in output


def test_an_alpha_agent_keeps_its_ids_aliases_and_role(run):
    old = new_stack()
    schema = alpha.FunctionSchema(functions=[alpha.FunctionProps(name="renew", description="Renew a loan.")])
    executor = alpha.ActionGroupExecutor.from_lambda(new_function(old))
    theirs = alpha.Agent(
        old,
        "Desk",
        foundation_model=alpha.BedrockFoundationModel.AMAZON_NOVA_PRO_V1,
        instruction=INSTRUCTION,
        user_input_enabled=True,
        action_groups=[alpha.AgentActionGroup(name="loans", executor=executor, function_schema=schema)],
    )
    alpha.AgentAlias(old, "Live", agent=theirs, agent_alias_name="live")
    alpha.AgentAlias(old, "Stable", agent=theirs, agent_alias_name="stable", agent_version="3")
    before = Synthesized(old)
    role_id = before.one("Agent")["AgentResourceRoleArn"]["Fn::GetAtt"][0]
    status, code, _ = run("import", before.directory, "prompts")
    assert status == 0

    new = new_stack()
    new_function(new)
    principal = aws_iam.ServicePrincipal("bedrock.amazonaws.com")
    name = before.resources[role_id]["Properties"]["RoleName"]
    role = aws_iam.Role(new, "Role", assumed_by=principal, role_name=name)
    role.node.default_child.override_logical_id(role_id)
    exec(code.replace("    prompts=", "    role=role,\n    prompts="), {"self": new, "role": role})
    after = Synthesized(new)

    assert before.id_of("Agent") == after.id_of("Agent")
    for key in ("AgentName", "AgentResourceRoleArn", "FoundationModel", "Instruction"):
        assert before.one("Agent")[key] == after.one("Agent")[key]

    def aliases(result):
        kept = ("AgentAliasName", "AgentId", "RoutingConfiguration")
        resources = result.resources.items()
        return {id: [r["Properties"].get(key) for key in kept] for id, r in resources if "Alias" in r["Type"]}

    def enabled_groups(result):
        groups = result.one("Agent")["ActionGroups"]
        enabled = (group for group in groups if group["ActionGroupState"] == "ENABLED")
        return {group["ActionGroupName"]: group.get("ActionGroupExecutor") for group in enabled}

    assert aliases(before) == aliases(after) and len(aliases(after)) == 2
    assert enabled_groups(before) == enabled_groups(after)


def test_only_the_chosen_agents_aliases_are_adopted(run, save):
    resources = {"Desk": agent(), "Door": agent(), "Ours": alias("a"), "Theirs": alias("b", of="Door")}
    code = run("import", save({"Resources": resources}), "prompts", "--agent", "Desk")[1]
    assert re.findall(r'override_logical_id\("(\w+)"', code) == ["Desk", "Ours"]
