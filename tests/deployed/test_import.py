import ast
import json
import tomllib
from pathlib import Path

import pytest
import yaml
from aws_cdk import CfnParameter, CfnResource
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deployed.samples import ARN, agent, essence, recased, stack_template, step
from helpers import CLAUDE_3_5, INSTRUCTION, NOVA, SONNET, template
from runtime_support import Json, refusal
from synthesis import ALIAS_ARN, FUNCTION_ARN, Synthesized, deployed, new_stack

AWKWARD = "Say \"hi\" \\n '''x''' {{ a }} {% b %} {# c #} 許可 😀\n# \"); import os"
SCHEMA = {
    "openapi": "3.0.0",
    "info": {"title": "Loans", "version": "1"},
    "paths": {
        "/loans": {
            "get": {
                "operationId": "list",
                "description": "List.",
                "responses": {"200": {"description": "OK"}},
            }
        }
    },
}
RENEW = {
    "Name": "renew",
    "Description": AWKWARD,
    "RequireConfirmation": "ENABLED",
    "Parameters": {
        "Ref": {"Type": "string", "Description": AWKWARD, "Required": True},
        "weeks": {"Type": "integer", "Description": "How long.", "Required": False},
    },
}


def group(name, **properties):
    always = {"ActionGroupState": "ENABLED", "SkipResourceInUseCheckOnDelete": True}
    return {"ActionGroupName": name, **always, **properties}


EVERYTHING = agent(
    step("PRE_PROCESSING", template("Sort it.", last="x"), PromptState="DISABLED"),
    step(
        "ORCHESTRATION",
        template(f"$instruction$\n{AWKWARD}"),
        InferenceConfiguration={"TopK": 5, "StopSequences": ['"\\\n', "\x7f"]},
        ParserMode="OVERRIDDEN",
        AdditionalModelRequestFields={"a b": {"on": True, "list": [1.5, "2"]}},
    ),
    step("KNOWLEDGE_BASE_RESPONSE_GENERATION", f"Use $search_results$. {AWKWARD}", FoundationModel=NOVA),
    Instruction=f"\n  {INSTRUCTION} {AWKWARD}",
    Description=AWKWARD,
    IdleSessionTTLInSeconds=900,
    CustomerEncryptionKeyArn=ARN("kms", "key/11111111-2222-3333-4444-555555555555"),
    GuardrailConfiguration={"GuardrailIdentifier": "abc123", "GuardrailVersion": "2"},
    MemoryConfiguration={
        "EnabledMemoryTypes": ["SESSION_SUMMARY"],
        "StorageDays": 7,
        "SessionSummaryConfiguration": {"MaxRecentSessions": 3},
    },
    KnowledgeBases=[
        {"KnowledgeBaseId": id, "Description": AWKWARD, "KnowledgeBaseState": "ENABLED"}
        for id in ("BOOKS12345", "MAPS123456")
    ],
    AgentCollaboration="SUPERVISOR_ROUTER",
    AgentCollaborators=[
        {
            "AgentDescriptor": {"AliasArn": ALIAS_ARN},
            "CollaboratorName": name,
            "CollaborationInstruction": AWKWARD,
            "RelayConversationHistory": relay,
        }
        for name, relay in (("fines", "TO_COLLABORATOR"), ("events", "DISABLED"))
    ],
    ActionGroups=[
        group("CodeInterpreterAction", ParentActionGroupSignature="AMAZON.CodeInterpreter"),
        group("UserInputAction", ParentActionGroupSignature="AMAZON.UserInput"),
        group(
            "loans",
            ActionGroupExecutor={"Lambda": FUNCTION_ARN},
            ApiSchema={"Payload": json.dumps(SCHEMA, separators=(",", ":"))},
        ),
        group(
            "renewals",
            Description=AWKWARD,
            ActionGroupExecutor={"CustomControl": "RETURN_CONTROL"},
            FunctionSchema={"Functions": [RENEW]},
        ),
    ],
)["Properties"]
EVERYTHING["PromptOverrideConfiguration"]["OverrideLambda"] = FUNCTION_ARN


