"""A folder as Bedrock Agents takes it: an instruction, and a template for each step that is overridden."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from prompted_agent.checks import (
    HARNESS_ONLY,
    NOT_SERVED,
    check_documents,
    check_hyphens,
    check_model,
    check_sampling,
)
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding
from prompted_agent.prompts import ORCHESTRATION, Folder
from prompted_agent.targets._arguments import check_arguments
from prompted_agent.targets._spec import Abilities, Section, Spec, list_words
from prompted_agent.targets.agents._arguments import AgentArguments, check_agent_arguments
from prompted_agent.targets.agents._carrying import check_added_text, check_carried
from prompted_agent.targets.agents._features import check_features
from prompted_agent.targets.agents._limits import check_instruction, check_step_limits
from prompted_agent.targets.agents._placeholders import check_placeholders
from prompted_agent.targets.agents._preview import preview_step
from prompted_agent.targets.agents._safety import check_guidance
from prompted_agent.targets.agents._steps import build_step
from prompted_agent.targets.agents._template_rules import check_templates
from prompted_agent.targets.agents._user_input import check_user_input, may_ask_user

# The service presents attributes as default function arguments, so the model has to be told otherwise.
_FOLLOW_VARIANTS = (
    "If you are given a value named {}, it is not an argument for a function: "
    "it adds to these instructions, so follow it for this request."
)


@dataclass(frozen=True, kw_only=True)
class AgentSpec(Spec):
    target: ClassVar[str] = "agent"

    instruction: str  # as it is deployed
    abilities: Abilities

    @classmethod
    def build(cls, folder: Folder, abilities: Abilities) -> Self:
        findings: list[Finding] = []
        steps = {
            name: build_step(step, folder, abilities.supervisor, findings)
            for name, step in folder.steps.items()
        }
        findings += (finding for each in folder.documents for finding in each.findings)
        uses_parts = ORCHESTRATION in steps and steps[ORCHESTRATION].parts
        instruction = folder.instruction_text
        if folder.variants:
            from prompted_agent.runtime.prompts import REQUEST_ATTRIBUTE

            instruction += "\n\n" + _FOLLOW_VARIANTS.format(REQUEST_ATTRIBUTE)
        system = (
            steps[ORCHESTRATION].content if ORCHESTRATION in steps and steps[ORCHESTRATION].enabled else None
        )
        system = system.get("system", "") if isinstance(system, dict) else system or "$instruction$"
        return cls(
            system="\n".join(list_words(system)).replace("$instruction$", instruction),
            folder=folder,
            steps=steps,
            strategy=(folder.strategy or "react") if uses_parts else None,
            build_findings=tuple(findings),
            instruction=instruction,
            abilities=abilities,
        )

    def settle(self, arguments: AgentArguments) -> AgentArguments:
        may_ask = may_ask_user(self.folder, self._find_abilities(arguments))
        return replace(arguments, user_input=True) if may_ask else arguments

    def _find_abilities(self, arguments: AgentArguments | None) -> Abilities:
        """A construct gains tools after its spec is built."""
        if arguments is None:
            return self.abilities
        return replace(
            self.abilities,
            user_input=arguments.user_input,
            tools=bool(arguments.groups),
            memory=arguments.memory is not None,
            code_interpreter=arguments.code_interpreter,
            custom_orchestration=arguments.orchestrator_arn is not None,
        )

    def check_added_text(self) -> Iterator[Finding]:
        """Whether a variant, or the text of `dynamic_prompt`, would reach the model."""
        if step := self.steps.get(ORCHESTRATION):
            yield from check_added_text(step, self.folder, self.abilities)

    def preview(self, step: str, question: str | None, added: str) -> Iterator[Section]:
        from prompted_agent.runtime.prompts import REQUEST_ATTRIBUTE

        values = {"instruction": self.instruction} if step == ORCHESTRATION else {}
        if question is not None:
            values |= dict.fromkeys(("question", "last_user_request"), question)
        if added:
            values["prompt_session_attributes"] = f"{REQUEST_ATTRIBUTE}: {added}"
        return preview_step(step, self.steps.get(step), values)

    def list_texts(self) -> dict[str, Any]:
        texts = {"instruction": self.instruction} if self.folder.instruction else {}
        for name, step in self.steps.items():
            # With no value for a variable, a template may not parse.
            unparsed = "\n".join(piece.text for piece in step.pieces)
            texts |= name_template_texts(name, unparsed if step.content is None else step.content)
        return texts

    def list_settings(self) -> dict[str, Any]:
        settings = drop_empty(user_input=may_ask_user(self.folder, self.abilities) or None)
        for name, step in self.steps.items():
            own = drop_empty(
                enabled=step.enabled, custom_parser=step.custom_parser or None, model=step.own_model
            )
            own |= {f"inference.{key}": value for key, value in step.inference.items()}
            own |= {f"request_fields.{key}": value for key, (value, _) in step.request_fields.items()}
            settings |= {f"{name}.{key}": value for key, value in own.items()}
        return settings

    def _check(self, region: str | None, arguments: AgentArguments | None) -> Iterator[Finding]:
        folder, orchestration = self.folder, self.steps.get(ORCHESTRATION)
        yield from check_instruction(folder, self.instruction)
        yield from self.expansions
        yield from check_documents(folder, region, knows_code=arguments is not None)
        if (listed := folder.settings.get(("skills",))) and listed.value:
            message = "Bedrock Agents has no skills, so they are left out."
            fix = "Use PromptedHarness, or move their text to a part."
            yield folder.report_loss(HARNESS_ONLY, listed.where, message, fix, key=("skills",))
        yield from check_templates(self.enabled_steps)
        if folder.model:
            yield from check_model(folder.model, folder.settings["model",].where, region)
        named = [(folder.model, folder.settings.get(("model",)))]
        for model, setting in named + [
            (step.model, step.settings.get("model")) for step in self.enabled_steps
        ]:
            if model and setting and not model.has_converse:
                message = f"Bedrock Agents calls its model by Converse, which does not serve {model.id}."
                fix = "Use the model's inference profile if it has one, PromptedHarness, or another model."
                yield NOT_SERVED.at(setting.where, message, fix)
            elif model and setting and model.facts and not model.facts.on_agents:
                message = f"AWS lists {model.id} as not supported by Bedrock Agents."
                yield NOT_SERVED.at(setting.where, message, "Use PromptedHarness, or another model.")
        for step in self.steps.values():
            yield from check_step_limits(step)
        for step in self.enabled_steps:
            if step.content is not None:
                yield from check_placeholders(step)
            if step.model and step.own_model:
                yield from check_model(step.model, step.settings["model"].where, region)
            if step.model and step.model.facts:
                yield from check_sampling(step, step.inference, step.model.facts)
        if orchestration and orchestration.enabled and not (arguments and arguments.guardrail):
            yield from check_guidance(orchestration, folder.instruction_text)
        abilities = self._find_abilities(arguments)
        yield from self.check_added_text()
        yield from check_user_input(folder, abilities)
        if orchestration:
            yield from check_carried(orchestration, folder, abilities)
        if arguments:
            yield from check_arguments(folder, self.strategy, arguments, tools_can_retrieve=False)
            yield from check_agent_arguments(arguments)
            for lock in folder.locks:
                if arguments.orchestrator_arn and lock.step == ORCHESTRATION:
                    yield lock.refuse(arguments.where, "With custom_orchestration, the model need not get")
            for group in arguments.groups:
                model = orchestration.model if orchestration else folder.model
                for name in (group.name, *(tool.name for tool in group.functions)):
                    yield from check_hyphens(name, model, group.where)
            yield from check_features(self.steps, arguments)


def name_template_texts(step: str, content: object) -> dict[str, Any]:
    """A text template as one text, and a JSON template as one for each of its keys."""
    if not isinstance(content, dict) or not content:
        return {f"{step} template": content}
    return {f"{step} {key}": value for key, value in content.items()}
