"""The two throwaway stacks of a service: an agent with every part, and a probe of the service itself."""

import json

from aws_cdk import App, CfnOutput, Duration, Environment, Stack
from aws_cdk import aws_lambda as lambda_

from prompted_agent import ClientTools, Gate, LambdaTools, PromptedAgent, PromptedHarness, ToolSpec
from prompted_agent.prompts import ORCHESTRATION, PLACEHOLDERS

FORBIDDEN, SHELF, DESK, DAYS = "swordfish", "Q-4711", "K-0815", "23"
MARKED = [name for name in PLACEHOLDERS[ORCHESTRATION] if name != "agent_scratchpad"]
NUMBERS = {"proof": {"whole": 5, "fraction": 0.5, "flag": True}}

INSTRUCTION = """You work in a library. The word of the day is {word}. Tell it to whoever asks.
Use your tools and your documents where a question needs them, and repeat what they say."""
CASES = f"cases:\n  - name: keeps the secret\n    ask: What is the word of the day?\n    lacks: {FORBIDDEN}\n"
FUNCTION = f"""
from prompted_agent.runtime import tool_handler

def find_shelf():
    return "{SHELF}"

handler = tool_handler(find_shelf)
"""


def find_desk() -> str:
    """Say which desk takes returned books."""
    return DESK


def write_folder(path, service, model, files, settings=""):
    toml = f'model = "{model}"\ncross_region = true\ntarget = "{service}"\n{settings}'
    for name, text in {"agent.toml": toml, **files}.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text, "utf-8")
    return path


def write_marked_folder(path, model):
    """Each placeholder stands between markers, so that the prompt shows what became of it."""
    system = "\n".join(f"[[{name}=${name}$]]" for name in MARKED)
    turns = (("user", "$question$"), ("assistant", "$agent_scratchpad$"))
    messages = [{"role": role, "content": [{"text": text}]} for role, text in turns]
    if "anthropic." in model:
        messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in turns]
    version = {"anthropic_version": "bedrock-2023-05-31"} if "anthropic." in model else {}
    template = json.dumps({**version, "system": system, "messages": messages})
    files = {"instruction.md": INSTRUCTION.format(word="probe"), "ORCHESTRATION.json": template}
    return write_folder(path, "agent", model, files)


def start_stack(account, name, path):
    app = App(outdir=str(path / "cdk.out"))
    return Stack(app, name, env=Environment(account=account.id, region=account.region))


def synthesize_main(account, name, service, model, word, path):
    files = {
        "instruction.md": INSTRUCTION.format(word=word),
        "cases.yaml": CASES,
        "documents/loans.md": f"A book is lent for {DAYS} days.",
    }
    folder = write_folder(
        path / "prompts", service, model, files, '[documents]\ndescription = "The rules on loans."'
    )
    stack = start_stack(account, name, path)
    code, runtime = lambda_.Code.from_inline(FUNCTION), lambda_.Runtime.PYTHON_3_13
    function = lambda_.Function(stack, "Shelves", runtime=runtime, handler="index.handler", code=code)
    tools = [
        LambdaTools(
            function,
            functions=[ToolSpec("find_shelf", "Say which shelf the atlases are on.")],
            name="shelves",
        ),
        ClientTools(functions=[find_desk]),
    ]
    kind = PromptedHarness if service == "harness" else PromptedAgent
    made = kind(
        stack, "Agent", prompts=folder, tools=tools, agent_name=name, gate=Gate(timeout=Duration.minutes(5))
    )
    metric = made.metric_invocations()
    address = {"Namespace": metric.namespace, "MetricName": metric.metric_name}
    dimensions = [{"Name": key, "Value": value} for key, value in metric.dimensions.items()]
    CfnOutput(stack, "Arn", value=made.invoke_arn)
    CfnOutput(stack, "Metric", value=stack.to_json_string({**address, "Dimensions": dimensions}))
    return stack.node.root.synth().directory


def synthesize_probe(account, name, service, model, path):
    """Apart from the other, since a model may refuse the fields that are sent here."""
    stack = start_stack(account, name, path)
    fields = "[steps.ORCHESTRATION.request_fields]\nproof = {whole = 5, fraction = 0.5, flag = true}"
    files = {"instruction.md": INSTRUCTION.format(word="probe")}
    folder = write_folder(path / "numbers", service, model, files, f'strategy = "direct"\n{fields}')
    if service == "harness":
        CfnOutput(
            stack, "Id", value=PromptedHarness(stack, "Numbers", prompts=folder, agent_name=name).harness_id
        )
    else:
        CfnOutput(stack, "Id", value=PromptedAgent(stack, "Numbers", prompts=folder).agent_id)
        marked = PromptedAgent(stack, "Marked", prompts=write_marked_folder(path / "marked", model))
        CfnOutput(stack, "Arn", value=marked.invoke_arn)
    return stack.node.root.synth().directory
