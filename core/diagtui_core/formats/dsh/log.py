"""Follows one session's log, and those of its subagents."""

from pathlib import Path

from diagtui_core.errors import InputError, StartOver
from diagtui_core.evidence import LogOpener
from diagtui_core.formats.dsh import metadata
from diagtui_core.formats.dsh.activity import Activity, LogHistory
from diagtui_core.timeline.fold import Fold

_DEEPEST_SUBAGENT = 3


class SessionLog:
    def __init__(self, open_log: LogOpener, session: str, identical_steps: int, depth: int = 0) -> None:
        self.session = session
        # Why the log cannot be shown, when it cannot.
        self.off: str | None = None
        self.revision = 0
        self._open_log = open_log
        self._feed = open_log(session)
        self._identical_steps = identical_steps
        self._depth = depth
        self._forget()

    def poll(self) -> bool:
        """Reads a bounded piece, and says whether there may be more."""
        was_off, self.off = self.off, None
        more = False
        try:
            more = self._read()
        except StartOver:
            self._forget()
            more = True
        except InputError as error:
            self.off = str(error)
        changed = more or was_off != self.off
        for child in self.children.values():
            before = child.revision
            more |= child.poll()
            changed |= child.revision != before
        self.revision += changed
        return more

    def count_until(self, time: int | None) -> int:
        return len(self.history) if time is None else self.history.count_until(time)

    def activity(self, until: int | None) -> Activity | None:
        count = self.count_until(until)
        return self._fold.state_at(count) if count and not self.off else None

    def folders(self) -> list[Path]:
        return self._feed.folders() + [
            folder for child in self.children.values() for folder in child.folders()
        ]

    def _forget(self) -> None:
        history = self.history = LogHistory()
        history.add_owner(self.session)
        steps = self._identical_steps
        self._fold = Fold(
            history, Activity(), lambda state, start, stop: state.advance(history, start, stop, steps)
        )
        self._lines = 0
        self._damage: str | None = None
        self.children: dict[str, SessionLog] = {}

    def _read(self) -> bool:
        # Past a bad line we read on only to notice the log being replaced.
        text = self._feed.read()
        if text and not self._damage:
            try:
                self._take(text)
            except InputError as error:
                self._damage = str(error)
        self.off = self._damage or (None if self.history else "the log has no event yet")
        return bool(text)

    def _take(self, text: bytes) -> None:
        history = self.history
        for line in filter(bytes.strip, text.split(b"\n")):
            self._lines += 1
            if self._lines == 1:
                metadata.read_header(line, self.session)
                continue
            entry = metadata.read_entry(line, self._lines)
            time = max(entry.time, history.times[-1]) if history else entry.time
            history.append(time, self._lines, 0, history.label_id(entry.label), 0, entry.turn, entry.step)
            history.seqs.append(entry.seq)
            history.keys.append(entry.key)
            history.values.append(entry.value)
            if entry.label.kind == "subagent/catalog":
                history.children[self._lines] = entry.child
        started = self._fold.state_at(len(history)).children if self._depth < _DEEPEST_SUBAGENT else {}
        self.children = {
            child: self.children.get(child)
            or SessionLog(self._open_log, child, self._identical_steps, self._depth + 1)
            for child in started
        }
