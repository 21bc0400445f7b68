"""Installs this package as a user would, with nothing fetched."""

import shutil
import subprocess
import sys

from helpers import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_source(copy):
    shutil.copytree(ROOT / "constructs", copy / "constructs", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "slim", copy / "slim", ignore=shutil.ignore_patterns("__pycache__", "dist"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def commit_all(source):
    """Makes a repository of it, and returns the commit."""
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        run("git", "-C", source, *settings, *arguments)
    return run("git", "-C", source, "rev-parse", "HEAD").strip()


def install(requirement, target):
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *options, "--target", target, requirement)
