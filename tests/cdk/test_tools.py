import json
import re
from typing import Annotated, Literal

import pytest
from aws_cdk import aws_lambda as lambda_

from prompted_agent import ClientTools, LambdaTools, PromptError, ToolSpec
from synthesis import (
    FUNCTION_ARN,
    Synthesized,
    deployed,
    errors_of,
    get_weather,
    lint,
    new_function,
    new_stack,
)

API = """\
openapi: 3.0.3
info: {title: Orders, version: 1.0}
paths:
  /orders:
    post:
      operationId: cancelOrder
      description: no
      responses:
        200: {description: 2024-01-01}
"""


def google(city: str, days: int = 3) -> str:
    """Forecast the
    weather.

    Args:
        city (str): The city.
        days: How many
            days.

    Returns:
        Text.
    """


def numpy(city: str, days: int = 3) -> str:
    """Forecast the weather.

    Parameters
    ----------
    city : str
        The city.
    days : int, optional
        How many days.
    """


def sphinx(city: str, days: "int | None" = None) -> str:
    """Forecast the weather.

    :param city: The city.
    :param days: How many days.
    """


def annotated(city: Annotated[str, "The city."], days: Annotated[int, "How many days."] = 3):
    """Forecast the weather."""


def groups(result):
    return {group["ActionGroupName"]: group for group in result.one("Agent")["ActionGroups"]}


def test_every_way_to_describe_a_function_gives_one_schema(agent, stack):
    expected = {
        "city": {"Type": "string", "Description": "The city.", "Required": True},
        "days": {"Type": "integer", "Description": "How many days.", "Required": False},
    }
    specs = [
        ToolSpec("written", "Forecast the weather.", expected),
        ToolSpec(
            "json_schema",
            "Forecast the weather.",
            {
                "type": "object",
                "properties": {
                    name: {"type": p["Type"], "description": p["Description"]} for name, p in expected.items()
                },
                "required": ["city"],
            },
        ),
    ]
    agent(tools=[ClientTools(functions=[google, numpy, sphinx, annotated, *specs], confirm=["numpy"])])
    [group] = groups(Synthesized(stack)).values()
    functions = group["FunctionSchema"]["Functions"]
    assert [(f["Description"], f["Parameters"]) for f in functions] == [
        ("Forecast the weather.", expected)
    ] * 6
    assert [f["Name"] for f in functions if f.get("RequireConfirmation") == "ENABLED"] == ["numpy"]
    assert group["ActionGroupExecutor"] == {"CustomControl": "RETURN_CONTROL"}
    assert group["SkipResourceInUseCheckOnDelete"] is True


def test_choices_and_item_types_go_into_the_description(agent, stack):
    def pick(unit: Annotated[Literal["C", "F"], "Unit."], ids: Annotated[list[int], "Ids."]):
        """Pick."""

    agent(tools=[ClientTools(functions=[pick])])
    parameters = groups(Synthesized(stack))["pick"]["FunctionSchema"]["Functions"][0]["Parameters"]
    assert [p["Description"] for p in parameters.values()] == [
        'Unit. One of: "C", "F".',
        "Ids. A list of integers.",
    ]


def test_a_parameter_that_cannot_be_carried_or_understood_is_named(agent, stack):
    def save(record: dict, note: str):
        """Save it."""

    agent().add_tools(ClientTools(functions=[save]))
    with pytest.raises(
        RuntimeError, match=r"(?s)test_tools.py:\d+.*record of save.*no object type.*note of save has no desc"
    ):
        Synthesized(stack)


def test_names_and_confirmations_are_checked(agent, stack):
    made = agent(user_input=True, tools=[ClientTools(functions=[get_weather], confirm=["get_wether"])])
    made.add_tools(
        ClientTools(functions=[get_weather]), ClientTools(functions=[google], name="UserInputAction")
    )
    made.add_tools(ClientTools(functions=[ToolSpec("a b", "x", {"p": {"type": "object"}})], name="ok"))
    assert errors_of(stack) == ["name-invalid", "tool-confirm", *["tool-duplicate"] * 3, "tool-parameter"]


def test_quotas_and_long_names_are_warnings(agent, stack):
    parameters = {f"p{n}": {"type": "string", "description": "x"} for n in range(9)}
    agent(tools=[ClientTools(functions=[ToolSpec("t" * 60, "x", parameters)])])
    assert Synthesized(stack).warnings == ["quota", "tool-name"]


def test_the_order_of_tools_changes_nothing(agent):
    def synthesize(order):
        stack = new_stack()
        function = new_function(stack)
        agent(scope=stack, tools=[LambdaTools(function, functions=[tool]) for tool in order])
        return Synthesized(stack).template

    assert synthesize([google, numpy]) == synthesize([numpy, google])


def test_openapi_is_sent_as_json_that_means_the_same(agent, stack, folder):
    path = folder({"orders.yaml": API.replace("\n", "\r\n").encode("utf-16")}, "api") / "orders.yaml"
    agent(tools=[LambdaTools(new_function(stack), openapi=path, confirm=["cancelOrder"])])
    result = Synthesized(stack)
    document = json.loads(groups(result)["orders"]["ApiSchema"]["Payload"])
    assert document["info"]["version"] == "1.0"
    assert document["paths"]["/orders"]["post"] == {
        "operationId": "cancelOrder",
        "description": "no",
        "responses": {"200": {"description": "2024-01-01"}},
        "x-requireConfirmation": "ENABLED",
    }
    assert (result.warnings, result.all("LayerVersion")) == ([], [])


