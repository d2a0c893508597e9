"""The one optional config file. `writer` is the only code in diagtui that writes anything."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from diagtui.actions import DEFAULT_KEYS
from diagtui.config.strays import strays
from diagtui.config.values import duration_named, zone_named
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
    # Also read the agents' own session logs.
    agents: bool = False
    since: Text = "24h"
    max_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    max_time: Text | None = None
    # Desktop notifications. True means OSC 9.
    notify: bool | Literal["osc9", "osc777"] = False
    thresholds: Thresholds = Thresholds()
    keys: dict[str, Text | list[Text]] = {}

    @property
    def keymap(self) -> dict[str, str]:
        return {
            action: keys if isinstance(keys, str) else ",".join(keys) for action, keys in self.keys.items()
        }


_TABLES = {
    "": Config.__struct_fields__,
    "thresholds": Thresholds.__struct_fields__,
    "keys": tuple(DEFAULT_KEYS),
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


def load(path: Path, note: Callable[[str], None] = lambda _said: None) -> Config:
    """`note` is told of each key that is ignored."""
    text = read_text(path)
    return Config() if text is None else parse(text, path, note)


def parse(text: str, path: Path, note: Callable[[str], None] = lambda _said: None) -> Config:
    import tomllib

    try:
        document = tomllib.loads(text)
        notes = list(strays(document, _TABLES))
        if isinstance(keys := document.get("keys"), dict):
            # A setting that is added at the end of a file lands in its last table.
            for name in keys.keys() & {*_TABLES[""], *_TABLES["thresholds"]} - DEFAULT_KEYS.keys():
                del keys[name]
        config = msgspec.convert(document, Config)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"config {path}: {str(error).replace('$.', '')}") from None
    for key, read in (("timezone", zone_named), ("since", duration_named), ("max_time", duration_named)):
        try:
            if value := getattr(config, key):
                read(value)
        except InputError as error:
            raise InputError(f"config {path}: {key}: {error}") from None
    for action, keys in config.keymap.items():
        if action not in DEFAULT_KEYS:
            raise InputError(f"config {path}: keys.{action} is not an action")
        if not all(key.strip() for key in keys.split(",")):
            raise InputError(f'config {path}: keys.{action} has an empty key; write a comma as "comma"')
    for said in notes:
        note(f"config {path}: {said}")
    return config
