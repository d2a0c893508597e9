"""The private names of our libraries still do what `ui/internals.py` expects."""

import pytest

from diagtui.ui.internals import ErrorKeepingApp


@pytest.mark.anyio
async def test_a_workers_error_is_kept_unwrapped():
    app, error = ErrorKeepingApp(), KeyError("record")

    async def fail():
        raise error

    with pytest.raises(Exception, match="record"):
        async with app.run_test():
            await app.run_worker(fail()).wait()
    assert app.failure is error
