"""Reads prompt folders into a frozen `Folder`. It knows no target."""

from prompted_agent.prompts import _jinja_rules
from prompted_agent.prompts._discovery import find_folders
from prompted_agent.prompts._document_files import Document
from prompted_agent.prompts._documents import DOCUMENTS, Documents, DocumentSet
from prompted_agent.prompts._examples import Turn, check_examples, list_exchanges
from prompted_agent.prompts._folder import Folder, FolderStep, PromptFile
from prompted_agent.prompts._layers import STRATEGIES, PromptSources, read_strategy, strategy_named
from prompted_agent.prompts._listing import PARTS, find_yaml_below, is_jinja, list_case_files, split_name
from prompted_agent.prompts._options import Inference, Step
from prompted_agent.prompts._packages import PACKAGE, find_in_package
from prompted_agent.prompts._parts import Parts, paragraphs
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._profiles import RegionSource
from prompted_agent.prompts._reader import NO_INSTRUCTION, ReadOptions, read_folder
from prompted_agent.prompts._sent_text import is_sent
from prompted_agent.prompts._settings import INVALID_SETTING, UNKNOWN_SETTING, Setting, merge_inference
from prompted_agent.prompts._skills import INVALID_SKILL, Skill, is_remote_skill
from prompted_agent.prompts._steps import (
    ALL_PLACEHOLDERS,
    ESSENTIAL,
    KNOWLEDGE_BASE,
    MEMORY,
    OFF_BY_DEFAULT,
    ORCHESTRATION,
    PLACEHOLDER,
    PLACEHOLDERS,
    POST_PROCESSING,
    PRE_PROCESSING,
    ROUTING,
    STEPS,
    step_named,
)
from prompted_agent.prompts._uploads import check_lfs_text, check_link, check_secret_name
from prompted_agent.prompts._variables import LANGCHAIN_VARIABLES, SPEAKERS, UNUSED_VARIABLE, check_variable
from prompted_agent.prompts._writing import NOT_WRITTEN, is_prompt_folder, write_new_files

__all__ = [
    "ALL_PLACEHOLDERS", "DOCUMENTS", "ESSENTIAL", "INVALID_SETTING", "INVALID_SKILL", "KNOWLEDGE_BASE",
    "LANGCHAIN_VARIABLES", "MEMORY", "NOT_WRITTEN", "NO_INSTRUCTION", "OFF_BY_DEFAULT", "ORCHESTRATION",
    "PACKAGE", "PARTS", "PLACEHOLDER", "PLACEHOLDERS", "POST_PROCESSING", "PRE_PROCESSING", "ROUTING",
    "SPEAKERS", "STEPS", "STRATEGIES", "UNKNOWN_SETTING", "UNUSED_VARIABLE", "Document", "DocumentSet",
    "Documents", "Folder", "FolderStep", "Inference", "Parts", "Piece", "PromptFile", "PromptSources",
    "ReadOptions", "RegionSource", "Setting", "Skill", "Step", "Turn", "_jinja_rules", "check_examples",
    "check_lfs_text", "check_link", "check_secret_name", "check_variable", "find_folders", "find_in_package",
    "find_yaml_below", "is_jinja", "is_prompt_folder", "is_remote_skill", "is_sent", "list_case_files",
    "list_exchanges", "merge_inference", "paragraphs", "read_folder", "read_strategy", "split_name",
    "step_named", "strategy_named", "write_new_files",
]  # fmt: skip
