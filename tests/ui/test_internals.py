"""The private names of our libraries still do what `ui/internals.py` expects."""

from threading import Event

import pytest

from diagtui.folder_watcher import FolderWatcher
from diagtui.ui.internals import DiscreetApp
from tests.process.terminal import PATIENCE


def test_a_change_in_a_watched_folder_wakes(tmp_path):
    woken = Event()
    watcher = FolderWatcher(woken.set)
    watcher.watch([tmp_path])
    try:
        # The watch starts in another thread, so an early write can be missed.
        assert any((tmp_path / "ledger").write_text("x") and woken.wait(0.1) for _ in range(10 * PATIENCE))
    finally:
        watcher.stop()


@pytest.mark.anyio
async def test_a_workers_error_is_kept_unwrapped():
    app, error = DiscreetApp(), KeyError("record")

    async def fail():
        raise error

    with pytest.raises(Exception, match="record"):
        async with app.run_test():
            await app.run_worker(fail()).wait()
    assert app.failure is error
