"""The keys in force: the user's, laid over the defaults."""

from typing import NamedTuple

from textual.keys import Keys, format_key

from diagtui.actions import DEFAULT_KEYS, GENERAL, GOAL, MOVING, REPLAY, TABLE, TABS
from diagtui_core.errors import InputError
from diagtui_core.wording.language import _

_NO_KEY = "none"
_LABELS = {"enter": "Enter", "escape": "Esc", "space": "Space", "pagedown": "PgDn", "pageup": "PgUp"}
_BY_LABEL = {label.lower(): key for key, label in _LABELS.items()}
_NAMED = {key.value for key in Keys} | {_NO_KEY}
_MODIFIERS = {"ctrl", "shift", "alt", "meta", "super"}
# The actions that are on offer together.
_SCREENS = ((*GENERAL, *MOVING, *TABLE), (*GENERAL, *MOVING, *TABS, *GOAL, *REPLAY))


class Keymap(NamedTuple):
    # By action.
    keys: dict[str, list[str]]

    def has_key(self, action: str) -> bool:
        return self.keys[action] != [_NO_KEY]

    def labels(self, action: str) -> list[str]:
        return [
            _LABELS.get(key) or (key.title() if len(format_key(key)) > 1 else format_key(key))
            for key in self.keys[action]
        ]

    def label(self, action: str) -> str:
        """The key to name in a hint. An action without one is reached through the palette."""
        return self.labels(action if self.has_key(action) else "command_palette")[0]


def keys_in_force(wanted: dict[str, str]) -> Keymap:
    """The merged keymap. A default yields to the user's key, so a new action breaks no config."""
    chosen = {action: [_parse_key(key, action) for key in keys.split(",")] for action, keys in wanted.items()}
    in_force = {action: keys.split(",") for action, keys in DEFAULT_KEYS.items()} | chosen
    for screen in _SCREENS:
        taken: dict[str, str] = {}
        for action in (action.id for action in screen if action.id in chosen):
            for key in chosen[action]:
                if key != _NO_KEY and (other := taken.setdefault(format_key(key), action)) != action:
                    message = _("keys.{one} and keys.{other} both use {key}")
                    raise InputError(message.format(one=other, other=action, key=key))
        for action in (action.id for action in screen if action.id not in chosen):
            in_force[action] = [key for key in in_force[action] if format_key(key) not in taken] or [_NO_KEY]
    return Keymap(in_force)


def _parse_key(spelling: str, action: str) -> str:
    """Takes a key as Textual names it, or as the screens label it."""
    if len(key := spelling.strip()) == 1:
        return key
    *modifiers, base = key.lower().split("+")
    base = _BY_LABEL.get(base, base)
    if not _MODIFIERS.issuperset(modifiers) or not (base in _NAMED or len(format_key(base)) == 1):
        message = _("keys.{action}: {key} is not a key such as x, ctrl+x, f5 or slash")
        raise InputError(message.format(action=action, key=key))
    return "+".join([*modifiers, base])
