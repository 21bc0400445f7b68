"""The bytes of each package with all that it requires, as they are installed here, without bytecode."""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]


def list_files(requirements):
    for needed in map(Requirement, requirements):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            yield from (file.locate() for file in metadata.files(needed.name))
            yield from list_files(metadata.requires(needed.name) or ())


def count_megabytes(project):
    requirements = tomllib.loads(project.read_text())["project"]["dependencies"]
    files = {*list_files(requirements), *(ROOT / "constructs").rglob("*")}
    return sum(file.stat().st_size for file in files if file.is_file() and file.suffix != ".pyc") / 1e6


if __name__ == "__main__":
    whole, slim = (count_megabytes(ROOT / each / "pyproject.toml") for each in ("", "slim"))
    print(f"installed: the slim package takes {slim:.0f} MB, {slim / whole:.2f} of {whole:.0f} MB")
