"""Tables that a format supplies as data, for the screens to draw."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.activity import CallPlace
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.wording.language import N_, _

_NOTHING = N_("Nothing recorded.")
# A detail names no more calls than this.
CALLS_LISTED = 100


class Column(NamedTuple):
    title: str
    # The least width; `grow` shares out what is left.
    width: int
    grow: int = 0
    right: bool = False
    # On a narrow terminal, columns with the highest number go first; 0 stays.
    optional: int = 0
    # Its cells come from `bar`, and are drawn by `scaled`.
    bars: bool = False


class ListedCall(NamedTuple):
    """A call whose text a screen may read back and show, if it is asked to."""

    place: CallPlace
    tool: str
    failed: bool = False


class Span(NamedTuple):
    """One bar of a waterfall, in microseconds from any common origin."""

    label: str
    start: int
    end: int
    tone: Tone = Tone.ACTIVE
    note: str = ""
    # Then `end` is only the last event, and how long it takes is not known.
    is_open: bool = False
    calls: Sequence[ListedCall] = ()


class Detail(Struct, frozen=True):
    title: str
    facts: Sequence[tuple[str, Cell]] = ()
    text: str = ""
    spans: Sequence[Span] = ()
    # Shows this entry of the code map in place.
    code: str | None = None
    # Where its texts lie: its latest calls, oldest first, and a turn's error or final answer.
    calls: Sequence[ListedCall] = ()
    error_line: int | None = None
    answer_line: int | None = None
    # Those texts, line by line. Only a screen fills these in.
    commands: Sequence[Cell] = ()
    output: Sequence[Cell] = ()


class Row(Struct, frozen=True):
    cells: Sequence[Cell]
    # Where the row's evidence stands in the file.
    line: int | None = None
    detail: Callable[[], Detail] | None = None
    heading: bool = False
    code: str | None = None


class Chart(NamedTuple):
    """Upright bars in order of time, with a label under the first and under the last."""

    title: str
    bars: Sequence[tuple[int, Tone]]
    first: str
    last: str


class Table(Struct, frozen=True):
    """Rows are made when asked for, so a table of a million costs what one of ten does."""

    columns: Sequence[Column]
    count: int
    row: Callable[[int], Row]
    note: str = ""
    empty: str = _NOTHING
    # Rows stand in order of time, so the screen opens at the newest and follows.
    chronological: bool = False
    # What stands over the rows: sentences, of which the first is the gist, and a chart.
    lead: Sequence[Cell] = ()
    chart: Chart | None = None

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Sequence[Row], note: str = "", empty: str = "") -> "Table":
        return cls(columns, len(rows), rows.__getitem__, note, empty or _NOTHING)


_FULL_BAR = 200
FACT_COLUMNS = (Column("", 24, grow=1), Column("", 18, grow=6))


def bar(part: int, whole: int, tone: Tone = Tone.ACTIVE) -> Cell:
    """A bar for `part` of `whole`. Any part above 0 is visible."""
    return Cell("█" * -(-part * _FULL_BAR // (whole or 1)), tone)


def scaled(cell: Cell, width: int) -> Cell:
    """A bar for a column of that width."""
    return cell._replace(text=cell.text[: max(round(len(cell.text) * width / _FULL_BAR), 1)])


def heading(title: str) -> Row:
    return Row((Cell(title, Tone.ACCENT),), heading=True)


def list_heading(title: str, listed: int, total: int) -> Row:
    """The heading of a list that may hold only the first of its items."""
    cut = _("{title}, the first {count:,} listed").format(title=title, count=listed)
    return heading(cut if listed < total else title)


def fact(
    label: str, value: object, tone: Tone = Tone.PLAIN, *, line: int | None = None, code: str | None = None
) -> Row:
    """A row of `FACT_COLUMNS`, whose detail gives the value uncut."""
    text = f"{value:,}" if type(value) is int else str(value)
    cells = (Cell(label, Tone.MUTED if code is None else tone), Cell(text, tone))
    return Row(cells, line, lambda: Detail(label, text=text, code=code), code=code)
