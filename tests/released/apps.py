"""Apps as users wrote them against earlier releases. None is ever edited or removed."""

from enum import Enum
from functools import partial
from typing import Annotated, Literal

from aws_cdk import CfnParameter, Duration, RemovalPolicy
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms

from prompted_agent import (
    ClientTools,
    Collaborator,
    Gate,
    Inference,
    KnowledgeBase,
    LambdaTools,
    Memory,
    PromptedAgent,
    PromptedHarness,
    Step,
    ToolSpec,
)
from released.folders import FOLDERS, NOT_AN_AGENT_ALONE
from synthesis import ALIAS_ARN, FUNCTION_ARN, new_function


class Deck(Enum):
    UPPER = "upper"
    LOWER = "lower"


def book_seat(
    port: Annotated[Literal["Oban", "Mull"], "Where from."],
    decks: list[Deck],
    seats: int = 1,
    fare: float | None = None,
    notes: list = (),
):
    """Books a seat
    on the next boat.

    Args:
        decks: Where to sit.
        seats: How many.
        fare: The most to pay.
        notes: Anything else.
    """


def cancel(ticket: Annotated[str, "Its number."], refund: Annotated[bool, "Pay back."] = True):
    """Cancels a ticket."""


TIDES = ToolSpec(
    "tides",
    "Gives the tides.",
    {
        "days": {"Type": "array", "items": "integer", "description": "Which.", "required": True},
        "unit": {"type": "string", "enum": ["m", "ft"], "description": "Unit."},
        "kinds": {"type": "array", "items": {"type": "string"}, "enum": ["high"], "description": "Kinds."},
    },
)
WIND = ToolSpec(
    "wind",
    "Gives the wind.",
    {"type": "object", "properties": {"at": {"type": "string", "description": "Where."}}, "required": ["at"]},
)


def from_folder(name, kind, stack, root):
    kind(stack, "Ferry", prompts=root / name)


def keywords(kind, stack, root):
    kind(
        stack,
        "渡し船 desk",
        prompts=[root / "no_model", str(root / "direct")],
        model="us.amazon.nova-pro-v1:0",
        inference=Inference(temperature=0.3, unset=["top_k"]),
        tools=[
            LambdaTools(FUNCTION_ARN, functions=[cancel, book_seat], description="Sales."),
            ClientTools(functions=[TIDES, WIND], name="weather"),
        ],
        knowledge_bases=[KnowledgeBase("KB12345678", "Timetables.")],
        guardrail="abc123",
        guardrail_version=2,
        memory=Memory(retention=Duration.days(7)),
        user_input=True,
        code_interpreter=True,
        idle_session_ttl=Duration.minutes(5),
        description="Sells tickets",
        removal_policy=RemovalPolicy.RETAIN,
    )


def own_resources(kind, stack, root):
    guardrail = bedrock.CfnGuardrail(
        stack, "Rail", name="rail", blocked_input_messaging="No", blocked_outputs_messaging="No"
    )
    base = bedrock.CfnKnowledgeBase(
        stack, "Pages", name="pages", role_arn="arn:role", knowledge_base_configuration={"type": "MANAGED"}
    )
    made = kind(
        stack,
        "Ferry",
        prompts=root / "smallest",
        agent_name="ferry",
        role=iam.Role(stack, "Shared", assumed_by=iam.AnyPrincipal()),
        encryption_key=kms.Key(stack, "Key"),
        memory=Memory(),
        guardrail=guardrail,
        knowledge_bases=[KnowledgeBase(base, "Timetables.")],
    )
    made.add_tools(LambdaTools(new_function(stack), functions=[book_seat]))


def connected(kind, stack, root):
    harbour = CfnParameter(stack, "Harbour").value_as_string
    made = kind(stack, "Ferry", prompts=root / "variants", variables={"harbour": harbour}, user_input=True)
    made.connect(new_function(stack, "Api"), name="ferry-desk")
    made.grant_invoke(iam.User(stack, "Clerk"))


def gated(kind, stack, root):
    """With all that holds data: memory, documents under a key, a gate's log, and on a harness skills."""
    made = kind(
        stack,
        "Ferry",
        prompts=root / "tested",
        memory=Memory(),
        encryption_key=kms.Key(stack, "Key"),
        tools=[LambdaTools(new_function(stack), functions=[cancel])],
        gate=Gate(),
        **({"skills": ["skills/storms"]} if kind is PromptedHarness else {}),
    )
    (made.add_endpoint if kind is PromptedHarness else made.add_alias)("beta")


def supervisor(stack, root):
    clerk = PromptedAgent(stack, "Clerk", prompts=root / "smallest")
    made = PromptedAgent(
        stack,
        "Desk",
        prompts=root / "react",
        collaborators=[
            Collaborator(clerk, "Timetables."),
            Collaborator(ALIAS_ARN, "Bills.", relay_conversation_history=True),
        ],
        agent_collaboration="SUPERVISOR_ROUTER",
        memory=Memory(max_sessions=4),
    )
    made.add_alias("production", version=3)
    made.add_alias("beta")


def agents_only(stack, root):
    made = PromptedAgent(
        stack,
        "Ferry",
        prompts=root / "direct",
        steps={"ORCHESTRATION": Step(custom_parser=True)},
        parser=FUNCTION_ARN,
        custom_orchestration=f"{FUNCTION_ARN}-loop",
        tools=[
            LambdaTools(FUNCTION_ARN, openapi=root / "schemas/tickets.yaml", confirm=["getTicket"]),
            ClientTools(functions=[cancel], confirm=["cancel"]),
        ],
        skip_resource_in_use_check_on_delete=True,
        test_alias_tags={"team": "quay"},
    )
    made.cfn_agent.add_property_override("Description", "Set by hand")


def large_schema(stack, root):
    operation = {"operationId": "list", "description": "Boats. " * 5000, "responses": {"200": {}}}
    schema = {"openapi": "3.0.0", "info": {"title": "Boats"}, "paths": {"/boats": {"get": operation}}}
    PromptedAgent(
        stack, "Ferry", prompts=root / "smallest", tools=[LambdaTools(FUNCTION_ARN, openapi=schema)]
    )


def harness_only(stack, root):
    PromptedHarness(
        stack,
        "Ferry",
        prompts=root / "smallest",
        tools=[ClientTools(functions=[book_seat])],
        max_iterations=3,
        max_tokens=900,
        timeout=Duration.minutes(2),
        shell=True,
        file_operations=True,
    )


ON_BOTH = {name: partial(from_folder, name) for name in FOLDERS if name not in NOT_AN_AGENT_ALONE}
ON_BOTH |= {app.__name__: app for app in (keywords, own_resources, connected, gated)}
APPS = {
    f"{name} on {kind.__name__}": partial(app, kind)
    for name, app in ON_BOTH.items()
    for kind in (PromptedAgent, PromptedHarness)
}
APPS |= {app.__name__: app for app in (supervisor, agents_only, large_schema, harness_only)}
