"""Finds a session's subagents: in `<id>/subagents/`, or beside the log, where older versions put them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from diagtui_core import limits
from diagtui_core.agent.parsing import decoder
from diagtui_core.errors import DAMAGE, InputError
from diagtui_core.formats.claude.listing import Rounds, whole
from diagtui_core.formats.claude.records import AgentMeta, LogOpening
from diagtui_core.formats.format import Subagent
from diagtui_core.instants import SECOND
from diagtui_core.sources.file import FileVersion, version_of
from diagtui_core.sources.file_lines import first_lines
from diagtui_core.sources.folders import names_in, written_at

SIBLING = re.compile(r"agent-([0-9a-f]{7,})\.jsonl")
_OWN = re.compile(r"agent-(.+)\.jsonl")
# Warm-ups are written when the program starts, which can be long before the first prompt.
_BEFORE_FIRST_PROMPT = 24 * 3600 * SECOND
_OPENING_LINES = 200
_decode_opening, _decode_meta = decoder(LogOpening), decoder(AgentMeta)


def subagents(log: Path, session: str) -> list[Subagent]:
    found = sorted(_in_folder(log.parent / log.stem / "subagents"))
    return [subagent for _, subagent in found] + _project(log.parent).siblings_of(log, session)


def _in_folder(folder: Path, *, of_workflow: bool = False) -> Iterator[tuple[int, Subagent]]:
    """Each with its depth. Each run of a workflow has a folder of its own."""
    for name in names_in(folder):
        if own := _OWN.fullmatch(name):
            path = folder / f"agent-{own[1]}.meta.json"
            meta = _meta(path, version_of(path))
            yield meta.spawn_depth, Subagent(own[1], folder / name, meta.finished, meta.parent_agent_id)
        elif name == "workflows" and not of_workflow:
            for run in names_in(folder / name):
                yield from _in_folder(folder / name / run, of_workflow=True)


@lru_cache(maxsize=limits.FILES)
def _meta(path: Path, _version: FileVersion) -> AgentMeta:
    return whole(path, _decode_meta) or AgentMeta()


def _openings(log: Path, most: int) -> Iterator[LogOpening]:
    with suppress(InputError):
        for line in first_lines(log, most):
            with suppress(*DAMAGE):
                yield _decode_opening(line)


class _Project:
    """Only a sibling's first line says whose it is. It is read once, and not at all if it is too old."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._rounds = folder, Rounds(folder)
        self._listed: set[str] = set()
        # By name: the agent's id, and when its file was last written.
        self._unread: dict[str, tuple[str, int]] = {}
        self._latest_unread = 0
        self._owned: dict[str, list[Subagent]] = defaultdict(list)
        self._began: dict[str, int] = {}

    def siblings_of(self, log: Path, session: str) -> list[Subagent]:
        if self._rounds.due(session):
            names = set(names_in(self._folder))
            for name in sorted(names - self._listed):
                if found := SIBLING.fullmatch(name):
                    self._unread[name] = (found[1], written_at(self._folder / name))
                    self._latest_unread = max(self._latest_unread, self._unread[name][1])
            self._listed = names
        if self._unread and (oldest := self._oldest_wanted(log, session)) <= self._latest_unread:
            self._read_since(oldest)
        return self._owned.get(session, [])

    def _oldest_wanted(self, log: Path, session: str) -> int:
        if session not in self._began:
            times = (line.timestamp for line in _openings(log, _OPENING_LINES))
            first = next(filter(None, times), None)
            self._began[session] = int(first.timestamp()) * SECOND if first else written_at(log)
        return self._began[session] - _BEFORE_FIRST_PROMPT

    def _read_since(self, oldest: int) -> None:
        for name, (id, written) in list(self._unread.items()):
            if written >= oldest:
                path = self._folder / name
                owners = (line.session_id for line in _openings(path, 3))
                if owner := next(filter(None, owners), None):
                    self._owned[owner].append(Subagent(id, path))
                # Otherwise its first line is on its way.
                if owner or name not in self._listed:
                    del self._unread[name]
        self._latest_unread = max((written for _, written in self._unread.values()), default=0)


_project = lru_cache(maxsize=limits.FILES)(_Project)
