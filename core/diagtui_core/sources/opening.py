"""Chooses the `Source` for a path, by the file's first bytes."""

from pathlib import Path

from diagtui_core.errors import InputError
from diagtui_core.sources import Source
from diagtui_core.sources.causes import packing_of
from diagtui_core.sources.file import FileSource, bytes_of, trouble_with
from diagtui_core.sources.frames import FrameChain
from diagtui_core.sources.stored import StoredLog
from diagtui_core.sources.streamed import ArchiveSource


class UnreadablePlace(Source):
    """Stands for whatever a folder, database or registry that cannot be read holds, so that it is missed."""

    def __init__(self, path: str, title: str, error: OSError | InputError) -> None:
        super().__init__(path)
        self.title, self.trouble = title, trouble_with(Path(path), error)

    def read(self) -> bytes:
        return b""

    def read_line_at(self, offset: int) -> bytes:
        return b""


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def path_source(path: Path, *, follow: bool) -> Source:
    if isinstance(path, StoredLog):
        return path.source()
    # A file that cannot be opened becomes a `FileSource`, which says why and keeps trying.
    head = bytes_of(path, 8)
    packing = packing_of(head)
    if packing == "zstd" or (len(head) < 4 and path.suffix in (".zst", ".zstd")):
        return FrameChain(path, follow=follow)
    if packing or (len(head) < 6 and path.suffix in (".gz", ".xz")):
        return ArchiveSource(path, follow=follow)
    return FileSource(path, follow=follow)
