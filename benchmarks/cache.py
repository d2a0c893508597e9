"""The .bench/ folder: installed peers, which are kept, and generated inputs, which are not."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import progress

CACHE = (Path(__file__).resolve().parent.parent / ".bench").resolve()


def cached(name: str, build: Callable[[Path], object], recipe: str) -> Path:
    """A folder that `build` has filled. `recipe` is any text that changes when its content would."""
    folder = CACHE / name
    stamp, digest = folder / "stamp", hashlib.sha256(recipe.encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        progress(f"  making {name}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        # Written last, so that an interrupted build is never taken for a finished one.
        stamp.write_text(digest)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    CACHE.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="scratch-", dir=CACHE) as folder:
        yield Path(folder)
