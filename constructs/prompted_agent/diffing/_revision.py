"""Reads files as they were at a git revision, and leaves the working tree and the index alone."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent.findings import PromptError, UsageError
from prompted_agent.prompts import ReadOptions

GIT = "git:"


@contextmanager
def open_side(side: str, other: str, options: ReadOptions) -> Iterator[tuple[Path, ReadOptions]]:
    """A side's path, and how to read it. `git:REV` stands for the other side's path at that revision."""
    if not side.startswith(GIT):
        yield Path(side), options
        return
    name, _, path = side.removeprefix(GIT).partition(":")
    twin = None if other.startswith(GIT) else Path(other).resolve()
    named = path or ("" if twin else other.removeprefix(GIT).partition(":")[2])
    if not (named or twin):
        raise UsageError("Both sides are revisions, so say which path, as in git:main:prompts.")
    with tempfile.TemporaryDirectory() as scratch:
        near = (
            next(each for each in (twin, *twin.parents) if each.is_dir()) if twin and not path else Path.cwd()
        )
        revision = _Revision(name, near, Path(scratch).resolve())
        # As in git, a path starts at the repository's top unless it starts with a dot.
        start = Path.cwd() if re.match(r"\.\.?(/|$)", named) else revision.top
        wanted = twin if twin and not named else (start / named).resolve()
        copy = revision.fetch(wanted)
        if copy is None:
            if path or not wanted.exists() or revision.ignores(wanted):
                raise UsageError(
                    f"{wanted} is not in git at {name}. Name a path that is, as git:{name}:PATH."
                )
            copy = Path(scratch, "nothing yet")
            copy.mkdir()
        try:
            yield copy, replace(options, relocate=revision.relocate)
        except PromptError as error:
            raise PromptError(
                replace(
                    each, file=each.file and revision.spell(each.file), message=revision.spell(each.message)
                )
                for each in error.findings
            ) from None
        except UsageError as error:
            raise UsageError(revision.spell(str(error))) from None


class _Revision:
    """Files are copied out as they are asked for, since a repository may be large."""

    def __init__(self, name: str, near: Path, scratch: Path) -> None:
        self._name, self._scratch, self._index, self.top = name, scratch, scratch / "index", near
        self.top = Path(self._git("rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
        # As deep as the repository, so that an `extends` that leaves it stays in the scratch folder.
        self._tree = scratch.joinpath("copy", *self.top.parts[1:])
        self._git("read-tree", "--end-of-options", name)
        self._fetched: set[Path] = set()

    def fetch(self, path: Path) -> Path | None:
        """The copy of a path in the working tree, or None if the revision lacks it."""
        if not path.is_relative_to(self.top):
            return None
        copy = self._tree / path.relative_to(self.top)
        if self._fetched.isdisjoint((copy, *copy.parents)):
            self._fetched.add(copy)
            names = self._git("--literal-pathspecs", "ls-files", "-z", "--", str(path))
            self._git("checkout-index", "--force", f"--prefix={self._tree}/", "-z", "--stdin", given=names)
            for link in filter(Path.is_symlink, (self._tree / name for name in names.split("\0"))):
                self.relocate(link.parent / link.readlink())
        return copy if os.path.lexists(copy) else None

    def relocate(self, layer: Traversable) -> Traversable:
        """A layer that the revision has is read from there too, and any other as it is now."""
        if not isinstance(layer, Path):
            return layer
        path = Path(os.path.abspath(layer))  # noqa: PTH100  a link inside the copy is still to be followed
        if not path.is_relative_to(self._scratch):
            return self.fetch(path.resolve()) or layer
        original = Path(os.path.normpath(self.top / os.path.relpath(path, self._tree)))
        return self.fetch(original) or original

    def ignores(self, path: Path) -> bool:
        """Such as cdk.out, which would otherwise look new at every revision."""
        return not self._git(
            "--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--", str(path)
        )

    def spell(self, text: str) -> str:
        return text.replace(f"{self._tree}{os.sep}", f"{GIT}{self._name}:")

    def _git(self, *arguments: str, given: str = "") -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.top,
                env=os.environ | {"GIT_INDEX_FILE": str(self._index)},
                input=os.fsencode(given),
                capture_output=True,
            )
        except OSError as error:
            raise UsageError(f"git cannot be run: {error.strerror}. Install it, or give a copy.") from None
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().removeprefix("fatal: ").rstrip(".")
            raise UsageError(f"git cannot read {self._name}: {said}. In CI, the revision may need fetching.")
        return os.fsdecode(done.stdout)
