"""How long `check` takes to refuse a Jinja file that would never end, as a whole process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

IMPORTS = {f"_{n}.j2": f"{{% import '_{n + 1}.j2' as a with context %}}" * 2 for n in range(40)}
CASES = {
    "nested loops": "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    "nested imports": "{% import '_0.j2' as a %}",
    "output inside set": "{% set s %}{% for a in range(99999) %}{{ 'x\\n' * 400000 }}{% endfor %}"
    "{% endset %}",
    "wordwrap": "{{ ('x' * 999999) | wordwrap(1, wrapstring='') | wordwrap(1, wrapstring='') }}",
}


def main():
    for name, text in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            for file, content in {**IMPORTS, "_40.j2": "", "instruction.md.j2": text}.items():
                Path(folder, file).write_text(content)
            started = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "prompted_agent", "check", folder], capture_output=True
            )
            assert b"render-limit" in done.stdout, done
            print(f"refusal, {name}: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
