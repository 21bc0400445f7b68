"""A prompt file, rendered, that still knows where its text came from."""

from dataclasses import dataclass
from functools import cached_property

from prompted_agent.files import TextFile
from prompted_agent.findings import Location

# Stands for a line break inside a variable's value. No valid text holds a lone surrogate.
VALUE_BREAK = "\ud800"
# Likewise, until a JSON file is whole.
VALUE_QUOTE, VALUE_BACKSLASH = "\ud801", "\ud802"


@dataclass(frozen=True)
class Piece:
    marked: str  # the text, with VALUE_BREAK where a value broke the line
    sources: tuple[TextFile, ...]  # the file, then what it includes
    partial: bool = False  # it shows a stand-in for a variable that only code supplies
    mentions: frozenset[str] = frozenset()  # the names that its Jinja uses

    @cached_property
    def text(self) -> str:
        return self.marked.replace(VALUE_BREAK, "\n")

    @property
    def file(self) -> str:
        return self.sources[0].file

    @property
    def start(self) -> Location:
        return Location(self.file, 1)

    def at(self, offset: int) -> Location:
        """Where the text at `offset` was written, also through Jinja and includes."""
        if self.marked == self.sources[0].text:
            return self.sources[0].at(offset)
        # Jinja keeps no source map, so look for the longest stretch around the offset that survived.
        for before, after in ((60, 60), (20, 20), (0, 24), (24, 1), (0, 12), (12, 1), (0, 6), (6, 1), (0, 3)):
            start = max(offset - before, 0)
            stretch = self.marked[start : offset + after]
            places = [(source, index) for source in self.sources if (index := source.text.find(stretch)) >= 0]
            if places:
                return places[0][0].at(places[0][1] + offset - start)
        last_line = self.sources[0].text.count("\n") + 1
        return Location(self.file, min(self.marked.count("\n", 0, offset) + 1, last_line))

    def find(self, text: str, nth: int = 1) -> Location:
        """Where `text` appears for the nth time, or the start of the file."""
        chunks = self.text.split(text, nth)
        return self.at(len(self.marked) - len(chunks[-1]) - len(text)) if len(chunks) > nth else self.start
