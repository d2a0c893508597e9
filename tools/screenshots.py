"""screenshots/, from the real app playing its demo or a recording against a held clock."""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from tests.ui.driving import dashboard, press, running, settle

FOLDER = Path(__file__).parent.parent / "screenshots"
_STEP_SECONDS = 2
_OPEN_FAILING = ("j", "j", "enter")
# Unlike a browser it drops leading spaces, and does not stretch its fallback font to the width of a cell.
_FOR_LIBRSVG = 'xml:space="preserve" letter-spacing="0.16"'


class Shot(NamedTuple):
    # How far into the demo.
    seconds: int
    keys: tuple[str, ...] = ()
    size: tuple[int, int] = (110, 30)
    flags: tuple[str, ...] = ()
    source: str = "--demo"
    now: str | None = None


SHOTS = {
    "desk": Shot(10, ("j",), (110, 20)),
    "report": Shot(30, ("R",), (110, 34), ("--since", "7d")),
    "small": Shot(10, size=(80, 20), flags=("--theme", "light", "--no-reveal")),
    "overview": Shot(30, _OPEN_FAILING, (110, 26)),
    "ledger": Shot(30, ("j", "enter"), (150, 34)),
    "events": Shot(30, (*_OPEN_FAILING, "2", "k", "enter", "j", "j"), (150, 20)),
    "turns": Shot(30, ("j", "enter", "3"), (110, 26)),
    "usage": Shot(30, (*_OPEN_FAILING, "6")),
    "replay": Shot(30, (*_OPEN_FAILING, "w"), (110, 26)),
    "compare": Shot(30, ("j", "j", "m", "j", "j", "c")),
    "observation": Shot(
        0, ("3", "E"), source="fixtures/recordings/observation/timeout.jsonl", now="2026-12-25T16:05:00Z"
    ),
    "stream": Shot(0, source="fixtures/recordings/stream/approval-request.sse"),
}


async def take(shot: Shot) -> str:
    app = dashboard(shot.source, "--no-config", *shot.flags, now=shot.now)
    async with running(app, shot.size) as pilot:
        for _ in range(shot.seconds // _STEP_SECONDS):
            app.wall.advance(_STEP_SECONDS)
            await settle(pilot)
        app.toasts.waiting.clear()
        # Seen from another time, the one on show has run out.
        app.toasts.current(0)
        await press(pilot, *shot.keys)
        return app.export_screenshot(simplify=True).replace("<svg ", f"<svg {_FOR_LIBRSVG} ", 1)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    FOLDER.mkdir(exist_ok=True)
    for name, shot in SHOTS.items():
        (FOLDER / f"{name}.svg").write_text(asyncio.run(take(shot)), "utf-8")
