"""Notes about unknown or misplaced config keys, with the key that was probably meant."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import screened

# Each table's keys. The top of the file is the table without a name.
Tables = dict[str, tuple[str, ...]]
# Settings that a saved config may hold, each with the threshold that does its job today.
REPLACED = {"identical_steps": "loop_rounds"}


def unknown_key_notes(document: dict[str, Any], tables: Tables) -> Iterator[str]:
    for table, known in tables.items():
        content = document.get(table) if table else document
        for key in content if isinstance(content, dict) else ():
            if key not in known:
                yield _note(table, key, tables)


def _note(table: str, key: str, tables: Tables) -> str:
    if key in REPLACED:
        message = _("{key} is no longer a setting, and is ignored; set {likely} under [thresholds] instead")
        return message.format(key=key, likely=REPLACED[key])
    # Where tables share a key's name, prefer this table, then a setting over an action.
    table_of = {known: name for name in (*reversed(tables), table) for known in tables[name]}
    close = get_close_matches(key.lower().replace("-", "_"), table_of, n=1, cutoff=0.7)
    if not close:
        message = _("{key} is not a setting, and is ignored")
    elif table_of[close[0]] == table:
        message = _("{key} is not a setting, and is ignored; did you mean {likely}?")
    elif table_of[close[0]]:
        message = _("{key} is ignored where it stands; did you mean {likely} under [{table}]?")
    else:
        message = _("{key} is ignored where it stands; did you mean {likely}, above the first table?")
    likely = close[0] if close else ""
    return message.format(
        key=screened(f"{table}.{key}" if table else key), likely=likely, table=table_of.get(likely)
    )
