"""A folder as a harness takes it: one system prompt, and one model with its settings."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from prompted_agent import _evidence
from prompted_agent.checks import check_documents, check_inference, check_model, check_sampling
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import ModelRef
from prompted_agent.prompts import ORCHESTRATION, Folder, is_remote_skill
from prompted_agent.targets._arguments import check_arguments
from prompted_agent.targets._plain_prompt import DROPPED
from prompted_agent.targets._spec import Abilities, BuiltStep
from prompted_agent.targets.chat import ChatSpec, spell_as_request_field
from prompted_agent.targets.harness._arguments import check_harness_arguments
from prompted_agent.targets.harness._skills import check_skills, list_own_skills
from prompted_agent.targets.harness._tool_rules import check_harness_tools
from prompted_agent.targets.harness._values import HarnessArguments

UNVERIFIED = Rule(
    "harness-unverified",
    "warning",
    "A harness has no field for this, so it is passed to the model by a route that AWS does not document.",
    _evidence.HARNESS_MODELS,
)
REGION = Rule(
    "harness-region",
    "warning",
    "Harness is documented for sixteen regions.",
    "https://docs.amazonaws.cn/en_us/bedrock-agentcore/latest/devguide/agentcore-regions.md",
)

_REGIONS = """us-east-1 us-east-2 us-west-2 ca-central-1 sa-east-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2
    eu-west-3 ap-northeast-1 ap-northeast-2 ap-south-1 ap-southeast-1 ap-southeast-2 us-gov-west-1"""
_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "top_k": (0, 500), "max_tokens": (1, 2**31 - 1)}


@dataclass(frozen=True, kw_only=True)
class HarnessSpec(ChatSpec):
    target: ClassVar[str] = "harness"

    provider: str | None = None  # None for Bedrock

    @classmethod
    def build(cls, folder: Folder, abilities: Abilities) -> Self:
        if abilities.provider and folder.model:
            # What is known of Bedrock's ids says nothing of another provider's.
            folder = replace(folder, model=ModelRef(folder.model.text, "provided"))
        spec = super().build(folder, abilities)
        skills = [finding for skill in list_own_skills(folder).values() for finding in skill.findings]
        documents = [finding for each in folder.documents for finding in each.findings]
        findings = (*spec.build_findings, *skills, *documents)
        return replace(spec, build_findings=findings, provider=abilities.provider)

    @property
    def lacking(self) -> tuple[str, ...]:
        """The inference settings that its model block has no field for."""
        return ("stop_sequences",) if self.provider == "gemini" else ("top_k", "stop_sequences")

    def list_skill_texts(self) -> dict[str, str]:
        """Each SKILL.md, and a digest of each other file."""
        texts = {}
        for skill in list_own_skills(self.folder).values():
            texts[f"{skill.name}/SKILL.md"] = skill.text.text if skill.text else ""
            for path, file in skill.files.items():
                texts[f"{skill.name}/{path}"] = f"sha256 {hashlib.sha256(file.read_bytes()).hexdigest()[:16]}"
        return texts

    def list_texts(self) -> dict[str, Any]:
        return super().list_texts() | {
            f"skills/{name}": text for name, text in self.list_skill_texts().items()
        }

    def _list_other_texts(self) -> dict[str, str]:
        skills = list_own_skills(self.folder).values()
        return {f"skills/{skill.name}": skill.text.text for skill in skills if skill.text}

    @property
    def request_fields(self) -> dict[str, Any]:
        return self.build_request_fields(self.folder.model, self.lacking)

    def list_settings(self) -> dict[str, Any]:
        own = {f"inference.{name}": v for name, v in self.inference.items() if name not in self.lacking}
        own |= {f"request_fields.{name}": value for name, value in self.request_fields.items()}
        remote = [source for source in self.folder.listed_skills if is_remote_skill(source)]
        return {f"{ORCHESTRATION}.{name}": value for name, value in own.items()} | drop_empty(skills=remote)

    def _check(self, region: str | None, arguments: HarnessArguments | None) -> Iterator[Finding]:
        folder = self.folder
        yield from super()._check(region, arguments)
        yield from self.expansions
        yield from check_documents(folder, region, knows_code=arguments is not None)
        if region and region not in _REGIONS.split():
            yield REGION.at(
                folder.where, f"Harness is not documented for {region}.", "Check that AWS offers it there."
            )
        if folder.model:
            yield from check_model(folder.model, folder.settings["model",].where, region)
        for step in self.steps.values():
            yield from self._check_settings(replace(step, model=folder.model))
        if arguments:
            yield from check_arguments(folder, self.strategy, arguments, tools_can_retrieve=True)
            yield from check_harness_arguments(arguments, folder.model)
            for lock in folder.locks:
                if arguments.provider and lock.holds(("model",)):
                    yield lock.refuse(arguments.where, "Another provider changes")
            yield from check_harness_tools(arguments, folder.model)
        yield from check_skills(folder, arguments)

    def _check_settings(self, step: BuiltStep) -> Iterator[Finding]:
        yield from check_inference(step, _RANGES)
        if step.enabled and step.model and step.model.facts:
            yield from check_sampling(step, step.inference, step.model.facts)

        def report(message: str, fix: str, *name: str) -> Finding:
            key = (step.name, *name)
            return self.folder.report_loss(DROPPED, self.folder.settings[key].where, message, fix, key=key)

        if step.custom_parser:
            yield report(
                "A harness has no parser to replace.", "Rework the answer in the caller.", "custom_parser"
            )
        if step.own_model:
            yield report("A harness has one model.", "Set the top-level model.", "model")
        for name in (name for name in self.lacking if name in step.inference):
            if spell_as_request_field(step.model, name, step.inference[name]):
                message = f"{name} is sent in the model's additional request fields."
                yield UNVERIFIED.at(step.given[name].where, message, "Try it on AWS, or remove it.")
            else:
                message = f"A harness has no way to give this model {name}, so it is left out."
                yield report(message, "Remove it, or use request_fields.", "inference", name)
        for name, (_, where) in step.request_fields.items():
            yield UNVERIFIED.at(
                where, f"{name} is sent in the model's additional request fields.", "Try it on AWS."
            )
