"""Published templates and schemas outrank AWS's documented rules."""

import json

from helpers import agent_files, findings_of
from prompted_agent.files import Reader
from prompted_agent.findings import Location, has_errors
from prompted_agent.targets.agents._openapi import check_openapi
from prompted_agent.tools._openapi import read_openapi


def test_only_broken_templates_get_an_error(shared, folder):
    verdicts, expected = {}, {}
    for case in sorted((shared / "cases/templates").iterdir()):
        meta = json.loads((case / "meta.json").read_text())
        [file] = case.glob(f"{meta['step']}.*")
        evidence = meta.get("evidence", "")
        step = {"inference": meta["inference"], "enabled": "DISABLED" not in evidence}
        path = folder(agent_files({file.name: file.read_bytes()}, model=meta["model"]), case.name)
        found = findings_of(path, steps={meta["step"]: step})
        verdicts[case.name], expected[case.name] = has_errors(found), meta["status"] == "broken"
        if evidence.startswith("service default"):
            assert {finding.rule for finding in found} <= {"model-retired"}, case.name
    assert verdicts == expected
    assert set(expected.values()) == {True, False}


def test_no_published_schema_gets_an_error(shared):
    schemas = sorted((shared / "cases/openapi").glob("*/schema.*"))
    assert schemas
    for schema in schemas:
        api = read_openapi(schema, Location(), Reader())
        assert api.operations
        assert not has_errors(check_openapi(api)), schema
