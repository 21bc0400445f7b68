"""Ranks texts by the words of a question, with SQLite's full-text search."""

from __future__ import annotations

import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

# These scripts put no space between words, so SQLite would take a whole sentence for one word. Each of their
# characters is made a word, and a question is searched for by its pairs of characters.
_HIRAGANA, _KATAKANA, _HAN = (
    "\u3041-\u309f",
    "\u30a1-\u30fa\u30fc-\u30ff",
    "\u3005\u3400-\u9fff\U00020000-\U0003ffff",
)
_HANGUL, _SOUTHEAST_ASIAN = "\uac00-\ud7af", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_SCRIPTS = (_HIRAGANA, _KATAKANA, _HAN, _HANGUL, _SOUTHEAST_ASIAN)
_UNSPACED = re.compile(f"[{''.join(_SCRIPTS)}]+")
_ONE_SCRIPT = re.compile("|".join(f"[{script}]+" for script in _SCRIPTS))
_SEPARATOR = re.compile(r"[\s\x00-/:-@\[-`{-\x7f\u2010-\u2027\u3001-\u3020\ud800-\udfff]+")
_FILLERS = frozenset(
    """a about am an and any are as at be can could did do does for from had has have how i if in is it me my
    of on or our s should t that the there this to was we were what when where which who why will with would
    you your""".split()  # noqa: SIM905
)
_MOST_TERMS = 200


class Index:
    """Threads may share one."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._database, self._lock = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
        self._database.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(words, content='', tokenize='porter unicode61')"
        )
        with self._database:
            # It is written once and asked a few times, so tidying it as it grows would not pay.
            self._database.execute("INSERT INTO texts(texts, rank) VALUES ('automerge', 0)")
            self._database.executemany(
                "INSERT INTO texts(rowid, words) VALUES (?, ?)", enumerate(map(_space, texts))
            )

    def rank(self, question: str, most: int, *, takes_fillers: bool = True) -> list[int]:
        """The numbers of the texts that fit best. Words that say little count only where no other does."""
        for terms in islice(_list_terms(question), 1 + takes_fillers):
            # In quotes, a term is never an operator.
            query = " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[:_MOST_TERMS])
            with self._lock:
                found = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid LIMIT ?"
                rows = self._database.execute(found, (query, most)).fetchall() if query else []
            if rows:
                return [number for (number,) in rows]
        return []


def _space(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", _fold(text))


def _fold(text: str) -> str:
    """Three radicals of a PDF stand for an old form of the character that Japanese has today."""
    return unicodedata.normalize("NFKC", text).replace("戶", "戸").replace("黑", "黒").replace("靑", "青")


def _list_terms(question: str) -> Iterator[list[str]]:
    """Those that carry its meaning, and then the rest. Hiragana is mostly grammar."""
    text = _fold(question).lower()
    words = [word for word in _SEPARATOR.split(_UNSPACED.sub(" ", text)) if word]
    strong, weak = [word for word in words if word not in _FILLERS], list[str]()
    for run in _ONE_SCRIPT.findall(text):
        pairs = list(map(" ".join, pairwise(run))) or [run]
        (weak if re.match(f"[{_HIRAGANA}]", run) else strong).extend(pairs)
    yield strong
    yield weak if strong else [*weak, *words]
