"""Takes the folders out of a sentence, whichever message put them there."""

import re

_FILE = r"\.(?:ndjson|jsonl?|sse|gz|xz|zstd?|toml|db|sqlite)(?![a-z])"
# What parts a path from the words around it, in either language.
_MARKS = ",;:，；：、。"
_IN_NAME = rf"[^\s/()（）{_MARKS}]"
# A folder's name may have spaces, but does not end in one.
_FOLDER = rf"[^\s/{_MARKS}](?:[^/{_MARKS}]{{0,254}}[^\s/{_MARKS}])?/+"
_PATH = re.compile(
    # Not within a word or an address.
    r"(?<![A-Za-z0-9_.:/~…%@\]-])"
    # The hosts' own homes and a server's endpoints are the same for everyone.
    r"(?!~/\.|/api/)"
    rf"(?:(?:~|\.\.?)?/(?:{_FOLDER})+{_IN_NAME}*|(?:{_IN_NAME}{{1,255}}/)+{_IN_NAME}{{1,255}}{_FILE})"
)


def without_folders(text: str) -> str:
    """A path to a log, a ledger or a config keeps the file's name. Any other absolute path is left out."""
    return _PATH.sub(_file_name, text) if "/" in text else text


def _file_name(path: re.Match[str]) -> str:
    name = path[0].rpartition("/")[2]
    return f"…/{name}" if re.search(_FILE, name) else "…"
