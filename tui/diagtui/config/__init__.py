"""The one optional config file. `writer` is the only code in diagtui that writes anything."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from platformdirs import user_config_path

from diagtui.actions import DEFAULT_KEYS
from diagtui.config.unknown_keys import REPLACED, unknown_key_notes
from diagtui.config.values import duration_named, language_named, zone_named
from diagtui_core import formats
from diagtui_core.errors import InputError
from diagtui_core.evidence import Thresholds
from diagtui_core.prices import Rates
from diagtui_core.sources.file import open_regular
from diagtui_core.wording.language import _, pgettext
from diagtui_core.wording.text import labelled, strerror

Text = Annotated[str, msgspec.Meta(min_length=1, pattern=r"\A[^\x00]+\Z")]


class Config(msgspec.Struct, frozen=True):
    """The settings. Unknown keys are ignored, so that a later release's file opens too."""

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
    # None leaves it to the locale.
    lang: Text | None = None
    thresholds: Thresholds = Thresholds()
    keys: dict[str, Text | list[Text]] = {}
    # Show the logs' text. Only the dashboard obeys the saved setting.
    reveal: bool = False
    # In US dollars.
    max_cost: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None
    # By a model's name. They take the place of list prices.
    prices: dict[str, Rates] = {}
    # For a host's name: further homes in which its logs are looked for.
    homes: dict[str, list[Text]] = {}

    @property
    def keymap(self) -> dict[str, str]:
        return {
            action: keys if isinstance(keys, str) else ",".join(keys) for action, keys in self.keys.items()
        }


_TABLES = {
    "": Config.__struct_fields__,
    "thresholds": Thresholds.__struct_fields__,
    "keys": tuple(DEFAULT_KEYS),
    "homes": formats.names(),
}
_VALIDATORS: dict[str, Callable[[str], object]] = {
    "lang": language_named,
    "timezone": zone_named,
    "since": duration_named,
    "max_time": duration_named,
}


def config_message(path: Path | None, message: object) -> str:
    return _("config {path}: {error}").format(path=path, error=message)


def default_path() -> Path:
    return user_config_path("diagtui", appauthor=False) / "config.toml"


def read_text(path: Path) -> str | None:
    """The file's text, or None if it is missing. Line endings are kept, since saving keeps them."""
    try:
        with open_regular(path) as file:
            return file.read().decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(config_message(path, strerror(error))) from None
    except UnicodeDecodeError:
        raise InputError(config_message(path, _("not UTF-8 text"))) from None


def language_in(path: Path) -> str | None:
    """The `lang` setting, read on its own so that errors in the rest can be reported in it."""
    text = read_text(path) or ""
    with suppress(ValueError, RecursionError):
        return language_named(str(tomllib.loads(text).get("lang")))
    return None


def load(path: Path, note: Callable[[str], None] = lambda _message: None) -> Config:
    """Reads and validates the file. `note` gets a message for each key that is ignored."""
    text = read_text(path)
    return Config() if text is None else parse(text, path, note)


def parse(text: str, path: Path, note: Callable[[str], None] = lambda _message: None) -> Config:
    try:
        document = tomllib.loads(text)
        notes = list(unknown_key_notes(document, _TABLES))
        if isinstance(keys := document.get("keys"), dict):
            # A setting that is added at the end of a file lands in its last table.
            for name in keys.keys() & {*_TABLES[""], *_TABLES["thresholds"], *REPLACED} - DEFAULT_KEYS.keys():
                del keys[name]
        if isinstance(homes := document.get("homes"), dict):
            document["homes"] = {host: homes[host] for host in homes.keys() & _TABLES["homes"]}
        config = msgspec.convert(document, Config)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        # The libraries' messages are English, so a translation says what they are about.
        is_of_value = isinstance(error, msgspec.ValidationError)
        message = pgettext("a wrong value", "{error}") if is_of_value else pgettext("not TOML", "{error}")
        raise InputError(config_message(path, message.format(error=str(error).replace("$.", "")))) from None
    for key, read in _VALIDATORS.items():
        try:
            if value := getattr(config, key):
                read(value)
        except InputError as error:
            raise InputError(config_message(path, labelled(key, error))) from None
    for action, keys in config.keymap.items():
        if action not in DEFAULT_KEYS:
            raise InputError(config_message(path, _("keys.{action} is not an action").format(action=action)))
        if not all(key.strip() for key in keys.split(",")):
            message = _('keys.{action} has an empty key; write a comma as "comma"')
            raise InputError(config_message(path, message.format(action=action)))
    for message in notes:
        note(config_message(path, message))
    return config
