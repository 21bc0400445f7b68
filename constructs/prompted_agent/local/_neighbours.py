"""Lets each tool's file import its own neighbours, as in Lambda, even where two directories have a utils.py.

The first directory to have a name simply stands on `sys.path`. A later one is loaded as a package of its own,
whose modules get an `__import__` that looks there first.
"""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from prompted_agent.findings import UsageError

_ADDED_TO_PATH: list[str] = []


@cache
def open_directory(path: Path) -> Directory:
    directory = Directory(path)
    sys.meta_path.insert(0, directory)
    return directory


class Directory:
    def __init__(self, path: Path) -> None:
        self._path, self._package = path, f"_tools{len(sys.meta_path)}"
        self._files: dict[str, Path] = {}
        # `python -m` puts the working directory on the path, and that holds no installed package.
        earlier = [each for each in sys.path if each in (*_ADDED_TO_PATH, "", str(Path.cwd()))]
        installed = [each for each in sys.path if each not in earlier]
        earlier = [each for each in earlier if Path(each).resolve() != path]
        # A neighbour must not take an installed package's place for the library.
        own = {
            name
            for name in (each.stem for each in path.iterdir() if each.suffix == ".py" or each.is_dir())
            if name.isidentifier() and name != "__pycache__"
            if not (BuiltinImporter.find_spec(name) or PathFinder.find_spec(name, installed))
        }
        self._clashes = {name for name in own if PathFinder.find_spec(name, earlier)}
        self._private = own if self._clashes else set()
        if str(path) not in sys.path:
            _ADDED_TO_PATH.append(str(path))
            sys.path.append(str(path))

    def import_module(self, name: str) -> ModuleType:
        return import_module(f"{self._package}.{name}" if name.partition(".")[0] in self._private else name)

    def import_file(self, file: Path) -> ModuleType:
        """Inside the package in any case, since many such files are called index.py."""
        self._files[name := f"{self._package}.{file.stem.replace('.', '_')}"] = file
        return import_module(name)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name == self._package:
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(self._path)]
            return package
        if not name.startswith(f"{self._package}."):
            return None
        file = self._files.get(name)
        spec = spec_from_file_location(name, file) if file else PathFinder.find_spec(name, path)
        if self._private and spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def prepare(self, module: ModuleType, source: str) -> None:
        for name in self._clashes.intersection(re.findall(r"""import_module\(\s*f?["'](\w+)""", source)):
            raise UsageError(
                f"{module.__file__} loads {name} with import_module, and another tool's directory has "
                "one too. Write an import statement, or rename one of them."
            )
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level or (top := name.partition(".")[0]) not in self._private:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self._package}.{name}", fromlist=fromlist)
        return module if fromlist else self.import_module(top)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, directory: Directory) -> None:
        super().__init__(name, path)
        self._directory = directory

    def exec_module(self, module: ModuleType) -> None:
        self._directory.prepare(module, self.get_source(self.name) or "")
        super().exec_module(module)
