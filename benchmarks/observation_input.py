"""Generates a healthy, complete observation run of any length."""

from pathlib import Path

from diagtui.demo.observation_run import RunWriter
from diagtui_core.instants import SECOND

_START = 1_790_000_000 * SECOND


def write(path: Path, records: int) -> None:
    """Writes whole prompts until there are that many records, so a few dozen more may follow."""
    writer = RunWriter(_START)
    with path.open("wb") as file:
        writer.start()
        while writer.seq < records:
            writer.wait(5)
            writer.prompt(model_seconds=3)
            file.writelines(line for _, line in writer.lines)
            writer.lines.clear()
        writer.quit()
        file.writelines(line for _, line in writer.lines)
