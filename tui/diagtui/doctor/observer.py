"""LoopX's observer, as the environment sets it up. The harness may have been started in another."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec.structs import astuple

from diagtui_core.formats.loopx.contract.records import RunIdentity
from diagtui_core.formats.loopx.contract.rules import is_id
from diagtui_core.wording.language import _
from diagtui_core.wording.text import listing

GOAL, SESSION, IDENTITY, FOLDER = (
    f"LOOPX_DSH_SHADOW_OBSERVER_{name}"
    for name in ("GOAL_ID", "SESSION_ID", "RUN_IDENTITY_JSON", "LEDGER_DIR")
)


def settings_in(environ: Mapping[str, str]) -> dict[str, str]:
    """Each that the observer needs is `set`, `unset` or `invalid`."""
    return {
        name: ("set" if is_valid(value) else "invalid") if (value := environ.get(name)) else "unset"
        for name, is_valid in ((GOAL, is_id), (SESSION, is_id), (IDENTITY, _is_identity))
    }


def how_to_turn_on() -> str:
    return _(
        "The observer is the dsh-loopx-plugin/observer plugin, and works in the DeepSeek Harness only. Start "
        "the harness with {goal} set to the goal's id, {session} to the session's exact id, and {identity} "
        "to an object with an id under each of {keys}."
    ).format(goal=GOAL, session=SESSION, identity=IDENTITY, keys=listing(RunIdentity.__struct_fields__, None))


def _is_identity(text: str) -> bool:
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        return all(map(is_id, astuple(msgspec.json.decode(text, type=RunIdentity))))
    return False