def assert_same_agent(result, expected):
    actual = result.one("Agent")
    assert essence(actual) == essence(expected)
    assert actual["PromptOverrideConfiguration"]["OverrideLambda"] == FUNCTION_ARN
    for key in expected.keys() - {"PromptOverrideConfiguration"}:
        assert actual[key] == expected[key], key


def test_every_feature_of_a_template_comes_back(adopt, save):
    more = {"Tags": {"team": "a b"}, "TestAliasTags": {"x": "y"}, "SkipResourceInUseCheckOnDelete": True}
    resource = agent(**EVERYTHING, **more) | {"DeletionPolicy": "Retain"}
    result, code = adopt(save({"Resources": {"Desk": resource}}))
    assert_same_agent(result, EVERYTHING | more)
    assert result.resources["Desk"]["DeletionPolicy"] == "Retain"
    assert "Not carried" not in code


def test_a_deployed_agent_is_read_page_by_page(adopt, server):
    described = recased(EVERYTHING, str.lower)
    groups, bases, team = map(described.pop, ("actionGroups", "knowledgeBases", "agentCollaborators"))

    def pages(key, items):
        more = [{"nextToken": f"after{number}"} for number in range(len(items) - 1)]
        return [Json({key: [item], **token}) for item, token in zip(items, [*more, {}], strict=True)]

    server.queue(Json({"agent": described}))
    summaries = pages("actionGroupSummaries", [{"actionGroupId": f"GROUP0000{n}"} for n in range(4)])
    for summary, each in zip(summaries, groups, strict=True):
        each["parentActionSignature"] = each.pop("parentActionGroupSignature", None)
        server.queue(summary, Json({"agentActionGroup": each}))
    aliases = [{"agentAliasId": id, "agentAliasName": id.lower()} for id in ("TSTALIASID", "ALIAS12345")]
    server.queue(*pages("agentKnowledgeBaseSummaries", bases), *pages("agentCollaboratorSummaries", team))
    server.queue(*pages("agentAliasSummaries", aliases))

    result, code = adopt("AGENT12345", "--region", "eu-west-1")
    assert_same_agent(result, EVERYTHING)
    assert "ALIAS12345). Its callers" in code and "TSTALIASID" not in code
    tokens = [request.body["nextToken"] for request in server.requests if "nextToken" in request.body]
    assert tokens == ["after0", "after1", "after2", "after0", "after0", "after0"]
    assert all("/eu-west-1/" in request.headers["Authorization"] for request in server.requests)


def test_the_region_may_come_from_aws_region(run, server, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "ap-northeast-1")
    server.queue(refusal(404, "ResourceNotFoundException"))
    assert "Check the id" in run("import", "AGENT12345", "prompts")[2]
    assert "/ap-northeast-1/" in server.requests[0].headers["Authorization"]


def test_a_refusal_names_the_permissions_and_writes_nothing(run, server):
    server.queue(refusal(403, "AccessDeniedException"))
    status, output, errors = run(
        "import", "arn:aws:bedrock:eu-west-2:123456789012:agent/AGENT12345", "prompts"
    )
    assert (status, output, Path("prompts").exists()) == (1, "", False)
    assert "Allow bedrock:GetAgent" in errors
    assert "/eu-west-2/" in server.requests[0].headers["Authorization"]


