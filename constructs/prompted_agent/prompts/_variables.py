"""Turns prompt files into pieces, and keeps account of the variables that they use."""

import re
from collections.abc import Iterator
from importlib.resources.abc import Traversable

from prompted_agent import _evidence
from prompted_agent._spelling import nearest
from prompted_agent.files import Reader, TextFile, strings_in
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.prompts._folder import PromptFile
from prompted_agent.prompts._layers import Layers
from prompted_agent.prompts._listing import SETTINGS, UNUSED_FILE, find_lost_parts, is_jinja
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._settings import settings_under
from prompted_agent.prompts._steps import PLACEHOLDER

MISSING = Rule("variable-missing", "error", "A name in `input_variables` needs a value.", _evidence.LAYERS)
UNUSED_VARIABLE = Rule(
    "variable-unused", "warning", "A variable that no file uses has no effect.", _evidence.LAYERS
)
BAD_VALUE = Rule(
    "variable-value",
    "error",
    "A value must reach the model as text. A placeholder in it would be filled in by the service.",
    _evidence.PLACEHOLDERS,
)

# What LangChain fills in for each request, and the service's name for it.
LANGCHAIN_VARIABLES = {
    "input": "question",
    "agent_scratchpad": "agent_scratchpad",
    "chat_history": "conversation_history",
    "tools": "tools",
    "tool_names": "tools",
}
SPEAKERS = {"ai_prefix": "AI", "human_prefix": "Human"}


class Renderer:
    """Reads the files of merged layers."""

    def __init__(self, layers: Layers, reader: Reader) -> None:
        self._layers = layers
        self._reader = reader
        self._supplied = settings_under(layers.settings, "variables")
        self._declared = layers.settings.get(("input_variables",))
        self.speakers = {
            name: layers.settings[name,].value if (name,) in layers.settings else default
            for name, default in SPEAKERS.items()
        }
        self.values = {**self.speakers, **{name: given.value for name, given in self._supplied.items()}}
        self.absent = [
            name for name in (self._declared.value if self._declared else ()) if name not in self.values
        ]
        self._mentioned: set[str] = set()
        self.included: set[str] = set()
        self._all_read = True

    def read(self, file: Traversable, *, as_json: bool = False) -> PromptFile:
        """With `as_json`, what is inserted into the file is escaped for a JSON string."""
        try:
            source = self._reader.read(file)
            piece = Piece(source.text, (source,))
            if is_jinja(file.name):
                from prompted_agent.prompts._jinja import render

                piece = render(source, self.values, self.absent, self.include, as_json=as_json)
        except PromptError as error:
            self._all_read = False
            return PromptFile(str(file), None, error.findings)
        self._mentioned |= piece.mentions
        return PromptFile(str(file), piece, is_json=as_json)

    def include(self, name: str) -> TextFile | None:
        """The file that an include names, from the highest layer that has it."""
        for listing in reversed(self._layers.listings):
            file = listing.folder.joinpath(*name.split("/"))
            if file.is_file():
                # A lower layer's file of that name is replaced, not forgotten.
                self.included.update(str(lower.folder.joinpath(name)) for lower in self._layers.listings)
                return self._reader.read(file)
        return None

    def find_missing(self, *, whole_folder: bool) -> Iterator[Finding]:
        for name in self.absent:
            if self._declared and (whole_folder or name in self._mentioned):
                fix = (
                    _fix_langchain_variable(name)
                    or f"Set it under [variables], or pass variables={{{name!r}: ...}}."
                )
                yield MISSING.at(self._declared.where, f"The variable {name} has no value.", fix)

    def find_unused(self) -> list[Finding]:
        """A file that could not be read may use anything."""
        return (
            [*self._unused_variables(), *self._unused_files(), *self._unused_folders()]
            if self._all_read
            else []
        )

    def _unused_variables(self) -> list[Finding]:
        places = dict.fromkeys(self.absent, self._declared.where) if self._declared else {}
        places.update({name: given.where for name, given in self._supplied.items()})
        findings = []
        own_settings = str(self._layers.listings[-1].files.get(SETTINGS))
        for name in places.keys() - self._mentioned:
            # A base offers its variables to many agents, and each uses some.
            if name in self._layers.shared_variables and places[name].file != own_settings:
                continue
            fix = f"Use {{{{ {name} }}}} in a file whose name ends in .j2, or remove the variable."
            if nearest(name, ("model", "strategy", "extends", "ignore", "input_variables"), within=0):
                fix = "If this is the setting of that name, move it above the first [table]."
            fix = (name in self.absent and _fix_langchain_variable(name)) or fix
            findings.append(UNUSED_VARIABLE.at(places[name], f"No file uses the variable {name}.", fix))
        return sorted(findings, key=lambda found: found.message)

    def _unused_files(self) -> list[Finding]:
        fix = "Give it a known name, or start its name with an underscore to show that it is left out."
        return [
            UNUSED_FILE.at(Location(str(file)), f"{file.name} is not part of any prompt.", fix)
            for listing in self._layers.listings
            for file in listing.strays
            if str(file) not in self.included
        ]

    def _unused_folders(self) -> Iterator[Finding]:
        for folder in (each for listing in self._layers.listings for each in listing.other_folders):
            meant, lost = find_lost_parts(folder)
            if self.included.issuperset(map(str, lost)):
                continue
            fix = (
                f"Did you mean {meant}/, at the top?"
                if meant
                else "Name it after a step, such as ORCHESTRATION/."
            )
            fix += " To leave it out, start its name with an underscore."
            yield UNUSED_FILE.at(Location(str(folder)), "No prompt is read from this folder.", fix)


def _fix_langchain_variable(name: str) -> str | None:
    if name not in LANGCHAIN_VARIABLES:
        return None
    return f"Remove {name} from input_variables: the service supplies it for each request."


def check_variable(name: str, value: object, where: Location) -> list[Finding]:
    for text in strings_in(value):
        if found := PLACEHOLDER.search(text):
            message = f"The variable {name} holds {found[0]}, which the service would fill in."
            return [BAD_VALUE.at(where, message, "Reword the value, or put the placeholder in the file.")]
        if re.search("[\ud800-\udfff]", text):
            message = f"The variable {name} holds bytes that are not valid Unicode."
            return [BAD_VALUE.at(where, message, "Decode the value as UTF-8 before passing it.")]
    return []
