"""Joins a source to the reducer of its format, and keeps the two in step."""

from collections import deque
from datetime import UTC, tzinfo
from typing import NamedTuple

from msgspec.structs import replace

from diagtui_core import formats
from diagtui_core.errors import InputError, LimitExceeded, StartOver
from diagtui_core.evidence import Evictable, Evidence, Options, WrongGoal
from diagtui_core.formats.recognition import Recogniser
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import Trouble, View
from diagtui_core.sources import Source
from diagtui_core.sources.causes import is_tar
from diagtui_core.wording.language import _
from diagtui_core.wording.text import labelled

# How long a writer has to finish a line, or a batch, before it counts against the record.
GRACE = 2 * SECOND


class Notice(NamedTuple):
    time: int
    message: str


class Reading:
    def __init__(self, source: Source, options: Options, input_format: str | None = None) -> None:
        self.source = source
        self.format = input_format or formats.DEFAULT_FORMAT
        self.keep_history = True
        self.notice: Notice | None = None
        # Grows whenever there may be something new to show.
        self.revision = 0
        # On a screen or in `watch`, arrivals have times and steps must be short.
        self.watched = True
        self.given_format = input_format
        # A late event belonged among evicted ones, so evicting now waits for the end of the file.
        self._evicted_too_soon = False
        self._options = options
        self.evidence: Evidence = self._open()
        self._reset()

    @property
    def trouble(self) -> Trouble | None:
        trouble = self.failure or self.source.trouble
        return trouble or (None if formats.named(self.format).chained else self.source.unfinished)

    @property
    def is_missing(self) -> bool:
        return self.trouble is not None and self.trouble.code == "source_missing"

    @property
    def progress(self) -> float | None:
        return self.source.progress

    @property
    def is_of_no_known_format(self) -> bool:
        """It holds something, and is read as the default format only for want of a better."""
        return (
            self._recogniser is not None and self._recogniser.saw_unknown_lines and not self.evidence.history
        )

    def step(self, now: int) -> bool:
        """Does some milliseconds of work, and says whether more is waiting. Never blocks for long."""
        if self.failure:
            return False
        before = self._condition()
        try:
            self.busy = self._work(now)
        except StartOver as change:
            self._evicted_too_soon |= self._has_evicted and not change.notice
            if isinstance(change, WrongGoal):
                self._options = replace(self._options, goal_id=change.goal)
            self.restart(Notice(now, change.notice) if change.notice else None)
        except InputError as error:
            self._fail(error)
        except MemoryError:
            self._fail(LimitExceeded(_("reading it takes more memory than this process may have")))
        if before != self._condition():
            self.revision += 1
        return self.busy

    def read_all(self) -> None:
        """Reads to the end, for a command that answers once."""
        self.watched = False
        while self.step(0) or (not self.failure and self.source.wait()):
            pass

    def restart(self, notice: Notice | None = None) -> None:
        self.source.rewind()
        self.notice = notice or self.notice
        self.evidence = self._open()
        self._reset()

    def restore_history(self) -> None:
        self.keep_history = True
        if self._has_evicted:
            self.restart()

    def view(
        self,
        as_of: Instant,
        now: int,
        *,
        cursor: int | None = None,
        zone: tzinfo | None = UTC,
        live: bool = False,
    ) -> View:
        """The `View` for a snapshot taken at the wall-clock time `now`."""
        self._expire_arrivals(now)
        written = self.source.modified
        recently_written = written is not None and now - written < self._options.thresholds.stall_micros
        return View(
            as_of,
            cursor,
            zone,
            fresh_from=self._arrivals[0][1] if self._arrivals else None,
            growing=self.source.connected or recently_written,
            trouble=self.trouble,
            wall=now,
            live=live,
        )

    def view_changes_at(self, now: int) -> int | None:
        """When `view` will next differ, although nothing is written."""
        written = self.source.modified
        times = (
            self._arrivals[0][0] + GRACE if self._arrivals else 0,
            0 if written is None else written + self._options.thresholds.stall_micros,
        )
        return min((time for time in times if time > now), default=None)

    @property
    def _has_evicted(self) -> bool:
        return self.evidence.history.total > len(self.evidence.history)

    def _condition(self) -> object:
        source = self.source
        return source.trouble, source.remark, source.unfinished, source.connected, source.modified

    def _open(self) -> Evidence:
        return formats.named(self.format).open(replace(self._options, path=self.source.path))

    def _reset(self) -> None:
        # No verdict stands before the end has been reached once.
        self.loaded = False
        self.busy = True
        self.failure: Trouble | None = None
        self.revision += 1
        # A file that changed may now be of another format.
        self._recogniser = None if self.given_format else Recogniser()
        self._pieces: deque[bytes] = deque()
        self._at_end = False
        self._arrivals: deque[tuple[int, int]] = deque()

    def _fail(self, error: InputError) -> None:
        self.source.close()
        # Starting again frees what was read; the default format is sure to open.
        self.format = formats.DEFAULT_FORMAT
        self.restart()
        code = "limit_exceeded" if isinstance(error, LimitExceeded) else "source_unreadable"
        self.failure = Trouble(code, labelled(self.source.name, error))
        self.busy = False

    def _work(self, now: int) -> bool:
        fed = bool(self._pieces or self._read(now))
        if fed:
            self.evidence.feed(self._pieces.popleft(), now if self.loaded and self.watched else None)
            self._at_end = False
            self.revision += 1
        more = fed if self.source.size is None else self.source.position < self.source.size
        more = more or bool(self._pieces) or self.source.has_backlog
        if not more and not self._at_end:
            if self._recogniser:
                self._adopt(self._recogniser.reach_end(), fed_already=True)
            self.evidence.reach_end()
            self._at_end = True
        if not more and self.source.is_closed_pipe:
            self.evidence.pipe_closed()
        while not self._options.contract_only and self.evidence.catch_up():
            self.revision += 1
            if self.watched:
                return True
        may_evict = not self.keep_history and not (more and self._evicted_too_soon)
        if may_evict and isinstance(self.evidence, Evictable):
            self.evidence.evict(if_cheap=more)
        if not more:
            self.revision += not self.loaded
            self.loaded = True
        return more

    def _read(self, now: int) -> bool:
        start = self.source.position
        if data := self.source.read():
            if not start and is_tar(data):
                # Its members would be read as one damaged record.
                raise InputError(_("a tar archive, which must be unpacked first"))
            if self._recogniser:
                self._adopt(self._recogniser.feed(data), fed_already=start > 0)
            written = now if self.loaded else min(now, self.source.modified or now)
            self._expire_arrivals(now)
            if not self._arrivals or self._arrivals[-1][0] != written:
                self._arrivals.append((written, start))
            lines = data.count(b"\n") if self.watched else 0
            steps = 1 + lines // self.evidence.lines_per_step
            size = -(-len(data) // steps)
            self._pieces.extend(data[offset : offset + size] for offset in range(0, len(data), size))
        return bool(data)

    def _adopt(self, found: str | None, *, fed_already: bool) -> None:
        if found:
            self._recogniser = None
        if found and found != self.format:
            self.format = found
            if fed_already:
                raise StartOver
            self.evidence = self._open()

    def _expire_arrivals(self, now: int) -> None:
        while self._arrivals and now - self._arrivals[0][0] >= GRACE:
            self._arrivals.popleft()
