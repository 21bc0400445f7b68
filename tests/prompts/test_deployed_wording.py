"""Our own words and default settings are deployed, so a change to them moves `live` for every user."""

import pytest

from helpers import spec_of
from released.folders import FOLDERS, NOT_AN_AGENT_ALONE, write_folders


@pytest.mark.parametrize("target", ["agent", "harness"])
@pytest.mark.parametrize("name", [name for name in FOLDERS if name not in NOT_AN_AGENT_ALONE])
def test_the_texts_and_settings_that_a_folder_becomes(name, target, tmp_path, snapshot):
    write_folders(tmp_path)
    spec = spec_of(tmp_path / name, target)
    assert spec.list_texts() | spec.list_settings() == snapshot
