"""Everything that a plain command prints goes through here, so that text from a file stays text."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, TextIO

from diagtui_core.errors import InputError
from diagtui_core.tables import Table
from diagtui_core.wording.language import _
from diagtui_core.wording.paths import without_folders
from diagtui_core.wording.text import labelled, strerror, visible

# An underscore inside a word means nothing to Markdown, and codes are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|#~&$]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])")
# A word that a reader of Markdown would make a link of. Only a code span stops every such reader.
_AUTOLINK = re.compile(r"://|www\.|@", re.IGNORECASE)
_WORD = re.compile(r"[^\s`|\\\x80-\U0010ffff]+|[`|\\]")
# All but Latin letters and diagtui's own marks: the ellipsis, and the blocks of a sparkline.
_MAYBE_NOT_NARROW = "[^ -˿…▁-█]"


class Section(NamedTuple):
    """A titled table. Without `columns`, its rows are labels and values, or single items."""

    title: str
    rows: Sequence[Sequence[str]]
    columns: Sequence[str] = ()
    # This column and those after it are set to the right.
    numbers_from: int | None = None
    # Its rows are the lines of a text, in which Markdown must find no link or mention.
    verbatim: bool = False


def facts_section(title: str, facts: Mapping[str, object]) -> Section:
    """Labels and their values, without those that have none."""
    return Section(title, [(label, str(value)) for label, value in facts.items() if value])


@contextmanager
def _writing(stream: TextIO) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # What is still buffered goes nowhere, or Python would fail on it again as it shuts down.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, stream.fileno())
        os.close(nowhere)
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(_("cannot write the output: {cause}").format(cause=strerror(error))) from None


def say_verbatim(text: str, stream: TextIO | None = None) -> None:
    """Only for text that holds nothing raw from a file."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    with _writing(stream):
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def flush() -> None:
    with _writing(sys.stdout):
        sys.stdout.flush()


def say(line: str, stream: TextIO | None = None) -> None:
    say_verbatim(visible(line), stream)


def say_styled(line: str, style: str | None) -> None:
    say(_escaped(line) if style == "markdown" else line)


def note(message: str) -> None:
    """A note that cannot be written changes neither the answer nor the exit code."""
    with suppress(InputError, BrokenPipeError):
        say(f"diagtui: {message}", sys.stderr)


def say_json(value: object) -> None:
    say_verbatim(json.dumps(value, separators=(",", ":")))


def sections_of(table: Table, columns: Sequence[str] = ()) -> list[Section]:
    """A section for each of a table's headings."""
    rows: list[list[str]] = []
    sections = []
    for row in map(table.row, range(table.count)):
        if row.heading:
            sections.append(Section(row.cells[0].text, rows := [], columns))
        else:
            rows.append([cell.text for cell in row.cells])
    return sections


def say_sections(sections: Iterable[Section], style: str | None) -> None:
    render = markdown_lines if style == "markdown" else _text_lines
    for index, section in enumerate(section for section in sections if section.rows):
        for line in ([""] if index else []) + render(section):
            say(line)


def _text_lines(section: Section) -> list[str]:
    rows = [[visible(cell) for cell in row] for row in (section.columns, *section.rows) if row]
    widths = [max(width_of(row[column]) for row in rows) for column in range(len(rows[0]))]
    right = [section.numbers_from is not None and n >= section.numbers_from for n in range(len(widths))]
    lines = ["  ".join(map(_padded, row, widths, right)).rstrip() for row in rows]
    return [section.title, *(f"  {line}" for line in lines)] if section.title else lines


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - width_of(text))
    return padding + text if right else text + padding


def width_of(text: str) -> int:
    """In a terminal's cells. The library is slow to load, so text that is plainly narrow does without."""
    if text.isascii() or not re.search(_MAYBE_NOT_NARROW, text):
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)


def markdown_lines(section: Section) -> list[str]:
    lines = [f"### {_escaped(section.title)}", ""] if section.title else []
    if section.verbatim:
        return lines + [f"    {without_folders(visible(line))}" for (line,) in section.rows]
    if not section.columns:
        items = (list(map(_escaped, row)) for row in section.rows)
        return lines + [
            "- " + (labelled(f"**{item[0]}**", item[1]) if item[1:] else item[0]) for item in items
        ]
    rows = [section.columns, ["---"] * len(section.columns), *section.rows]
    return lines + [f"| {' | '.join(map(_escaped, row))} |" for row in rows]


def _escaped(text: str) -> str:
    """Markdown gets pasted in public, so it holds no folder and no link."""
    return _WORD.sub(_inert, without_folders(visible(text)))


def _inert(word: re.Match[str]) -> str:
    return f"`{word[0]}`" if _AUTOLINK.search(word[0]) else _MARKDOWN.sub(r"\\\g<0>", word[0])
