"""Themes: TOML files that give a colour to each meaning."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from diagtui_core.wording.language import _
from diagtui_core.wording.text import listing, strerror

BUILT_IN = ("dark", "light", "high-contrast", "colorblind")
MEANINGS = (
    *("background", "surface", "border", "selection", "text", "muted"),
    *("accent", "ok", "active", "info", "warning", "error"),
)
_COLOR = re.compile(r"#[0-9a-fA-F]{6}")


class Theme(NamedTuple):
    name: str
    dark: bool
    colors: dict[str, str]


class ThemeLibrary(NamedTuple):
    themes: dict[str, Theme]
    # By name, for the user's files that could not be used. One of them never blocks the rest.
    problems: dict[str, str]


def load_themes(user_folder: Path | None = None) -> ThemeLibrary:
    library = ThemeLibrary({}, {})
    for name in BUILT_IN:
        library.themes[name] = _read(Path(__file__).with_name(f"{name}.toml"), {})
    built_in = dict(library.themes)
    for path in sorted(user_folder.glob("*.toml")) if user_folder else ():
        try:
            if path.is_file():
                library.themes[path.stem] = _read(path, built_in)
        except (OSError, ValueError, RecursionError) as error:
            cause = strerror(error) if isinstance(error, OSError) else error
            library.problems[path.stem] = _("theme {path}: {cause}").format(path=path, cause=cause)
    return library


def _read(path: Path, built_in: dict[str, Theme]) -> Theme:
    """Colours that a file leaves out come from the built-in dark or light theme."""
    content = tomllib.loads(path.read_text("utf-8-sig"))
    dark, colors = content.get("dark", True), content.get("colors")
    if not isinstance(dark, bool):
        raise ValueError(_("dark must be true or false"))
    if not isinstance(colors, dict):
        raise ValueError(_("it needs a [colors] table"))
    for meaning, color in colors.items():
        if meaning not in MEANINGS:
            message = _("colors.{meaning} is not one of {known}")
            raise ValueError(message.format(meaning=meaning, known=listing(MEANINGS, None)))
        if not isinstance(color, str) or not _COLOR.fullmatch(color):
            raise ValueError(_('colors.{meaning} must look like "#1a2b3c"').format(meaning=meaning))
    inherited = built_in["dark" if dark else "light"].colors if built_in else {}
    return Theme(path.stem, dark, inherited | colors)
