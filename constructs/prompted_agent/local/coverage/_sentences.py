"""The sentences that a folder's authors wrote, and the folder without some of them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import accumulate

from prompted_agent.files import TextFile
from prompted_agent.local.coverage._splitting import BULLET, MARKUP, Span, cut_out, list_cuts, split_sentences
from prompted_agent.prompts import PLACEHOLDER, Folder, Piece, PromptFile, list_exchanges
from prompted_agent.targets import Spec

# Whose text it is: ("instruction",), ("variants", KEY, VALUE), ("skills", PATH), (STEP,) or (STEP, PART).
Owner = tuple[str, ...]
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*:)?', re.S)
_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.", re.S)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?:.*\n)*?---[ \t]*(?:\n|$)")
_LEAST_TRACE = 8  # characters by which a sentence from Jinja is known in its source


@dataclass(frozen=True)
class Sentence:
    owner: Owner
    file: str
    line: int | None  # None where it comes from a variable
    text: str
    words: str  # its longest stretch that reaches a model as it is, with single spaces
    cuts: tuple[Span, ...]  # in the owner's text


def list_sentences(spec: Spec) -> list[Sentence]:
    folder, sentences = spec.folder, list[Sentence]()
    if folder.instruction:
        sentences += _read_prose(("instruction",), folder.instruction)
    for step in spec.enabled_steps:
        if step.whole:
            sentences += (_read_json if step.is_json else _read_prose)((step.name,), step.whole)
        for name in (name for name in step.parts if name in step.part_files):
            owner, piece = (step.name, name), step.parts[name]
            sentences += (
                _read_examples(owner, piece, folder) if name == "examples" else _read_prose(owner, piece)
            )
    for key, pieces in folder.variants.items():
        for value, piece in pieces.items():
            sentences += _read_prose(("variants", key, value), piece)
    for path, skill in folder.skills.items():
        if skill.text and path in folder.listed_skills and spec.target == "harness":
            front = _FRONT_MATTER.match(skill.text.text)
            sentences += _read_prose(
                ("skills", path), Piece(skill.text.text, (skill.text,)), front.end() if front else 0
            )
    return sentences


def _read_prose(owner: Owner, piece: Piece, start: int = 0) -> Iterator[Sentence]:
    return _read_text(owner, piece, piece.text[start:], range(start, len(piece.text) + 1))


def _read_json(owner: Owner, piece: Piece) -> Iterator[Sentence]:
    """Only inside the strings that hold what a model is sent."""
    key = ""
    for found in _STRING.finditer(piece.text):
        if found[2]:
            key = found[1]
        elif key in ("system", "content", "text"):
            written = _CHARACTER.findall(found[1])
            text = "".join(json.loads(f'"{each}"') if each[0] == "\\" else each for each in written)
            yield from _read_text(
                owner, piece, text, list(accumulate(map(len, written), initial=found.start(1)))
            )


def _read_text(owner: Owner, piece: Piece, text: str, offsets: Sequence[int]) -> Iterator[Sentence]:
    """`offsets` says where each character of the text is in the piece."""
    for start, end in split_sentences(text):
        cuts = tuple((offsets[first], offsets[last]) for first, last in list_cuts(text, (start, end)))
        start = bullet.end() if (bullet := BULLET.match(text, start, end)) else start
        place = _locate(piece, offsets[start], offsets[end])
        yield Sentence(owner, *place, " ".join(text[start:end].split()), _find_words(text[start:end]), cuts)


def _read_examples(owner: Owner, piece: Piece, folder: Folder) -> Iterator[Sentence]:
    """An exchange counts as one sentence, since no turn can be empty or unanswered."""
    for start, said, end in list_exchanges(piece, folder.speakers):
        words = _find_words(piece.text[said:end].strip().partition("\n")[0])
        text = " ".join(piece.text[start:end].split())
        yield Sentence(owner, *_locate(piece, start, end), text, words, ((start, end),))


def _find_words(text: str) -> str:
    stretches = PLACEHOLDER.sub("\0", MARKUP.sub("\0", text)).split("\0")
    return " ".join(max(stretches, key=lambda each: len(each.strip())).split())


def _locate(piece: Piece, start: int, end: int) -> tuple[str, int | None]:
    """Jinja keeps no map to its source, so a sentence is looked for there, or else its longest stretch."""
    guess, written = piece.at(start), piece.text[start:end]
    if piece.marked == piece.sources[0].text:
        return piece.file, guess.line
    places = [
        source.at(found.start())
        for source in piece.sources
        for found in re.finditer(re.escape(written), source.text)
    ]
    if places:
        place = guess if guess in places else places[0]
        return place.file or piece.file, place.line
    size, source, at = max(
        (_find_trace(written, source) for source in piece.sources), key=lambda each: each[0]
    )
    return (
        (source.file, source.at(at).line) if size >= min(_LEAST_TRACE, len(written)) else (piece.file, None)
    )


def _find_trace(written: str, source: TextFile) -> tuple[int, TextFile, int]:
    _, at, size = SequenceMatcher(None, written, source.text, autojunk=False).find_longest_match()
    found = source.text[at : at + size]
    return len(found.strip()), source, at + len(found) - len(found.lstrip())


def leave_out(folder: Folder, sentences: Iterable[Sentence]) -> Folder:
    """In memory. No file is touched."""
    cuts: dict[Owner, list[Span]] = {}
    for sentence in sentences:
        cuts.setdefault(sentence.owner, []).extend(sentence.cuts)

    def cut(piece: Piece, *owner: str) -> Piece:
        return replace(piece, marked=cut_out(piece.marked, cuts[owner])) if owner in cuts else piece

    def cut_file(file: PromptFile, *owner: str) -> PromptFile:
        return replace(file, piece=file.piece and cut(file.piece, *owner))

    steps = {
        name: replace(
            step,
            whole_file=step.whole_file and cut_file(step.whole_file, name),
            part_files={part: cut_file(file, name, part) for part, file in step.part_files.items()},
        )
        for name, step in folder.steps.items()
    }
    skills = {
        path: replace(
            skill, text=TextFile(skill.text.file, cut_out(skill.text.text, cuts.get(("skills", path), ())))
        )
        for path, skill in folder.skills.items()
        if skill.text
    }
    variants = {
        key: {value: cut(piece, "variants", key, value) for value, piece in pieces.items()}
        for key, pieces in folder.variants.items()
    }
    instruction = folder.instruction and cut(folder.instruction, "instruction")
    return replace(
        folder, instruction=instruction, steps=steps, variants=variants, skills={**folder.skills, **skills}
    )
