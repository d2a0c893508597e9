"""The one optional config file. `writer` is the only code in diagtui that writes anything."""

from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Annotated

import msgspec

from diagtui.actions import DEFAULT_KEYS
from diagtui_core.errors import InputError
from diagtui_core.evidence import Thresholds
from diagtui_core.sources.file import open_regular

Text = Annotated[str, msgspec.Meta(min_length=1, pattern=r"\A[^\x00]+\Z")]


class Config(msgspec.Struct, frozen=True):
    """Keys that are not named here are ignored, so that a later release's file opens too."""

    theme: Text = "dark"
    timezone: Text = "local"
    ascii: bool = False
    bell: bool = False
    roots: tuple[Text, ...] = ()
    # Naming a home turns the log on, unless this says otherwise.
    harness: bool | None = None
    harness_home: Text | None = None
    thresholds: Thresholds = Thresholds()
    keys: dict[str, Text | list[Text]] = {}

    @property
    def keymap(self) -> dict[str, str]:
        return {
            action: keys if isinstance(keys, str) else ",".join(keys) for action, keys in self.keys.items()
        }


def default_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("diagtui", appauthor=False) / "config.toml"


def read_text(path: Path) -> str | None:
    """None if there is no such file. Line endings are kept, for the writer's sake."""
    try:
        with open_regular(path) as file:
            return file.read().decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"config {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"config {path}: not UTF-8 text") from None


def load(path: Path) -> Config:
    text = read_text(path)
    return Config() if text is None else parse(text, path)


def parse(text: str, path: Path) -> Config:
    import tomllib

    try:
        config = msgspec.convert(tomllib.loads(text), Config)
        zone_named(config.timezone)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"config {path}: {str(error).replace('$.', '')}") from None
    except InputError as error:
        raise InputError(f"config {path}: timezone: {error}") from None
    for action, keys in config.keymap.items():
        if action not in DEFAULT_KEYS:
            raise InputError(f"config {path}: keys.{action} is not an action")
        if not all(key.strip() for key in keys.split(",")):
            raise InputError(f'config {path}: keys.{action} has an empty key; write a comma as "comma"')
    return config


def zone_named(name: str) -> tzinfo | None:
    if name.lower() in ("local", "utc"):
        return UTC if name.lower() == "utc" else None
    from zoneinfo import ZoneInfo

    try:
        return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise InputError(f"{name} is not a time zone such as local, UTC, +05:30 or Europe/Oslo") from None
