"""A write in a watched folder is heard of at once."""

from queue import Queue

import pytest

from diagtui.folder_watcher import FolderWatcher
from tests.process.terminal import PATIENCE


@pytest.fixture
def heard():
    return Queue()


@pytest.fixture
def watcher(heard):
    watcher = FolderWatcher(lambda *event: heard.put(event))
    yield watcher
    watcher.stop()


def test_writing_is_heard_of_and_reading_is_not(tmp_path, watcher, heard):
    (tmp_path / "read").write_text("x")
    assert watcher.watch([str(tmp_path), str(tmp_path / "absent")])
    assert not watcher.watch([str(tmp_path)])
    (tmp_path / "read").read_text()
    (tmp_path / "new").write_text("x")
    events = [heard.get(timeout=PATIENCE) for _ in range(2)]
    assert events == [(str(tmp_path / "new"), True), (str(tmp_path / "new"), False)]


def test_a_folder_that_is_made_anew_is_watched_anew(tmp_path, watcher, heard):
    folder = tmp_path / "ledgers"
    folder.mkdir()
    watcher.watch([str(folder)])
    folder.rmdir()
    folder.mkdir()
    assert heard.get(timeout=PATIENCE) == (str(folder), False)
    assert watcher.watch([str(folder)])
    (folder / "new").touch()
    assert heard.get(timeout=PATIENCE) == (str(folder / "new"), True)
