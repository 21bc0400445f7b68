"""The call that `import` prints runs, and names what it leaves out."""

import json
import os
import subprocess
import sys

import pytest

from deployed.samples import accept_losses
from deployed.samples import agent as desk
from synthesis import Synthesized, new_stack


@pytest.mark.parametrize("default", ["", "not valid"])
def test_an_alias_that_cannot_be_added_is_a_note(run, save, default):
    condition = "CreateTheAliasOnlyWhenTheCallerHasGivenItANameOfItsOwnAndHasAlsoAskedForItInTheParameters"
    alias = {"AgentId": {"Ref": "Desk"}, "AgentAliasName": {"Ref": "Name"}}
    resources = {
        "Desk": desk(Description={"Fn::If": [condition, "a", "b"]}),
        "Alias": {"Type": "AWS::Bedrock::AgentAlias", "Condition": condition, "Properties": alias},
    }
    parameters = {"Name": {"Type": "String", "Default": default}}
    _, code, _ = run("import", save({"Parameters": parameters, "Resources": resources}), "new")
    stack = new_stack()
    exec(accept_losses(code), {"self": stack})
    assert [each["AgentAliasName"] for each in Synthesized(stack).all("AgentAlias")] == ["live"]
    assert f"The condition {condition}, under which the alias Alias exists." in code
    assert f"refers to the condition {condition}." in code


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "utf-8"])
def test_the_printed_call_is_valid_python_in_any_code_page(tmp_path, encoding):
    (tmp_path / "t.json").write_text(json.dumps({"Resources": {"Desk": desk(Description="café 受付 🙂")}}))
    command = [sys.executable, "-m", "prompted_agent", "import", "t.json", "new"]
    code = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True
    ).stdout
    assert "café 受付 🙂" in compile(code, "agent.py", "exec").co_consts
