"""The lines behind the Decisions and State pages, whose values are too various for a label."""

import zlib

from diagtui_core.formats.observation.bounds import KEPT_LINE_BYTES

_PAGE = 256


class KeptLines:
    """One line for each event, compressed a page at a time: a few bytes a record."""

    def __init__(self) -> None:
        self._pages: list[bytes] = []
        self._filling: list[bytes] = []
        self._opened: tuple[bytes, list[bytes]] = (b"", [])

    def append(self, line: bytes) -> None:
        self._filling.append(line.rstrip() if len(line) <= KEPT_LINE_BYTES else b"")
        if len(self._filling) == _PAGE:
            self._pages.append(zlib.compress(b"\n".join(self._filling), 1))
            self._filling = []

    def at(self, position: int) -> bytes:
        number, index = divmod(position, _PAGE)
        if number == len(self._pages):
            return self._filling[index]
        page = self._pages[number]
        if self._opened[0] is not page:
            self._opened = (page, zlib.decompress(page).split(b"\n"))
        return self._opened[1][index]
