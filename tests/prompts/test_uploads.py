"""What would be uploaded with a skill, and should not be."""

import pytest

from helpers import agent_files, brief, findings_of, spec_of

SKILL = {"skills/loans/SKILL.md": "---\nname: loans\ndescription: Use it to renew a loan.\n---\nAsk."}


@pytest.fixture
def prompts(folder):
    return lambda files: folder(agent_files(SKILL | files, 'skills = ["skills/loans"]'))


@pytest.mark.parametrize(
    "path",
    ["prod.env", "id_rsa", "scripts/Server.PEM", "aws_credentials.json", "app.env.local", "credentials"],
)
def test_a_file_named_like_a_secret_is_refused_unless_that_is_lifted(prompts, folder, path):
    found = findings_of(prompts({f"skills/loans/{path}": "x"}), target="harness")
    assert brief(found) == [f"error upload-secret {path.rpartition('/')[2]}:None"]
    lifted = folder(agent_files({}, 'skills = ["skills/loans"]\nignore = ["upload-secret"]'))
    assert findings_of(lifted, target="harness") == []


@pytest.mark.parametrize(
    ("name", "text", "severity"),
    [
        ("ca.pem", "-----BEGIN CERTIFICATE-----", "warning"),
        ("both.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN RSA PRIVATE KEY-----", "error"),
        ("trade-secrets.txt", "What the law protects.", "warning"),
        ("secrets.txt", "x", "error"),
        ("ann_accessKeys.csv", "x", "error"),
    ],
)
def test_a_name_that_may_be_harmless_gets_a_warning(prompts, name, text, severity):
    found = findings_of(prompts({f"skills/loans/{name}": text}), target="harness")
    assert brief(found) == [f"{severity} upload-secret {name}:None"]


@pytest.mark.parametrize(
    "path",
    ["id_rsa.pub", "secrets.md", "app.env.example", "env.py", "keys.txt", ".env", "reset-your-password.md"],
)
def test_a_file_that_only_resembles_a_secret_or_is_left_out_gets_none(prompts, path):
    assert findings_of(prompts({f"skills/loans/{path}": "x"}), target="harness") == []


def test_installed_packages_get_one_warning(prompts):
    files = {f"skills/loans/scripts/node_modules/tls/{name}": "x" for name in ("index.js", "test.pem")}
    [finding] = findings_of(prompts(files), target="harness")
    assert (finding.severity, "node_modules/" in finding.message) == ("warning", True)


@pytest.mark.parametrize("target", ["private/notes.md", "private"])
def test_a_link_out_of_the_folder_is_an_error_and_is_not_followed(prompts, folder, tmp_path, target):
    folder({"notes.md": "Salaries."}, "private")
    root = prompts({})
    (root / "skills/loans/more").symlink_to(tmp_path / target)
    assert brief(findings_of(root, target="harness")) == ["error upload-link more:None"]
    assert spec_of(root, "harness").folder.skills["skills/loans"].files == {}


@pytest.mark.parametrize(("target", "found"), [("_fees.md", []), (".env", ["error upload-secret a.md:None"])])
def test_a_link_within_the_folder_is_judged_by_what_it_leads_to(prompts, target, found):
    root = prompts({target: "One coin."})
    (root / "skills/loans/a.md").symlink_to(f"../../{target}")
    assert brief(findings_of(root, target="harness")) == found
    assert spec_of(root, "harness").folder.skills["skills/loans"].files["a.md"].read_text() == "One coin."
