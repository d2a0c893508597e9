"""Chooses the `Source` for a path, by the file's first bytes."""

from contextlib import suppress
from pathlib import Path

from diagtui_core.errors import InputError
from diagtui_core.sources import Source
from diagtui_core.sources.causes import packing_of
from diagtui_core.sources.file import FileSource, open_regular
from diagtui_core.sources.frames import FrameChain
from diagtui_core.sources.streamed import archive_source


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def path_source(path: Path, *, follow: bool) -> Source:
    head = b""
    # A file that cannot be opened becomes a `FileSource`, which says why and keeps trying.
    with suppress(OSError, InputError), open_regular(path) as file:
        head = file.read(8)
    packing = packing_of(head)
    if packing == "zstd" or (len(head) < 4 and path.suffix in (".zst", ".zstd")):
        return FrameChain(path, follow=follow)
    if packing:
        return archive_source(path, packing)
    return FileSource(path, follow=follow)
