"""Configs and themes as each release saved them, which every later release opens whole."""

import json
import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from diagtui.config import Config, load
from diagtui_core.evidence import Thresholds
from diagtui_themes import load_themes
from tests.support import ROOT
from tests.ui.driving import desk, press, running

pytestmark = pytest.mark.anyio

SAVED = ROOT / "fixtures/saved"
RELEASES = sorted(folder.name for folder in SAVED.iterdir())


def written_by(release):
    return tomllib.loads((SAVED / release / "config.toml").read_text())


@pytest.mark.parametrize("release", RELEASES)
def test_every_value_is_read(release):
    written, notes = written_by(release), []
    read = json.loads(msgspec.json.encode(load(SAVED / release / "config.toml", notes.append)))
    thresholds = written.pop("thresholds")
    assert len(notes) == bool(thresholds.pop("identical_steps", None))
    assert {key: read[key] for key in written} == written
    assert thresholds.items() <= read["thresholds"].items()


def test_every_setting_is_in_some_release_s_config():
    configs = [written_by(release) for release in RELEASES]
    assert set(Config.__struct_fields__) <= {key for config in configs for key in config}
    assert set(Thresholds.__struct_fields__) <= {key for config in configs for key in config["thresholds"]}


def test_a_saved_theme_keeps_every_colour():
    folder = SAVED / "0.1.0/themes"
    written = tomllib.loads((folder / "ember.toml").read_text())
    assert load_themes(folder).themes["ember"].colors == written["colors"]


async def test_the_dashboard_obeys_an_old_config_and_saves_it_unchanged():
    config = Path(shutil.copytree(SAVED / "0.1.0", ".config/diagtui")) / "config.toml"
    before = config.read_text()
    async with running(desk()) as pilot:
        assert "#1a1210" in pilot.app.export_screenshot()
        text = await press(pilot, "v", "R")
        assert "by name, reversed" in text and "VAT off by a cent" not in text
        assert "Ctrl+P shows the command" in text
        config.write_text(before.replace("bell = true", "bell = false"))
        await press(pilot, "ctrl+s")
    assert config.read_text() == before