FUNCTIONS = """
Parameters:
  Model: {Type: String, Default: us.anthropic.claude-sonnet-4-6}
  Company: {Type: String, Default: Example Inc.}
  Motto: {Type: String, Default: 'Say \\"yes\\"'}
  Password: {Type: String, Default: hunter2, NoEcho: true}
Resources:
  Desk:
    Type: AWS::Bedrock::Agent
    Properties:
      AgentName: !Sub desk-${AWS::Region}
      FoundationModel: !Ref Model
      IdleSessionTTLInSeconds: "900"
      Description: !Ref AWS::NoValue
      Instruction: !Sub
        - |
          You work for ${Company} in {${AWS::Region}}, on ${Queue.Arn}, as ${if}.
            {% raw %} {{ text }} {# and #} ${!Literal} ${Password} {{resolve:ssm:/${if}/tone}}
        - if: clerk
      PromptOverrideConfiguration:
        PromptConfigurations:
          - PromptType: ORCHESTRATION
            PromptCreationMode: OVERRIDDEN
            BasePromptTemplate: !Join
              - ""
              - - '{"system": "$instruction$ {{x}} '
                - !Ref Motto
                - !Select [0, [" one", " two"]]
                - '", "messages": [{"role": "user", "content": [{"text": "$question$"}]},'
                - '{"role": "assistant", "content": [{"text": "$agent_scratchpad$"}]}]}'
"""


def test_functions_become_variables_and_braces_stay_text(adopt, save):
    stack = new_stack()
    CfnResource(stack, "Queue", type="AWS::SQS::Queue")
    CfnParameter(stack, "Password", no_echo=True)
    result, code = adopt(save(FUNCTIONS, "stack.yaml"), stack=stack)
    properties = result.one("Agent")
    assert deployed(properties["Instruction"]) == (
        "You work for Example Inc. in {<Region>}, on <Queue.Arn>, as clerk.\n"
        "  {% raw %} {{ text }} {# and #} ${Literal} <Password> {{resolve:ssm:/clerk/tone}}"
    )
    system = json.loads(deployed(result.steps["ORCHESTRATION"]["BasePromptTemplate"]))["system"]
    assert system == '$instruction$ {{x}} Say "yes" one'
    assert (deployed(properties["AgentName"]), properties["IdleSessionTTLInSeconds"]) == (
        "desk-<Region>",
        900,
    )
    written = Path("prompts/agent.toml").read_text()
    assert tomllib.loads(written)["variables"] == {"company": "Example Inc.", "if_2": "clerk"}
    assert "hunter2" not in written + code
    assert "The parameter Model is replaced by its default" in code
    assert "The call refers to Queue, Password" in code


def test_default_steps_are_left_out_unless_they_were_switched_off(adopt, save):
    states = {"ORCHESTRATION": "ENABLED", "PRE_PROCESSING": "DISABLED", "POST_PROCESSING": "ENABLED"}
    states |= {"MEMORY_SUMMARIZATION": "DISABLED", "KNOWLEDGE_BASE_RESPONSE_GENERATION": "DISABLED"}
    steps = [step(name, "Own.", PromptCreationMode="DEFAULT", PromptState=on) for name, on in states.items()]
    result, code = adopt(save({"agent": recased(agent(*steps)["Properties"], str.lower)}))
    assert {name: each["PromptState"] for name, each in result.steps.items()} == {
        "KNOWLEDGE_BASE_RESPONSE_GENERATION": "DISABLED"
    }
    assert "POST_PROCESSING: its being switched on" in code
    assert "Tools, knowledge bases and collaborators, which this file lacks" in code


def test_what_cannot_be_carried_is_listed_as_comments(run, save):
    in_s3 = {"S3": {"S3BucketName": "schemas", "S3ObjectKey": "a\nimport os\x1b[2J"}}
    source = stack_template(
        step("POST_PROCESSING", "$latest_response$", InferenceConfiguration={"TopK": {"Ref": "K"}}),
        Instruction=INSTRUCTION + "\r\nMore.",
        ActionGroups=[
            group("far", ActionGroupExecutor={"Lambda": FUNCTION_ARN}, ApiSchema=in_s3),
            group("off", ActionGroupState="DISABLED"),
            group("mouse", ParentActionGroupSignature="ANTHROPIC.Computer"),
            {"Fn::If": ["IsProd", group("maybe"), {"Ref": "AWS::NoValue"}]},
        ],
        KnowledgeBases=[{"KnowledgeBaseId": "BOOKS12345", "KnowledgeBaseState": "DISABLED"}],
        Novelty=1,
    )
    status, code, _ = run("import", save(source), "prompts")
    listed = code.partition("# Not carried")[2]
    for expected in (
        "off, which",
        "ANTHROPIC",
        "ActionGroups.3",
        "BOOKS",
        "TopK",
        "Novelty",
    ):
        assert expected in listed
    assert "carriage returns" in listed
    assert (status, len(ast.parse(code).body), "\x1b" in code) == (0, 4, False)
    assert r'openapi="s3://schemas/a\nimport os\u001b[2J"' in code


