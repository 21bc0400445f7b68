"""What the caller of a deployed agent takes from a folder."""

from __future__ import annotations

from collections.abc import Mapping

from prompted_agent._call_site import call_site
from prompted_agent.checks import drop_ignored
from prompted_agent.findings import PromptError, has_errors
from prompted_agent.prompts import PromptSources, ReadOptions, read_folder
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets._spec import Abilities
from prompted_agent.targets.chat import load_for_caller


def render_for_caller(
    prompts: PromptSources,
    target: str,
    *,
    variables: Mapping[str, object] | None = None,
    user_input: bool | None = None,
    with_system: bool = False,
    has_dynamic_prompt: bool = False,
) -> RenderedPrompts:
    """The variants, and `with_system` a harness's whole prompt. Raises `PromptError`."""
    spec, _ = load_for_caller(
        prompts, variables=variables, user_input=user_input, variants_only=not with_system
    )
    if target == "agent" and (spec.folder.variants or has_dynamic_prompt):
        _require_placeholder(prompts, variables, has_dynamic_prompt)
    return RenderedPrompts(spec.system if with_system else "", spec.folder.variant_texts)


def _require_placeholder(
    prompts: PromptSources, variables: Mapping[str, object] | None, has_dynamic_prompt: bool
) -> None:
    """The template's other mistakes, and the variables that only it uses, are the stack's affair."""
    from prompted_agent.targets.agents import AgentSpec

    folder = read_folder(prompts, ReadOptions([{"variables": variables}], call_site(), stand_ins=True))
    spec = AgentSpec.build(folder, Abilities(dynamic_prompt=has_dynamic_prompt))
    if has_errors(findings := drop_ignored(spec.check_added_text(), folder)):
        raise PromptError(findings)
