"""Everything that is known of each model, from AWS's model cards and reports as of December 2026.

States are data and never follow the clock, so a finding does not depend on today's date.
A family's defaults end up in deployed templates: changing one changes users' agents.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from prompted_agent.models._regions import (
    APAC,
    AU,
    AU_NZ,
    CA,
    EU,
    EU_6,
    GLOBAL,
    IN,
    JP,
    US,
    US_3,
    US_4,
    US_GOV,
    Profile,
)  # fmt: skip

# How a family wants a template: as plain text, or as JSON whose content is a string, a list of
# {type, text} blocks or a list of {text} blocks. The middle two carry `anthropic_version`.
Shape = Literal["text", "string", "typed", "converse"]
SAMPLING = ("temperature", "top_p", "top_k")


@dataclass(frozen=True, eq=False)
class Family:
    """Models that share a template format."""

    name: str
    shape: Shape
    defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by step; "*" for the rest
    text_steps: tuple[str, ...] = ()  # steps that are plain text although the others are JSON
    has_citation_guideline: bool = False  # its own prompt has $knowledge_base_guideline$
    tools_in_prompt: bool = False  # tools reach the model through a placeholder
    has_safety: bool = True  # the service's own prompt tells the model not to disclose its tools


@dataclass(frozen=True)
class Model:
    id: str
    family: Family | None  # None where its template format is unknown
    state: Literal["active", "legacy", "retired", "unrecorded"] = "unrecorded"
    successor: str | None = None
    profiles: tuple[Profile, ...] = ()  # of two that serve one region, the narrower comes first
    bare_in: tuple[str, ...] = ()  # regions where the id works without a profile
    not_bare_in: tuple[str, ...] = ()  # starts of regions where it does not; "" is everywhere
    bare_is_inferred: bool = False  # from a related model, or from a source other than its card
    max_output: int | None = None  # as Bedrock's refusals give it; a card's 64K is 64,000
    sampling: Literal["any", "not-both", "none"] = "any"  # which of temperature and top_p it takes
    surely_refused: tuple[str, ...] = SAMPLING  # the rest of what it refuses is inferred
    prefill: bool = True  # a conversation may end in assistant text
    thinking_budget: bool = True
    on_agents: bool = True  # False where its card rules out Bedrock Agents
    has_converse: bool = True  # otherwise only the Responses API serves its bare id

    def list_prefixes(self, region: str | None = None) -> list[str]:
        """Those of its profiles that can be called from `region`, or all of them."""
        return [each.prefix for each in self.profiles if region is None or region in each.regions]


_GREEDY = {"temperature": 0, "top_p": 1, "top_k": 250, "max_tokens": 2048}
_HUMAN = {**_GREEDY, "stop_sequences": ("\n\nHuman:",)}
_CLAUDE_3_DEFAULTS = {
    "*": _HUMAN,
    "ORCHESTRATION": {**_GREEDY, "stop_sequences": ("</invoke>", "</answer>", "</error>")},
    "MEMORY_SUMMARIZATION": {**_HUMAN, "max_tokens": 4096},
    "ROUTING_CLASSIFIER": {**_HUMAN, "max_tokens": 512},
}
_ANSWER = {"stop_sequences": ("</answer>",)}
_TEXT_STEPS = ("KNOWLEDGE_BASE_RESPONSE_GENERATION", "ROUTING_CLASSIFIER")

CLAUDE_2 = Family("Claude 2", "text", {"*": _HUMAN}, tools_in_prompt=True)
CLAUDE_3 = Family(
    "Claude 3", "string", _CLAUDE_3_DEFAULTS, _TEXT_STEPS, has_citation_guideline=True, tools_in_prompt=True
)
_CLAUDE_3_SONNET = replace(
    CLAUDE_3,
    defaults={
        **_CLAUDE_3_DEFAULTS,
        "ORCHESTRATION": {**_GREEDY, "stop_sequences": ("</function_calls>", "</answer>", "</error>")},
    },
)
CLAUDE_3_5 = Family("Claude 3.5", "typed", _CLAUDE_3_DEFAULTS, _TEXT_STEPS, has_citation_guideline=True)
# Its knowledge base prompt is unrecorded; every earlier Claude has it as text.
CLAUDE_4 = Family(
    "Claude 4 and later",
    "converse",
    {"ORCHESTRATION": {"temperature": 1, **_ANSWER}},
    ("KNOWLEDGE_BASE_RESPONSE_GENERATION",),
)
NOVA = Family(
    "Nova",
    "converse",
    {
        "ORCHESTRATION": {
            "temperature": 1,
            "top_p": 1,
            "top_k": 1,
            "max_tokens": 1024,
            "stop_sequences": ("</answer>", "\n\n<thinking>", "\n<thinking>", " <thinking>"),
        }
    },
)
LLAMA = Family("Llama 3.1 and 3.2", "string", {"ORCHESTRATION": _ANSWER}, has_safety=False)
TITAN = Family("Titan", "text", tools_in_prompt=True, has_safety=False)
UNTUNED = Family("untuned", "converse", {"ORCHESTRATION": _ANSWER}, has_safety=False)

SONNET = "anthropic.claude-sonnet-4-6"
_OPUS = "anthropic.claude-opus-4-7"
_HAIKU = "anthropic.claude-haiku-4-5-20251001-v1:0"
_NOVA_PRO = "amazon.nova-pro-v1:0"
_US_4_5 = US.without("ca-west-1")
_NOVA_EU = EU_6.plus("il-central-1")
_NOVA_BARE = ("us-east-1", "us-gov-west-1", "eu-west-2", "ap-southeast-2")
_GPT_5_6_GLOBAL = GLOBAL.without("af-south-1 ap-southeast-6 ca-west-1 me-central-1 me-south-1 mx-central-1")

_CLAUDE_4_5 = Model("", CLAUDE_4, sampling="not-both", max_output=64_000)
_CLAUDE_4_6 = replace(
    _CLAUDE_4_5, state="active", bare_in=("eu-west-2",), not_bare_in=("us-", "eu-"), prefill=False
)
_NEWEST_CLAUDE = Model("", CLAUDE_4, sampling="none", surely_refused=(), prefill=False, thinking_budget=False)
_CLAUDE_4_7 = replace(_NEWEST_CLAUDE, state="active", not_bare_in=("",), max_output=128_000)
_CLAUDE_5 = replace(_CLAUDE_4_7, surely_refused=("temperature", "budget_tokens"))
_RESPONSES_ONLY = Model("", UNTUNED, has_converse=False)
_NOVA_1 = Model("", NOVA, "active", not_bare_in=GLOBAL.regions, max_output=10_000)
_GPT = replace(
    _RESPONSES_ONLY,
    profiles=(US, GLOBAL),
    bare_in=("us-east-1",),
    not_bare_in=GLOBAL.regions,
    bare_is_inferred=True,
)
_LEGACY = Model("", UNTUNED, "legacy", _NOVA_PRO)


def _alike(model: Model, *ids: str) -> list[Model]:
    return [replace(model, id=id) for group in ids for id in group.split()]


MODELS = (
    replace(_CLAUDE_4_6, id=SONNET, profiles=(US, EU, AU_NZ, JP, GLOBAL)),
    replace(
        _CLAUDE_4_6,
        id="anthropic.claude-opus-4-6-v1",
        profiles=(US, EU, AU_NZ, GLOBAL),
        max_output=128_000,
        surely_refused=(),
    ),
    replace(
        _CLAUDE_4_5,
        id=_HAIKU,
        state="active",
        profiles=(_US_4_5, EU, AU_NZ, IN, JP, GLOBAL),
        not_bare_in=("",),
    ),
    replace(
        _CLAUDE_4_7,
        id=_OPUS,
        profiles=(US, EU, AU, JP, GLOBAL),
        surely_refused=(*SAMPLING, "budget_tokens"),
    ),
    replace(_CLAUDE_5, id="anthropic.claude-sonnet-5", profiles=(US, EU, AU, IN, GLOBAL)),
    replace(
        _CLAUDE_5,
        id="anthropic.claude-opus-4-8",
        profiles=(US, US_GOV, EU, AU, JP, GLOBAL),
        bare_is_inferred=True,
    ),
    replace(
        _CLAUDE_5,
        id="anthropic.claude-opus-5",
        profiles=(US, US_GOV, EU, AU, IN, GLOBAL),
        bare_is_inferred=True,
    ),
    *_alike(
        replace(_CLAUDE_4_7, profiles=(US, EU, AU, JP, GLOBAL)),
        "anthropic.claude-opus-5-5 anthropic.claude-haiku-5-5",
    ),
    replace(_CLAUDE_4_7, id="anthropic.claude-sonnet-5-5", profiles=(US, EU, AU, GLOBAL)),
    replace(_CLAUDE_5, id="anthropic.claude-fable-5", profiles=(US, GLOBAL), not_bare_in=()),
    replace(_CLAUDE_4_7, id="anthropic.claude-fable-5-1", profiles=(US, GLOBAL)),
    replace(_NEWEST_CLAUDE, id="anthropic.claude-mythos-5", on_agents=False),
    Model(
        "amazon.nova-2-lite-v1:0",
        NOVA,
        "active",
        profiles=(
            US,
            EU_6,
            JP.without("ap-northeast-3"),
            GLOBAL.without(
                "af-south-1 ap-northeast-3 ap-south-2 eu-central-2 me-south-1 mx-central-1 sa-east-1"
            ),
        ),
        not_bare_in=("",),
        max_output=64 * 1024,
        on_agents=False,
    ),
    replace(
        _NOVA_1,
        id=_NOVA_PRO,
        profiles=(US_4, _NOVA_EU, APAC),
        bare_in=(*_NOVA_BARE, "ap-southeast-3", "me-central-1"),
    ),
    replace(
        _NOVA_1,
        id="amazon.nova-lite-v1:0",
        profiles=(US_4, CA, _NOVA_EU, APAC),
        bare_in=(
            *_NOVA_BARE,
            "us-east-2",
            "us-west-2",
            "eu-north-1",
            "ap-northeast-1",
            "ap-southeast-3",
            "me-central-1",
        ),
    ),
    replace(
        _NOVA_1,
        id="amazon.nova-micro-v1:0",
        profiles=(US_3, _NOVA_EU, APAC.without("ap-southeast-4")),
        bare_in=_NOVA_BARE,
    ),
    replace(
        _CLAUDE_4_5,
        id="anthropic.claude-opus-4-5-20251101-v1:0",
        profiles=(_US_4_5, EU, GLOBAL),
        not_bare_in=("",),
        bare_is_inferred=True,
    ),
    replace(
        _CLAUDE_4_5,
        id="anthropic.claude-sonnet-4-5-20250929-v1:0",
        state="legacy",
        successor=SONNET,
        profiles=(_US_4_5, US_GOV, EU, AU_NZ, JP, GLOBAL),
    ),
    Model("anthropic.claude-opus-4-1-20250805-v1:0", CLAUDE_4, "legacy", _OPUS, (US_3,), on_agents=False),
    Model("anthropic.claude-opus-4-20250514-v1:0", CLAUDE_4, "retired", _OPUS),
    Model("anthropic.claude-sonnet-4-20250514-v1:0", CLAUDE_4, "retired", SONNET),
    *_alike(
        Model("", CLAUDE_3_5, "retired", SONNET),
        "anthropic.claude-3-5-sonnet-20240620-v1:0",
        "anthropic.claude-3-5-sonnet-20241022-v2:0",
        "anthropic.claude-3-7-sonnet-20250219-v1:0",
    ),
    Model("anthropic.claude-3-5-haiku-20241022-v1:0", CLAUDE_3_5, "retired", _HAIKU),
    Model("anthropic.claude-3-haiku-20240307-v1:0", CLAUDE_3, "retired", _HAIKU),
    Model("anthropic.claude-3-sonnet-20240229-v1:0", _CLAUDE_3_SONNET, "retired", SONNET),
    Model("anthropic.claude-3-opus-20240229-v1:0", CLAUDE_3),
    *_alike(
        Model("", CLAUDE_2, "retired", SONNET),
        "anthropic.claude-v1",
        "anthropic.claude-v2",
        "anthropic.claude-v2:1",
        "anthropic.claude-v2:0 anthropic.claude-instant-v1 anthropic.claude-instant-v1:2",
    ),
    Model("amazon.nova-premier-v1:0", NOVA, "retired", _NOVA_PRO),
    Model("amazon.titan-text-premier-v1:0", TITAN),
    *_alike(
        replace(_LEGACY, family=LLAMA, profiles=(US_3,)),
        "meta.llama3-1-8b-instruct-v1:0",
        "meta.llama3-1-70b-instruct-v1:0",
    ),
    *_alike(
        _LEGACY,
        "meta.llama3-8b-instruct-v1:0 meta.llama3-70b-instruct-v1:0 deepseek.v3-v1:0 deepseek.v3.1",
        "minimax.minimax-m2 minimax.minimax-m2.1 mistral.devstral-2-123b mistral.mistral-7b-instruct-v0:2",
        "mistral.mixtral-8x7b-instruct-v0:1 mistral.voxtral-mini-3b-2507 mistral.voxtral-small-24b-2507",
        "qwen.qwen3-coder-30b-a3b-v1:0 qwen.qwen3-coder-30b-a3b-instruct qwen.qwen3-coder-480b-a35b-v1:0",
        "qwen.qwen3-coder-480b-a35b-instruct zai.glm-4.7 zai.glm-4.7-flash",
    ),
    *_alike(
        replace(_LEGACY, family=None),
        "google.gemma-3-4b-it google.gemma-3-12b-it google.gemma-3-27b-it moonshot.kimi-k2-thinking",
        "moonshotai.kimi-k2-thinking nvidia.nemotron-nano-9b-v2 nvidia.nemotron-nano-12b-v2",
        "twelvelabs.pegasus-1-2-v1:0",
    ),
    *_alike(replace(_LEGACY, profiles=(US_3,)), "meta.llama3-3-70b-instruct-v1:0 deepseek.r1-v1:0"),
    *_alike(
        replace(_LEGACY, profiles=(US_4,)),
        "meta.llama4-maverick-17b-instruct-v1:0 meta.llama4-scout-17b-instruct-v1:0",
        "writer.palmyra-x4-v1:0 writer.palmyra-x5-v1:0",
    ),
    Model("mistral.pixtral-large-2502-v1:0", UNTUNED, profiles=(US_3, EU_6.without("eu-south-1 eu-south-2"))),
    *_alike(
        Model("", UNTUNED),
        "mistral.mistral-large-2402-v1:0",
        "mistral.mistral-large-2407-v1:0",
        "openai.gpt-oss-20b-1:0",
        "openai.gpt-oss-120b-1:0 openai.gpt-oss-safeguard-20b openai.gpt-oss-safeguard-120b",
        "ai21.j2-grande-instruct ai21.j2-jumbo-instruct ai21.j2-mid ai21.j2-mid-v1 ai21.j2-ultra",
        "ai21.j2-ultra-v1 ai21.j2-ultra-v1:0 ai21.jamba-instruct-v1:0 cohere.command-light-text-v14",
        "cohere.command-light-text-v14:7 cohere.command-text-v14 cohere.command-text-v14:7",
        "meta.llama2-13b-chat-v1 meta.llama2-13b-chat-v1:0 meta.llama2-13b-v1 meta.llama2-13b-v1:0",
        "meta.llama2-70b-chat-v1 meta.llama2-70b-chat-v1:0 meta.llama2-70b-v1 meta.llama2-70b-v1:0",
        "minimax.minimax-m2.5 mistral.mistral-small-2402-v1:0 qwen.qwen3-235b-a22b-2507-v1:0",
        "qwen.qwen3-32b-v1:0 zai.glm-5",
    ),
    *_alike(
        Model("", UNTUNED, "retired", _NOVA_PRO),
        "cohere.command-r-v1:0 cohere.command-r-plus-v1:0 ai21.jamba-1-5-large-v1:0 ai21.jamba-1-5-mini-v1:0",
    ),
    *_alike(
        Model("", LLAMA, "retired", _NOVA_PRO),
        "meta.llama3-1-405b-instruct-v1:0 meta.llama3-2-1b-instruct-v1:0 meta.llama3-2-3b-instruct-v1:0",
        "meta.llama3-2-11b-instruct-v1:0 meta.llama3-2-90b-instruct-v1:0",
    ),
    *_alike(
        Model("", TITAN),
        "amazon.titan-text-express-v1 amazon.titan-text-express-v1:0 amazon.titan-text-lite-v1",
        "amazon.titan-text-lite-v1:0 amazon.titan-tg1-large",
    ),
    *_alike(_RESPONSES_ONLY, "openai.gpt-5.6-cyber openai.gpt-daybreak-blue-5.6-sol"),
    replace(_GPT, id="openai.gpt-5.4", bare_in=US_3.regions),
    replace(_GPT, id="openai.gpt-5.5", bare_in=("us-east-1", "us-east-2")),
    replace(
        _GPT, id="openai.gpt-5.6-sol", profiles=(US, _GPT_5_6_GLOBAL), bare_in=("us-east-1", "us-east-2")
    ),
    *_alike(
        replace(_GPT, profiles=(US, IN, _GPT_5_6_GLOBAL), bare_in=US_3.regions),
        "openai.gpt-5.6-luna openai.gpt-5.6-terra",
    ),
    replace(_GPT, id="openai.gpt-6-astra", bare_in=("us-east-1", "us-west-2")),
    *_alike(replace(_GPT, bare_is_inferred=False), "openai.gpt-6-luna openai.gpt-6-sol"),
    replace(_GPT, id="openai.gpt-6.1-sol"),
)

# What to assume of an id that is not listed, by the pattern that its start matches. First match wins.
ASSUMED = (
    (r"anthropic\.claude-(v[12]|instant)", Model("", CLAUDE_2)),
    (r"anthropic\.claude-3-[57]", Model("", CLAUDE_3_5)),
    (r"anthropic\.claude-3", Model("", CLAUDE_3)),
    (r"anthropic\.", _NEWEST_CLAUDE),
    (r"amazon\.nova", Model("", NOVA)),
    (r"amazon\.titan", Model("", TITAN)),
    (r"meta\.llama3-[12]-", Model("", LLAMA)),
    (r"openai\.gpt-\d", _RESPONSES_ONLY),
    (r"(ai21|cohere|deepseek|meta|minimax|mistral|openai|qwen|writer|zai)\.", Model("", UNTUNED)),
)

# Models that cannot hold a conversation in text, by a pattern found in their id.
NOT_FOR_TEXT = (
    ("embed", "an embedding model"),
    ("rerank", "a reranking model"),
    (r"image-generator|nova-canvas|^stability\.", "an image model"),
    (r"nova-reel|^luma\.", "a video model"),
    (r"nova-(\d+-)?sonic", "a speech model"),
)

# The prefixes that a region may be able to call, likeliest first, by the start of its name. First match wins.
GEOGRAPHIES = (
    ("us-gov-", ("us-gov",)),
    ("us-", ("us", "global")),
    ("ca-", ("us", "ca", "global")),
    ("eu-", ("eu", "global")),
    ("ap-northeast-1", ("jp", "apac", "global")),
    ("ap-northeast-3", ("jp", "apac", "global")),
    ("ap-southeast-2", ("au", "apac", "global")),
    ("ap-southeast-4", ("au", "apac", "global")),
    ("ap-southeast-6", ("au", "apac", "global")),
    ("ap-south-", ("apac", "in", "global")),
    ("ap-", ("apac", "global")),
)