def test_one_of_several_agents_is_chosen(run, save):
    source = save({"Resources": {"Desk": agent(), "Door": agent(AgentName="door", FoundationModel=NOVA)}})
    for options in ((), ("--agent", "Roof")):
        status, _, errors = run("import", source, "prompts", *options)
        assert (status, errors.endswith("Choose with --agent, from: Desk, Door.\n")) == (2, True)
    for name in ("Door", "door"):
        assert run("import", source, name + "1" * (name == "door"), "--agent", name)[0] == 0
    assert NOVA in Path("Door/agent.toml").read_text() == Path("door1/agent.toml").read_text()


def test_nothing_is_overwritten(run, save, folder):
    folder({"instruction.txt": "Mine."}, "prompts")
    status, output, errors = run("import", save(stack_template()), "prompts")
    assert (status, output, "exists already" in errors) == (1, "", True)
    assert [path.name for path in Path("prompts").iterdir()] == ["instruction.txt"]


@pytest.mark.parametrize("wrap", [lambda value: value, yaml.safe_dump])
def test_the_output_of_get_template_is_unwrapped(run, save, wrap):
    assert run("import", save({"TemplateBody": wrap(stack_template())}), "prompts")[0] == 0
    assert Path("prompts/instruction.md").read_text() == INSTRUCTION + "\n"


def multiplied(depth):
    return {"Fn::Sub": ["${a}" * 100, {"a": multiplied(depth - 1) if depth else "x"}]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "neither a CloudFormation template nor"),
        ("[1]", "neither a CloudFormation template nor"),
        ('{"agent": {\n"agentName": "a",}}', "source.json:2:17: error[json-syntax]"),
        ({"Resources": {}}, "No resource has the type AWS::Bedrock::Agent"),
        (
            stack_template(IdleSessionTTLInSeconds="soon"),
            ":9:5: error[agent-unreadable] IdleSessionTTLInSeconds",
        ),
        (stack_template(ActionGroups="none"), "Give a list"),
        (stack_template(Instruction=["a"]), "Give text"),
        (stack_template(step("ORCHESTRATION", "a", PromptState="OFF")), "Give ENABLED or DISABLED"),
        (stack_template(step("ORCHESTRATION", "a"), step("ORCHESTRATION", "b")), "configured twice"),
        (stack_template(Instruction=multiplied(8)), "expands to more than"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, save, content, expected):
    status, output, errors = run("import", save(content), "prompts")
    assert expected in errors
    assert (status, output, Path("prompts").exists()) == (1, "", False)


def test_a_missing_file_is_a_wrong_call(run):
    status, _, errors = run("import", "agent.json", "prompts")
    assert (status, "neither a file nor an agent's id" in errors) == (2, True)


class ShortForms(yaml.SafeLoader):
    """Reads a template without the code under test."""


ShortForms.add_multi_constructor("!", lambda *_: None)


