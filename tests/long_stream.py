"""Generates a healthy, complete run stream of any length."""

from pathlib import Path

from diagtui.demo.run_stream import StreamWriter


def write(path: Path, records: int) -> None:
    """Writes whole steps until there are that many frames, so a few dozen more may follow."""
    writer = StreamWriter()
    written = 0
    with path.open("wb") as file:
        writer.start()
        while written < records:
            writer.start_step()
            writer.say("The last page had no match, so read the next.", "reasoning")
            writer.say("I will read on from where the last page ended.")
            writer.answer(writer.call("read_page", offset=written), 0.2, matches=0)
            writer.finish_step()
            file.writelines(frame for _, frame in writer.frames)
            written += len(writer.frames)
            writer.frames.clear()
        writer.start_step()
        writer.say("No page has a match.")
        writer.finish_step()
        writer.finish("stop")
        file.writelines(frame for _, frame in writer.frames)
