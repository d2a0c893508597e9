"""The one optional config file. `writer` is the only code in diagtui that writes anything."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from diagtui.actions import DEFAULT_KEYS
from diagtui.config.strays import REPLACED, strays
from diagtui.config.values import duration_named, language_named, zone_named
from diagtui_core.errors import InputError
from diagtui_core.evidence import Thresholds
from diagtui_core.sources.file import open_regular
from diagtui_core.wording.language import _, pgettext
from diagtui_core.wording.text import labelled, strerror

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
    # None leaves it to the locale.
    lang: Text | None = None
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
_READERS: dict[str, Callable[[str], object]] = {
    "lang": language_named,
    "timezone": zone_named,
    "since": duration_named,
    "max_time": duration_named,
}


def about(path: Path | None, said: object) -> str:
    return _("config {path}: {error}").format(path=path, error=said)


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
        raise InputError(about(path, strerror(error))) from None
    except UnicodeDecodeError:
        raise InputError(about(path, _("not UTF-8 text"))) from None


def language_in(path: Path) -> str | None:
    """Whatever else is wrong with the file, since that is to be told in this language."""
    text = read_text(path)
    if text is None or "lang" not in text:
        return None
    import tomllib

    with suppress(ValueError, RecursionError):
        return language_named(str(tomllib.loads(text).get("lang")))
    return None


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
            for name in keys.keys() & {*_TABLES[""], *_TABLES["thresholds"], *REPLACED} - DEFAULT_KEYS.keys():
                del keys[name]
        config = msgspec.convert(document, Config)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        # The libraries' messages are English, so a translation says what they are about.
        is_of_value = isinstance(error, msgspec.ValidationError)
        said = pgettext("a wrong value", "{error}") if is_of_value else pgettext("not TOML", "{error}")
        raise InputError(about(path, said.format(error=str(error).replace("$.", "")))) from None
    for key, read in _READERS.items():
        try:
            if value := getattr(config, key):
                read(value)
        except InputError as error:
            raise InputError(about(path, labelled(key, error))) from None
    for action, keys in config.keymap.items():
        if action not in DEFAULT_KEYS:
            raise InputError(about(path, _("keys.{action} is not an action").format(action=action)))
        if not all(key.strip() for key in keys.split(",")):
            said = _('keys.{action} has an empty key; write a comma as "comma"')
            raise InputError(about(path, said.format(action=action)))
    for said in notes:
        note(about(path, said))
    return config