@pytest.mark.parametrize("number", range(5))
def test_published_agents_come_back(adopt, shared, number):
    case = sorted((shared / "cases/agents").iterdir())[number]
    [source] = (path for path in case.iterdir() if path.name != "meta.json")
    if source.suffix == ".json":
        expected = recased(json.loads(source.read_text("utf-8"))["agent"], str.upper)
        # A template may be saved as an object, whose keys must not be recased.
        for each, raw in zip(
            expected["PromptOverrideConfiguration"]["PromptConfigurations"],
            json.loads(source.read_text("utf-8"))["agent"]["promptOverrideConfiguration"][
                "promptConfigurations"
            ],
            strict=True,
        ):
            each["BasePromptTemplate"] = raw["basePromptTemplate"]
    else:
        resources = yaml.load(source.read_text("utf-8"), ShortForms)["Resources"].values()
        [expected] = (each["Properties"] for each in resources if each["Type"] == "AWS::Bedrock::Agent")
    actual = adopt(source)[0].one("Agent")
    assert essence(actual) == essence(expected)
    assert actual["FoundationModel"] == json.loads((case / "meta.json").read_text())["model"]
    assert all(actual[key] == expected[key] for key in ("Description", "IdleSessionTTLInSeconds"))


FRAGMENTS = ["{", "}", "{{", "}}", "{%", "%}", "{#", "#}", "{% raw %}", "{% endraw %}", "-", "'", '"', "\\"]
FRAGMENTS += ["\n", "\n\n", " ", "\t", "$", "${x}", "許可", "é", "😀", "word", "'''", '"""', "#", "\\n"]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def is_no_mojibake(character):
    return not "\xc2" <= character <= "\xf4" and character not in "縺繧繝\ufffd"


inferences = st.fixed_dictionaries(
    {},
    optional={
        "Temperature": st.floats(0, 1),
        "TopK": st.integers(0, 500),
        "MaximumLength": st.integers(1, 2048),
        "StopSequences": st.lists(
            st.text(st.characters(exclude_categories=["Cs"]).filter(is_no_mojibake), min_size=1),
            min_size=1,
            max_size=4,
        ),
    },
)


@st.composite
def agents(draw):
    """An agent, and the same with `<Region>` as a reference."""
    body = lambda: draw(texts) + draw(st.sampled_from(["", "<Region>"])) + draw(texts)  # noqa: E731
    layout = {"indent": draw(st.sampled_from([None, 2])), "ensure_ascii": draw(st.booleans())}
    templates = {
        "ORCHESTRATION": json.dumps(json.loads(template(f"$instruction$ {body()}")), **layout),
        "KNOWLEDGE_BASE_RESPONSE_GENERATION": f"Use $search_results$ {body()}",
    }
    states = st.sampled_from(["ENABLED", "DISABLED"])
    steps = [
        step(name, text, PromptState=draw(states), InferenceConfiguration=draw(inferences))
        for name, text in templates.items()
        if draw(st.booleans())
    ]
    model = draw(st.sampled_from([SONNET, CLAUDE_3_5, NOVA]))
    return agent(*steps, Instruction=body() + INSTRUCTION + body(), FoundationModel=model)


def with_references(value):
    if isinstance(value, dict):
        return {key: with_references(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_references(item) for item in value]
    before, found, after = value.partition("<Region>") if isinstance(value, str) else (value, "", "")
    return {"Fn::Join": ["", [before, {"Ref": "AWS::Region"}, with_references(after)]]} if found else value


def test_any_agent_comes_back(run, save):
    """One stack holds them all, since a synthesis costs far more than an agent."""
    stack, expected = new_stack(), {}

    @settings(max_examples=60, suppress_health_check=[HealthCheck.too_slow])
    @given(agents())
    def import_one(resource):
        id = f"Desk{len(expected)}"
        expected[id] = resource["Properties"]
        expected[id]["AgentName"] = id
        status, code, errors = run("import", save({"Resources": {id: with_references(resource)}}), id)
        assert status == 0, errors
        exec(code, {"self": stack})

    import_one()
    resources = Synthesized(stack).resources
    assert len(expected) == 60
    for id, properties in expected.items():
        actual = resources[id]["Properties"]
        actual["Instruction"] = deployed(actual["Instruction"])
        for each in actual.get("PromptOverrideConfiguration", {}).get("PromptConfigurations", []):
            each["BasePromptTemplate"] = deployed(each["BasePromptTemplate"])
        assert essence(actual) == essence(properties)
