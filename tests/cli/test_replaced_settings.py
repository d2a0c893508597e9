"""A config that names a setting which has been replaced."""

import pytest

from diagtui.config import load
from diagtui.config.writer import save


@pytest.mark.parametrize("table", ["thresholds", "keys"])
def test_identical_steps_opens_is_kept_and_names_its_successor(tmp_path, table):
    path, notes = tmp_path / "config.toml", []
    path.write_text(f'theme = "light"\n[{table}]\nidentical_steps = 3\n')
    assert load(path, notes.append).theme == "light"
    assert len(notes) == 1 and "set loop_rounds under [thresholds]" in notes[0]
    save(path, {"theme": "dark"})
    assert load(path).theme == "dark" and "identical_steps = 3" in path.read_text()
