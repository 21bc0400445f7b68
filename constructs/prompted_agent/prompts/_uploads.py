"""What should not be uploaded with a directory whose files a model can read."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TypeGuard

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Location, Rule

UPLOADED_LINK = Rule(
    "upload-link",
    "error",
    "A link that leaves the folder would upload a file that no review of the folder shows.",
    _evidence.FOLDER,
)
LFS_POINTER = Rule(
    "lfs-pointer",
    "error",
    "A checkout without Git LFS leaves a pointer in place of the file.",
    _evidence.FOLDER,
)
UPLOADED_SECRET = Rule(
    "upload-secret",
    "error",
    "The model can read an uploaded file, and repeat it to whoever asks. A warning for a name that a "
    "harmless file may have, such as `trade-secrets.txt`, or a `.pem` with no private key.",
    _evidence.FOLDER,
    is_liftable=True,
)

_SECRET_NAME = re.compile(
    r"""
    .*\.(env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)
    | .*\.env\.(?!example$|sample$|template$|md$)\w+
    | id_(rsa|dsa|ecdsa|ed25519)[\w-]*
    | [._](netrc|npmrc|pypirc|pgpass|git-credentials)
    | (.*[._-])?(credentials|secrets?|service[_-]?account|access[_-]?keys|api[_-]?keys?)
        (\.(json|ya?ml|toml|ini|csv|txt))?
    | client_secret.*\.json | token\.(json|txt)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TITLE = re.compile(r"[^._-]+[._-].*s\.txt", re.IGNORECASE)  # of a page about secrets


def _is_link(entry: Traversable) -> TypeGuard[Path]:
    return isinstance(entry, Path) and entry.is_symlink()


def check_link(entry: Traversable, directories: Iterable[Traversable]) -> list[Finding]:
    """An error if `entry` is a link that leads out of all of `directories`. Do not follow such a link."""
    if not _is_link(entry):
        return []
    target = Path(os.path.realpath(entry))
    if any(target.is_relative_to(os.path.realpath(each)) for each in directories if isinstance(each, Path)):
        return []
    message = f"This link leads out of the folder, to {target}, which would be uploaded."
    return [UPLOADED_LINK.at(Location(str(entry)), message, "Remove it, or put a copy in its place.")]


def check_lfs_text(text: str, where: Location) -> list[Finding]:
    if not text.startswith("version https://git-lfs.github.com/spec/"):
        return []
    return [LFS_POINTER.at(where, "This is a Git LFS pointer, not the file.", "Run `git lfs pull`.")]


def check_lfs_pointer(file: Traversable) -> list[Finding]:
    with suppress(OSError), file.open("rb") as stream:
        return check_lfs_text(stream.read(100).decode("latin-1"), Location(str(file), 1))
    return []


def check_secret_name(file: Traversable) -> list[Finding]:
    """A finding if the file, or the one that it links to, is named like a secret."""
    names = [file.name, Path(os.path.realpath(file)).name] if _is_link(file) else [file.name]
    secret = next(filter(_SECRET_NAME.fullmatch, names), None)
    if secret is None:
        return []
    message = f"{secret} is named like a secret, and is uploaded to where the model can read it."
    fix = "Move it away, or rename it if it is none."
    return [UPLOADED_SECRET.at(Location(str(file)), message, fix, certain=not _may_be_harmless(secret, file))]


def _may_be_harmless(name: str, file: Traversable) -> bool:
    if not name.lower().endswith(".pem"):
        return _TITLE.fullmatch(name) is not None
    with suppress(OSError), file.open("rb") as stream:
        start = stream.read(1_000_000)
        return b"-----BEGIN" in start and b"PRIVATE KEY" not in start  # certificates are public
    return False
