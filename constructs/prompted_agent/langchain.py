"""A prompt folder as the system prompt of a LangChain agent."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from prompted_agent.prompts import PromptSources
from prompted_agent.runtime.prompts import choose_variants

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
    from langchain_core.messages import SystemMessage
    from langchain_core.runnables import RunnableLambda
except ImportError as error:
    raise ImportError(
        "prompted_agent.langchain needs LangChain 1.x: pip install 'langchain>=1.7.1,<2'"
    ) from error

from prompted_agent.runtime.prompts import RenderedPrompts, added_text, context_values, join_prompt
from prompted_agent.targets.chat import load_for_caller

__all__ = ["prompt_middleware"]

_DynamicPrompt = Callable[[Any], str | Awaitable[str | None] | None]


def prompt_middleware(
    prompts: PromptSources,
    *,
    variables: Mapping[str, Any] | None = None,
    dynamic_prompt: _DynamicPrompt | None = None,
    separate_blocks: bool = False,
    cache_marker: Literal["anthropic", "bedrock"] | None = None,
) -> AgentMiddleware[Any, Any]:
    """Middleware for `create_agent` that sets the system prompt. A `system_prompt` follows it.

    Args:
        prompts: A folder, or a list of layers. It is read now, and raises `PromptError` if it cannot be.
        variables: Values for the folder's templates.
        dynamic_prompt: Takes the run's context and returns text to add, or None. It may be async where
            the agent is run with `ainvoke` or `astream`.
        separate_blocks: Send the fixed prompt as a block of its own, so that it can be cached.
        cache_marker: Do so, and mark the first block in this provider's way.
    """
    if cache_marker not in (None, "anthropic", "bedrock"):
        raise ValueError(f'cache_marker is {cache_marker!r}. Give "anthropic" or "bedrock".')
    spec, findings = load_for_caller(prompts, variables=variables)
    for finding in findings:
        warnings.warn(str(finding), stacklevel=2)
    fixed: list[dict[str, Any]] = (
        [{"type": "text", "text": spec.system}] if separate_blocks or cache_marker else []
    )
    if cache_marker == "anthropic":
        fixed[0]["cache_control"] = {"type": "ephemeral"}
    elif cache_marker == "bedrock":
        fixed.append({"cachePoint": {"type": "default"}})
    return _PromptMiddleware(RenderedPrompts(spec.system, spec.folder.variant_texts), dynamic_prompt, fixed)


class _PromptMiddleware(AgentMiddleware[Any, Any]):
    def __init__(
        self, prompts: RenderedPrompts, dynamic_prompt: _DynamicPrompt | None, fixed: list[dict[str, Any]]
    ) -> None:
        super().__init__()
        self._fixed_blocks = fixed
        self._prompts = prompts
        self._dynamic_prompt = dynamic_prompt or (lambda context: None)

    @property
    def name(self) -> str:
        return "prompt_middleware"

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        context = _context(request)
        choice = self._choice(context, self._dynamic_prompt(context))
        prompt = choice.invoke(context_values(self._prompts.variants, context))
        return handler(request.override(system_message=self._build_message(prompt, request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        context = _context(request)
        dynamic = self._dynamic_prompt(context)
        choice = self._choice(context, await dynamic if inspect.isawaitable(dynamic) else dynamic)
        prompt = await choice.ainvoke(context_values(self._prompts.variants, context))
        return await handler(request.override(system_message=self._build_message(prompt, request)))

    def _build_message(self, prompt: str, request: ModelRequest[Any]) -> SystemMessage:
        """What `system_prompt` or earlier middleware has said follows the folder's text."""
        theirs = request.system_message.content if request.system_message else ""
        if isinstance(theirs, str):
            prompt, theirs = join_prompt(prompt, theirs), []
        if not (self._fixed_blocks or theirs):
            return SystemMessage(prompt)
        if self._fixed_blocks:
            prompt = prompt.removeprefix(join_prompt(self._prompts.system)).removeprefix("\n\n")
        own = [{"type": "text", "text": prompt}] if prompt else []
        return SystemMessage([*copy.deepcopy(self._fixed_blocks), *own, *theirs])

    def _choice(self, context: Any, dynamic: object) -> RunnableLambda[dict[str, str], str]:
        """The prompt as a runnable, which is what MLflow and LangChain's other tracers show as a span.

        Its input is only the values that select: the rest of a context can be a user's details.
        """
        variants = self._prompts.variants
        prompt = join_prompt(
            self._prompts.system, added_text(variants, choose_variants(variants, context), dynamic)
        )
        return RunnableLambda(lambda values: prompt, name=self.name)


def _context(request: ModelRequest[Any]) -> Any:
    context = getattr(request.runtime, "context", None)
    return {} if context is None else context
