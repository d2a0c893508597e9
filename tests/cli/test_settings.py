"""The config file and themes."""

import pytest

from diagtui import config
from diagtui.config.writer import save
from diagtui_core.errors import InputError
from diagtui_core.evidence import Thresholds
from diagtui_themes import BUILT_IN, MEANINGS, load_themes
from tests.support import RECORDINGS, ROOT

EXAMPLE = ROOT / "fixtures/config.toml"
HEALTHY = RECORDINGS / "loopx/healthy.ndjson"


@pytest.mark.parametrize("saved_as", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_every_setting_is_read(tmp_path, saved_as):
    (tmp_path / "config.toml").write_bytes(saved_as(EXAMPLE.read_text()).encode())
    assert config.load(tmp_path / "config.toml") == config.Config(
        "light",
        "+05:30",
        False,
        True,
        ("~/other-root",),
        False,
        "~/other-dsh",
        thresholds=Thresholds(stall_seconds=90, loop_steps=4, slow_factor=5),
        keys={"pause": "p", "quit": ["x", "ctrl+q"]},
    )


def test_flags_win_and_nothing_is_created(diagtui, home):
    assert diagtui("--config-path").out == f"{home}/.config/diagtui/config.toml\n"
    assert "UTC+05:30" in diagtui("explain", HEALTHY, "--config", EXAMPLE).out
    assert "UTC-03:00" in diagtui("explain", HEALTHY, "--config", EXAMPLE, "--timezone=-03:00").out
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('theme = "dark"\nbell = \n', "line 2"),
        ('bell = "yes"', "bell"),
        ("[thresholds]\nloop_steps = 0", "thresholds.loop_steps"),
        ('timezone = "Mars/Base"', "timezone"),
        ('[keys]\npauze = "p"', "keys.pauze"),
    ],
)
def test_a_broken_config_is_named_and_never_overwritten(diagtui, home, text, named):
    path = home / ".config/diagtui/config.toml"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    outcome = diagtui("explain", HEALTHY)
    assert (outcome.code, named in outcome.err) == (2, True)
    assert diagtui("explain", HEALTHY, "--no-config").code == 0
    with pytest.raises(InputError):
        save(path, {"theme": "light"})
    assert path.read_text() == text


def test_saving_keeps_comments_unknown_keys_links_and_mode(tmp_path):
    target, link = tmp_path / "dotfiles.toml", tmp_path / "config.toml"
    target.write_text(EXAMPLE.read_text())
    target.chmod(0o600)
    link.symlink_to(target)
    save(link, {"theme": "colorblind"})
    assert target.read_text() == EXAMPLE.read_text().replace('"light"', '"colorblind"')
    assert (link.is_symlink(), target.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (
        True,
        0o600,
        2,
    )


def test_a_new_setting_lands_outside_any_table(tmp_path):
    (tmp_path / "config.toml").write_text('[keys]\npause = "p"\n')
    save(tmp_path / "config.toml", {"bell": True})
    assert config.load(tmp_path / "config.toml") == config.Config(bell=True, keys={"pause": "p"})


def test_a_user_theme_inherits_and_a_broken_one_blocks_no_other(tmp_path):
    (tmp_path / "mine.toml").write_text('dark = false\n[colors]\nerror = "#ff00aa"')
    (tmp_path / "broken.toml").write_text('[colors]\nerror = "reddish"')
    themes, problems = load_themes(tmp_path)
    assert themes["mine"].colors == themes["light"].colors | {"error": "#ff00aa"}
    assert list(themes) == [*BUILT_IN, "mine"]
    assert "colors.error" in problems["broken"]


def luminance(color):
    channels = [int(color[index : index + 2], 16) / 255 for index in (1, 3, 5)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_text_colour_has_enough_contrast(name):
    colors = load_themes().themes[name].colors
    for meaning in MEANINGS[MEANINGS.index("text") :]:
        darker, lighter = sorted(map(luminance, (colors[meaning], colors["background"])))
        assert (lighter + 0.05) / (darker + 0.05) >= (7 if name == "high-contrast" else 4.5), meaning
