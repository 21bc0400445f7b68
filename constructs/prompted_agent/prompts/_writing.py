"""Writes a prompt folder without overwriting, or competing with, what is there."""

from collections.abc import Mapping
from pathlib import Path

from prompted_agent.findings import Location, PromptError, Rule
from prompted_agent.prompts._listing import list_folder

NOT_WRITTEN = Rule(
    "not-written",
    "error",
    "`init` and `import` never overwrite, and write all or nothing.",
    "command-line.md",
)


def is_prompt_folder(folder: Path) -> bool:
    return folder.is_dir() and bool(list_folder(folder).files)


def write_new_files(folder: Path, files: Mapping[str, str], *, beside_prompts: bool = False) -> list[Path]:
    """Write every file, or raise `PromptError` and leave none. Returns the paths."""
    paths = [folder / name for name in files]
    written: list[Path] = []
    try:
        # instruction.txt is as much in the way of instruction.md as a file of that name.
        prompts = list_folder(folder).files.values() if folder.is_dir() and not beside_prompts else ()
        if taken := [*(path for path in paths if path.exists() or path.is_symlink()), *prompts]:
            message = "This file exists already, so nothing was written."
            raise PromptError([NOT_WRITTEN.at(Location(str(taken[0])), message, "Choose a new folder.")])
        for path, text in zip(paths, files.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as stream:
                written.append(path)
                stream.write(text)
    except (OSError, UnicodeError) as error:
        for path in written:
            path.unlink()
        message = f"The folder cannot be written: {getattr(error, 'strerror', None) or error}."
        raise PromptError([NOT_WRITTEN.at(Location(str(folder)), message, "Choose another place.")]) from None
    return written