@pytest.mark.parametrize("padding", [0, 40_000])
def test_an_edit_to_a_schema_moves_the_alias_and_a_large_one_is_an_asset(agent, padding):
    def synthesize(word):
        stack = new_stack()
        agent(
            scope=stack,
            tools=[LambdaTools(FUNCTION_ARN, openapi=API.replace(" no", f" {word}{'x' * padding}"))],
        )
        return Synthesized(stack)

    before, after = synthesize("one"), synthesize("two")
    assert before.one("AgentAlias")["Description"] != after.one("AgentAlias")["Description"]
    schema = groups(after)["Orders"]["ApiSchema"]
    assert list(schema) == ["S3" if padding else "Payload"]
    if padding:
        key = schema["S3"]["S3ObjectKey"]
        assert "twox" in after.asset(key).read_text()
        assert [arn.endswith(f"/{key}") for arn in after.grants()["s3:GetObject"]] == [True]
    assert lint(after.template) == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("3.0.3", "3.1.0", r"yaml:1:1: error\[openapi-invalid\].*3\.0"),
        ("/orders:", "orders:", r"yaml:4:3: error\[openapi-invalid\]"),
        (
            "      description: no\n",
            "",
            r"yaml:5:5: error\[openapi-incomplete\] cancelOrder has no description",
        ),
        (
            "{description: 2024-01-01}",
            "{$ref: '#/none'}",
            r"yaml:9:15: error\[openapi-invalid\].*leads nowhere",
        ),
        (
            "      operationId: cancelOrder\n",
            "",
            r"warning\[openapi-incomplete\] POST /orders has no operationId",
        ),
        ("cancelOrder", "c" * 60, r"yaml:5:5: warning\[tool-name\]"),
        ("2024-01-01", "x, enum: [a]", r"warning\[openapi-enum\]"),
        ("2024-01-01", "x, anyOf: [{type: 'null'}]", r"yaml:9:\d+: warning\[openapi-invalid\].*anyOf.0"),
        (" no", " '{{resolve:ssm:x}}'", r"yaml:7:7: error\[text-expanded\]"),
        (" no", " '${Token[X.999999]}'", r"yaml:7:7: error\[text-expanded\]"),
        ("2024-01-01", "x, schema: {type: String}", r"warning\[openapi-invalid\].*mean string"),
        ("paths:", "paths:\u00a0x", r"error\[yaml-syntax\].*non-breaking"),
        (" no", " a: b", r"yaml:7:\d+: error\[yaml-syntax\]"),
        ("paths:", "info: 1\npaths:", r"yaml:3:1: error\[duplicate-key\]"),
        ("paths:", "x: &a [*a]\npaths:", r"error\[yaml-syntax\].*aliases"),
        ("paths:", "x: " + "[" * 99 + "]" * 99 + "\npaths:", r"error\[nested-too-deep\]"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_a_schema_has_its_place(agent, stack, folder, old, new, said):
    path = folder({"orders.yaml": API.replace(old, new)}, "api") / "orders.yaml"
    try:
        agent(tools=[LambdaTools(FUNCTION_ARN, openapi=path)])
        output = " ".join(Synthesized(stack).messages)
    except (PromptError, RuntimeError) as error:
        output = str(error)
    assert re.search(said, output), output


def test_functions_anywhere_get_one_permission_for_each_agent_and_no_cycle(agent, stack):
    others = new_stack(app=stack.node.root, name="Functions")
    shared, imported = new_function(others), lambda_.Function.from_function_arn(stack, "Theirs", FUNCTION_ARN)
    node = new_function(others, "Node", lambda_.Runtime.NODEJS_22_X)
    agent(id="A", tools=[LambdaTools(shared, functions=[google]), LambdaTools(shared, functions=[numpy])])
    agent(
        id="B",
        tools=[
            LambdaTools(function, functions=[tool])
            for function, tool in ((shared, google), (imported, numpy), (node, sphinx))
        ],
    )
    result, functions = Synthesized(stack), Synthesized(others)
    assert [deployed(permission["SourceArn"])[1] for permission in result.all("Permission")] == list("ABBB")
    assert all(
        permission["SourceAccount"] == {"Ref": "AWS::AccountId"} for permission in result.all("Permission")
    )
    assert [function.get("Layers") for function in functions.all("Function")] == [
        [{"Ref": functions.id_of("LayerVersion")}],
        None,
    ]
    assert (result.all("LayerVersion"), functions.all("Permission"), lint(result.template)) == ([], [], [])


def test_which_functions_get_the_layer(agent, stack):
    from aws_cdk.aws_ecr import Repository

    image = lambda_.DockerImageCode.from_ecr(Repository.from_repository_name(stack, "Repo", "tools"))
    tools = [
        LambdaTools(new_function(stack, "Aliased").add_alias("prod"), functions=[google]),
        LambdaTools(new_function(stack, "Declined"), functions=[numpy], layer=False),
        LambdaTools(lambda_.DockerImageFunction(stack, "Image", code=image), functions=[sphinx]),
    ]
    agent(tools=tools)
    assert ["Layers" in function for function in Synthesized(stack).all("Function")] == [True, False, False]
