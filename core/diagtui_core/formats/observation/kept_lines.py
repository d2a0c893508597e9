"""The lines behind the Decisions and State pages, whose values are too various for a label."""

import zlib

from diagtui_core import limits

_PAGE = 256


class KeptLines:
    """One line for each event, compressed a page at a time: a few bytes a record."""

    def __init__(self) -> None:
        self._pages: list[bytes] = []
        self._filling: list[bytes] = []

    def append(self, line: bytes) -> None:
        self._filling.append(line.rstrip() if len(line) <= limits.KEPT_LINE_BYTES else b"")
        if len(self._filling) == _PAGE:
            self._pages.append(zlib.compress(b"\n".join(self._filling), 1))
            self._filling = []

    def at(self, position: int) -> bytes:
        number, index = divmod(position, _PAGE)
        if number == len(self._pages):
            return self._filling[index]
        return zlib.decompress(self._pages[number]).split(b"\n")[index]
