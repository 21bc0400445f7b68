"""Processes that a test starts, and stops again."""

import subprocess
from contextlib import contextmanager


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
