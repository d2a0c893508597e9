"""Seeded bursts of keys, clicks and resizes, each arriving at once, while the files change."""

import faulthandler
from random import Random

import pytest
from textual import events
from textual.geometry import Size

from diagtui.actions import DEFAULT_KEYS
from tests.process.terminal import PATIENCE
from tests.support import RECORDINGS
from tests.ui.driving import dashboard, here, key_event, press, recording, running, settle, text_of

pytestmark = pytest.mark.anyio

SOURCES = (
    "loopx/two-workers.ndjson",
    "observation/timeout.jsonl",
    "stream/tool-error.sse",
    "loopx/truth.jsonl",
)
SIZES = ((1, 1), (20, 6), (50, 24), (80, 24), (150, 12), (160, 40))
KEYS = [keys.split(",")[0] for keys in DEFAULT_KEYS.values()]
# Those that open and close screens come more often.
KEYS += ["enter", "escape"] * 6 + ["ctrl+p", "r", "backspace"] * 2


@pytest.fixture(autouse=True)
def a_spin_ends_the_run():
    """No timeout inside the event loop could."""
    faulthandler.dump_traceback_later(5 * PATIENCE, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


def resize(*size):
    return events.Resize(Size(*size), Size(*size))


def mouse(kind, x, y):
    return kind(None, x, y, 0, 0, 1, False, False, False)


def click(x, y):
    return [mouse(events.MouseDown, x, y), mouse(events.MouseUp, x, y)]


def any_input(rng, size):
    x, y = (
        rng.randrange(size.width),
        rng.choice([1, size.height - 1, size.height - 3, rng.randrange(size.height)]),
    )
    choices = [
        (12, lambda: [key_event(rng.choice(KEYS))]),
        (3, lambda: [event for _ in range(rng.randint(1, 3)) for event in click(x, y)]),
        (2, lambda: [mouse(rng.choice([events.MouseScrollUp, events.MouseScrollDown]), x, y)]),
        (1, lambda: [mouse(events.MouseDown, x, y), mouse(events.MouseMove, x // 2, y // 2)]),
        (2, lambda: [resize(*rng.choice(SIZES))]),
        (1, lambda: [rng.choice([events.AppBlur(), events.AppFocus(), events.Paste("goal:\n[/]")])]),
        (1, lambda: [*map(key_event, ["ctrl+p", *rng.choice(["goal", "tab", "theme"]), "down", "enter"])]),
    ]
    weights, makers = zip(*choices, strict=True)
    return rng.choices(makers, weights)[0]()


def send(app, inputs):
    for event in inputs:
        app.post_message(event)


@pytest.mark.parametrize("seed", range(4))
async def test_any_inputs_together_while_the_files_change(seed):
    rng = Random(seed)
    contents = {(path := here(RECORDINGS / source)): path.read_bytes()[:40_000] for source in SOURCES}
    app = dashboard(".", "--no-config")
    # A click or the palette may come upon Quit.
    app.action_quit = lambda: None
    async with running(app, rng.choice(SIZES)) as pilot:
        for _ in range(12):
            path, data = rng.choice(list(contents.items()))
            path.write_bytes(data[: rng.randrange(len(data))])
            app.wall.advance(rng.randrange(100))
            send(app, [event for _ in range(rng.randint(1, 14)) for event in any_input(rng, app.size)])
            await settle(pilot)
        send(app, [resize(90, 30), *(key_event("escape") for _ in range(6))])
        while app.screen.size != (90, 30):
            await settle(pilot)
        assert " watched " in await press(pilot)
        send(app, [key_event("ctrl+c"), *(event for _ in range(10) for event in any_input(rng, app.size))])
    assert app.return_code == 0


async def test_a_click_where_a_prompt_has_just_been():
    async with running(recording("healthy"), (100, 30)) as pilot:
        await press(pilot, "slash", *"turn")
        send(pilot.app, [key_event("enter"), *click(3, 28), key_event("escape"), key_event("3")])
        assert "Outcome" in await press(pilot)


async def test_leaving_the_strip_in_the_middle_of_a_drag_frees_the_mouse():
    async with running(recording("healthy", "--replay"), (100, 30)) as pilot:
        await pilot.mouse_down("Overview Timeline", (5, 1))
        await press(pilot, "r", "2")
        send(pilot.app, click(26, 1))
        assert "Outcome" in await press(pilot)


async def test_a_redraw_that_comes_after_its_screen_has_closed():
    here(RECORDINGS / SOURCES[0])
    async with running(dashboard(".")) as pilot:
        await press(pilot, "enter")
        late = pilot.app.screen.redraw
        await press(pilot, "escape")
        pilot.app.call_later(late)
        assert "by attention" in await press(pilot)


async def test_an_outdated_size_is_not_laid_out():
    async with running(recording("healthy"), (100, 30)) as pilot:
        send(pilot.app.screen, [resize(60, 20), key_event("x"), resize(100, 30)])
        await settle(pilot)
        assert pilot.app.screen.size == (100, 30) and text_of(pilot.app).endswith("q Quit ")
