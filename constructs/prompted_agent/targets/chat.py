"""A plain system prompt, with no placeholders and no parser. A harness, `ask` and LangChain start from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from prompted_agent._call_site import call_site
from prompted_agent.findings import Finding, PromptError, UsageError, has_errors
from prompted_agent.models import NOVA, ModelRef
from prompted_agent.prompts import (
    KNOWLEDGE_BASE,
    MEMORY,
    ORCHESTRATION,
    POST_PROCESSING,
    PRE_PROCESSING,
    ROUTING,
    Folder,
    Parts,
    PromptSources,
    ReadOptions,
    RegionSource,
    merge_inference,
    paragraphs,
    read_folder,
)
from prompted_agent.targets._plain_prompt import DROPPED, build_system_prompt, check_what_is_left_out
from prompted_agent.targets._spec import Abilities, BuiltStep, Section, Spec, read_parts

_PARSER_STOPS = ("</answer>", "</invoke>", "</error>", "</function_calls>", "<thinking>", "Human:")
_MAY_ASK = "When you lack something that only the user can tell you, ask for it."
_INSTEAD = {
    ORCHESTRATION: "Move its own rules to the instruction or to parts in ORCHESTRATION/.",
    PRE_PROCESSING: "Screen input with a guardrail, or in the caller.",
    KNOWLEDGE_BASE: "Say in the instruction how search results are to be used.",
    POST_PROCESSING: "Ask for the format in the instruction, or rework the answer in the caller.",
    MEMORY: "Remove it: managed memory writes its own summaries.",
    ROUTING: "Route in the caller.",
}


@dataclass(frozen=True, kw_only=True)
class ChatSpec(Spec):
    target: ClassVar[str] = "chat"

    @classmethod
    def build(cls, folder: Folder, abilities: Abilities) -> Self:
        findings: list[Finding] = []
        steps, strategy, parts = {}, None, {}
        if step := folder.steps.get(ORCHESTRATION):
            if step.enabled and (step.part_files or ("strategy",) in folder.settings):
                strategy = folder.strategy or "react"
                parts = read_parts(step, folder, findings)
            inference = _without_parser_stops(merge_inference({}, step.given))
            steps[ORCHESTRATION] = BuiltStep(**vars(step), inference=inference, parts=parts)
        system = ""
        try:
            system = build_system_prompt(folder.instruction_text, Parts(parts, folder.speakers))
        except PromptError as error:
            findings += error.findings
        system = paragraphs([system, _MAY_ASK if folder.has_user_input(abilities.user_input) else ""])
        return cls(
            folder=folder, steps=steps, strategy=strategy, build_findings=tuple(findings), system=system
        )

    @property
    def inference(self) -> Mapping[str, Any]:
        """Only what the author set: the model's defaults on Bedrock Agents are that service's own."""
        return self.steps[ORCHESTRATION].inference if self.steps else {}

    def build_request_fields(self, model: ModelRef | None, lacking: Iterable[str]) -> dict[str, Any]:
        """The model's additional request fields, and in them the settings that an API is `lacking`."""
        fields: dict[str, Any] = {}
        for name in lacking:
            if name in self.inference:
                fields |= spell_as_request_field(model, name, self.inference[name])
        for step in self.steps.values():
            fields |= {name: setting.value for name, setting in step.request_fields.items()}
        return fields

    def preview(self, step: str, question: str | None, added: str) -> Iterator[Section]:
        from prompted_agent.runtime.prompts import join_prompt

        if step != ORCHESTRATION:
            raise UsageError(f"A {self.target} has one system prompt and no steps. Leave out --step.")
        yield "system", [join_prompt(self.system, added)]
        yield "user", [question] if question else ["", "question"]

    def list_texts(self) -> dict[str, Any]:
        return {"system prompt": self.system}

    def list_settings(self) -> dict[str, Any]:
        return {f"{ORCHESTRATION}.inference.{name}": value for name, value in self.inference.items()}

    def _check(self, region: str | None, arguments: Any) -> Iterator[Finding]:
        """Nothing is dropped without a finding."""
        folder = self.folder
        for step in folder.steps.values():
            orchestrates, slot = step.name == ORCHESTRATION, (step.name,)
            if orchestrates and not step.enabled:
                message = "ORCHESTRATION cannot be switched off here, and its parts are left out."
                fix = "Remove the setting, or call the model."
                yield folder.report_loss(DROPPED, step.settings["enabled"].where, message, fix, slot=slot)
            elif step.enabled and (step.whole_file or not orchestrates):
                subject = "A whole ORCHESTRATION template" if orchestrates else f"The {step.name} step"
                message, key = f"{subject} has no place here, and is left out.", (step.name, "enabled")
                yield folder.report_loss(
                    DROPPED,
                    step.where,
                    message,
                    _INSTEAD[step.name],
                    slot=slot,
                    key=() if orchestrates else key,
                )
        for step in self.enabled_steps:
            yield from check_what_is_left_out(folder, Parts(step.parts, folder.speakers))


def load_for_caller(
    prompts: PromptSources,
    *,
    variables: Mapping[str, object] | None = None,
    model: str | None = None,
    user_input: bool | None = None,
    variants_only: bool = False,
    region: RegionSource | None = None,
) -> tuple[ChatSpec, list[Finding]]:
    """A folder for use in the caller's own process, and its warnings. Raises `PromptError`."""
    options = ReadOptions(
        [{"model": model, "variables": variables}], call_site(), variants_only=variants_only, region=region
    )
    spec = ChatSpec.build(read_folder(prompts, options), Abilities(user_input=user_input))
    findings = spec.check()
    if has_errors(findings):
        raise PromptError(findings)
    return spec, findings


def spell_as_request_field(model: ModelRef | None, name: str, value: Any) -> dict[str, Any]:
    """An inference setting in the model's own request format. Empty where that is not known."""
    if model and model.family is NOVA:
        return {"inferenceConfig": {"topK": value}} if name == "top_k" else {}
    return {name: value} if model and model.facts and model.facts.id.startswith("anthropic.") else {}


def _without_parser_stops(values: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in values.items() if name != "stop_sequences"}
    stops = [stop for stop in values.get("stop_sequences", ()) if stop.strip() not in _PARSER_STOPS]
    return {**kept, "stop_sequences": stops} if stops else kept
