"""Sources that can be read only once and may block: a thread reads, and hands over what it gets."""

import gzip
import lzma
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any, BinaryIO, NamedTuple

from diagtui_core.errors import InputError, StartOver
from diagtui_core.snapshot import Trouble
from diagtui_core.sources import CHUNK_BYTES, Source
from diagtui_core.sources.causes import packing_of
from diagtui_core.sources.file import damaged, open_regular, trouble_with, version_of
from diagtui_core.sources.folders import written_at
from diagtui_core.sources.held import HeldBytes
from diagtui_core.wording.language import _
from diagtui_core.wording.text import strerror


class Condition(NamedTuple):
    """From here on the source is in this trouble, or in none."""

    trouble: Trouble | None


# A `StartOver` item discards the bytes so far. The event is set when the source is closed.
Item = bytes | Condition | StartOver
Producer = Callable[[threading.Event], Iterator[Item]]

# A pipe says nothing of how much is waiting, so a pause this long counts as having caught up.
_BACKLOG_SECONDS = 0.02
_UNPACKERS: dict[str, Callable[[BinaryIO], Any]] = {"gzip": gzip.open, "xz": lzma.open}


class StreamedSource(Source):
    # Without them, `rewind` and `read_line_at` give nothing.
    keeps_bytes = True

    def __init__(self, name: str, producer: Producer, *, live: bool, remark_at_end: str = "") -> None:
        super().__init__(name)
        self._remark_at_end = remark_at_end
        self._producer = producer
        self._live = live
        self._closed = threading.Event()
        self._begin()

    def _begin(self) -> None:
        self._held = HeldBytes()
        # None marks the end; any other exception is the producer's own failure.
        self._queue: Queue[Item | Exception | None] = Queue(maxsize=8)
        self._waiting: list[Item | Exception | None] = []
        self._thread = threading.Thread(target=self._produce, daemon=True)
        self._ended = False
        self._caught_up = False

    @property
    def connected(self) -> bool:
        return self._live and not self._ended

    @property
    def has_backlog(self) -> bool:
        if self._ended or self._caught_up:
            return False
        self._caught_up = not self._fetch(_BACKLOG_SECONDS) and self._live
        return not self._caught_up

    def read(self) -> bytes:
        data = self._held.chunk_at(self.position) if self.position < self._held.size else self._receive()
        self.position += len(data)
        return data

    def is_still(self) -> bool:
        return self._ended

    def read_line_at(self, offset: int) -> bytes:
        return self._held.line_at(offset)

    def wait(self) -> bool:
        return not self._ended and self._fetch(None)

    def close(self) -> None:
        self._closed.set()

    def _receive(self) -> bytes:
        while not self._ended and self._fetch(0):
            item = self._waiting.pop()
            if item is None:
                self._ended, self.remark = True, self._remark_at_end
            elif isinstance(item, Condition):
                self.trouble = item.trouble
            elif isinstance(item, Exception):
                self._held = HeldBytes()
                raise item
            elif item:
                if self.keeps_bytes:
                    self._held.append(item)
                return item
        return b""

    def _fetch(self, timeout: float | None) -> bool:
        if self._thread.ident is None:
            self._thread.start()
        try:
            self._waiting = self._waiting or [self._queue.get(timeout=timeout)]
        except Empty:
            return False
        return True

    def _produce(self) -> None:
        try:
            for item in self._producer(self._closed):
                if not self._hand_over(item):
                    return
        except Exception as error:
            self._hand_over(error)
        self._hand_over(None)

    def _hand_over(self, item: Item | Exception | None) -> bool:
        while not self._closed.is_set():
            try:
                self._queue.put(item, timeout=0.5)
            except Full:
                continue
            self.wake()
            return True
        return False


class PipeSource(StreamedSource):
    @property
    def is_closed_pipe(self) -> bool:
        return self._ended and self.trouble is None


def pipe_source(descriptor: int, *, follow: bool) -> StreamedSource:
    def produce(_closed: threading.Event) -> Iterator[Item]:
        try:
            while data := os.read(descriptor, CHUNK_BYTES):
                yield data
        except OSError as error:
            yield Condition(
                Trouble(
                    "source_unreadable",
                    _("cannot read standard input: {cause}").format(cause=strerror(error)),
                )
            )

    # To someone watching, a dropped ssh connection would look like an idle agent.
    ended = _("The pipe has closed, so nothing newer can show here.") if follow else ""
    return PipeSource(_("standard input"), produce, live=True, remark_at_end=ended)


class ArchiveSource(StreamedSource):
    """A gzip or xz file. Whatever comes before any damage is still shown."""

    path: Path

    def __init__(self, path: Path, *, follow: bool) -> None:
        super().__init__(str(path), self._unpack, live=False)
        self.path, self._follow = path, follow
        self._version, self.modified = version_of(path), written_at(path) or None

    def read(self) -> bytes:
        if self._ended and not self.is_still():
            self._version, self.modified = version_of(self.path), written_at(self.path) or None
            self.trouble = None
            self._begin()
            raise StartOver(
                _("The file was replaced, and was read again") if self._version else _("The file was deleted")
            )
        return super().read()

    def is_still(self) -> bool:
        return self._ended and not (self._follow and version_of(self.path) != self._version)

    def folders(self) -> list[Path]:
        return [self.path.absolute().parent]

    def _unpack(self, _closed: threading.Event) -> Iterator[Item]:
        packing = ""
        try:
            with open_regular(self.path) as raw:
                packing = packing_of(raw.read(8)) or ""
                raw.seek(0)
                with _UNPACKERS.get(packing, nullcontext)(raw) as file:
                    while data := file.read1(CHUNK_BYTES):
                        yield data
        except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError):
            yield Condition(damaged(self.path, packing))
        except (OSError, InputError) as error:
            yield Condition(trouble_with(self.path, error))
