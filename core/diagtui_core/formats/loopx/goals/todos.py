"""A goal's todos, from the one store that LoopX itself would read. No other copy ever stands in for it."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.goals.registry import GoalPlace, ShapeT, decode_as, read_bounded
from diagtui_core.sources.causes import without_lone_surrogates
from diagtui_core.sources.file import version_of
from diagtui_core.sources.sqlite import Query, database_version, read_database
from diagtui_core.wording.language import _

_DATABASE_VERSION, _FILE_VERSION = 2, "loopx_file_authority_store_v1"
_ITEM = re.compile(r"\s*[-*]\s+\[([ xX-])\]\s+(.+)")
_FIELD = re.compile(r"\s([a-z_]+)=([^\s<>]+)")
_STATUS_BY_MARK = {" ": "open", "-": "deferred", "x": "done", "X": "done"}


class GoalTodo(Struct):
    role: str
    status: str
    todo_id: str = ""
    task_class: str | None = None
    claimed_by: str | None = None
    blocks_agent: str | None = None
    global_gate: object = None
    updated_at: str | None = None
    text: str | None = None

    @property
    def is_open(self) -> bool:
        return self.status in ("open", "blocked")

    @property
    def is_gate(self) -> bool:
        return self.is_open and (self.role, self.task_class) == ("user", "user_gate")

    @property
    def held_agent(self) -> str | None:
        """None where a gate holds every agent."""
        return None if self.global_gate in (True, "true") else self.blocks_agent or self.claimed_by


class _Selector(Struct):
    provider: str = "sqlite"
    store_identity: str | None = None


class _TodoList(Struct):
    todos: list[GoalTodo]


class _FileStore(Struct):
    schema_version: str
    store_identity: str
    head: msgspec.Raw


class TodoStore:
    """The files that may hold a goal's todos, under one root."""

    def __init__(self, place: GoalPlace) -> None:
        digest = sha256(place.goal.encode()).hexdigest()
        fence = f"authority-transition/file-v0/legacy-writer-fence-{digest[:16]}.json"
        self.root = next((root for root in place.roots if os.path.lexists(root / fence)), place.roots[0])
        # While the fence exists, the Markdown is only a copy.
        self._fence, self._markdown = self.root / fence, place.markdown
        self._selector = self.root / f"authority/provider-{digest}.json"
        self._database = self.root / f"authority/sqlite-v0/authority-{digest}.sqlite"
        self._file = self.root / f"authority/file-v0/authority-store-{digest[:16]}.json"

    def version(self) -> object:
        files = (self._fence, self._selector, self._file, self._markdown)
        return *map(version_of, filter(None, files)), version_of(self._database) and database_version(
            self._database
        )

    def read(self) -> list[GoalTodo] | None:
        """None if no file here belongs to a store. Raises `InputError` if the store cannot be read."""
        has_selector = os.path.lexists(self._selector)
        if not os.path.lexists(self._fence):
            if self._markdown and os.path.lexists(self._markdown):
                return list(_todos_in_markdown(_content_of(self._markdown).decode(errors="replace")))
            if not has_selector:
                return None
            raise InputError(_("the store is missing"))
        if not has_selector and os.path.lexists(self._database):
            raise InputError(_("no file says which store is in use"))
        selector = _decoded(_content_of(self._selector), _Selector) if has_selector else _Selector("file")
        if selector.provider == "sqlite":
            if not os.path.lexists(self._database):
                raise InputError(_("the store is missing"))
            identity, head = read_database(self._database, _head)
        elif selector.provider == "file":
            store = _decoded(_content_of(self._file), _FileStore)
            if store.schema_version != _FILE_VERSION:
                raise InputError(_("the store is of an unknown version"))
            identity, head = store.store_identity, bytes(store.head)
        else:
            raise InputError(_("the store is not a file on this machine"))
        if selector.store_identity not in (None, identity):
            raise InputError(_("the store is not the one that LoopX selected"))
        return _decoded(head, _TodoList).todos


def _head(query: Query) -> tuple[str, bytes]:
    if query("PRAGMA user_version", ()) != [(_DATABASE_VERSION,)]:
        raise InputError(_("the store is of an unknown version"))
    rows = query("SELECT store_identity, CAST(projection AS BLOB) FROM metadata, head LIMIT 1", ())
    if not (rows and rows[0][1]):
        raise InputError(_("the store is empty or unreadable"))
    return rows[0]


def _content_of(path: Path) -> bytes:
    if content := read_bounded(path):
        return content
    raise InputError(_("the store is empty or unreadable") if version_of(path) else _("the store is missing"))


def _decoded(content: bytes, shape: type[ShapeT]) -> ShapeT:
    """One odd todo spoils the whole, since it might be a gate."""
    if (found := decode_as(without_lone_surrogates(content), shape)) is None:
        raise InputError(_("the store is damaged, or of an unknown version"))
    return found


def _todos_in_markdown(markdown: str) -> Iterator[GoalTodo]:
    """Older goals have no other store. A todo is a list item, with its fields in a comment below it."""
    if re.search(r"<!--\s*loopx:.*\sprovider_revision=", markdown):
        raise InputError(_("only a copy was found, and the store may be under another root"))
    for section in re.split(r"(?m)^## ", markdown)[1:]:
        heading, *lines = section.split("\n")
        role = re.match(r"(user|agent) todo(?!.*archive)", heading.lower())
        items: list[dict[str, str]] = []
        for line in lines:
            if item := _ITEM.match(line):
                items.append({"status": _STATUS_BY_MARK[item[1]], "text": item[2].strip()})
            elif items and line.lstrip().startswith("<!-- loopx:todo "):
                items[-1] |= {key: unquote(value) for key, value in _FIELD.findall(line)}
        if role:
            yield from (msgspec.convert(fields | {"role": role[1]}, GoalTodo) for fields in items)
