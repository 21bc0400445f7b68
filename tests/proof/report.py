"""The table of claims, and the files that a user can send in."""

import json
import re
from importlib.metadata import version

from prompted_agent._terminal import one_line


class Report:
    def __init__(self, account, model, plan):
        self._name, self.streams = account.prefix, []
        place = "The emulator" if account.is_emulated else f"AWS, {account.region}"
        releases = ", ".join(
            f"{name} {version(name)}" for name in ("prompted-agent", "aws-cdk-lib", "botocore")
        )
        self._title = f"{place}, with {model}. {releases}."
        self._rows = {(service, each.text): ("not tried", "") for service in plan for each in plan[service]}

    @property
    def has_failed(self):
        return any(status == "failed" for status, _ in self._rows.values())

    def add(self, service, claim, status, detail):
        self._rows[service, claim] = status, one_line(detail).replace("|", "\\|")[:1500]

    def write_table(self):
        rows = [("Service", "Claim", "Result", "What was seen"), ("---",) * 4]
        rows += [(*key, *result) for key, result in sorted(self._rows.items(), key=lambda row: row[0][0])]
        return hide_accounts("\n".join([self._title, "", *(f"| {' | '.join(row)} |" for row in rows)]))

    def save(self, parent):
        directory = parent / self._name
        directory.mkdir(parents=True)
        (directory / "claims.md").write_text(self.write_table() + "\n", "utf-8")
        streams = json.dumps(self.streams, indent=1, ensure_ascii=False, default=spell)
        (directory / "streams.json").write_text(hide_accounts(streams), "utf-8", errors="replace")
        return directory


def spell(value):
    """Bytes as text, so that an account's id in them can be found."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def hide_accounts(text):
    return re.sub(r"(?<!\d)\d{12}(?!\d)", "ACCOUNT", text)
