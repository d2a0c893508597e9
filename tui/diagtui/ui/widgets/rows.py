"""A virtual table: only the rows in sight are ever made."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from textual import events
from textual.message import Message

from diagtui.ui.lines import (
    StyledLine,
    TextSpan,
    fitted,
    gap,
    joined,
    muted,
    styled,
    with_background,
    wrapped,
)
from diagtui.ui.widgets.canvas import ActionAsked, Canvas
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Row, Table, scaled
from diagtui_core.wording.language import _

_SPACING = 2
_WIDEST_TITLE = 12
_WHEEL_ROWS = 3
NO_TABLE = Table.of((), (), empty=" ")


def column_widths(columns: Sequence[Column], width: int) -> dict[int, int]:
    """The width of each column that fits, by index. The most optional are dropped first."""
    kept = dict(enumerate(_with_room_for_titles(columns)))

    def spare() -> int:
        return width - sum(column.width for column in kept.values()) - _SPACING * (len(kept) - 1)

    for index in sorted((i for i in kept if kept[i].optional), key=lambda i: (-kept[i].optional, -i)):
        if spare() < 0:
            del kept[index]
    shares = sum(column.grow for column in kept.values()) or 1
    return {index: max(column.width + spare() * column.grow // shares, 2) for index, column in kept.items()}


def widened(columns: Sequence[Column], steps: Iterable[tuple[int, int, int]], width: int) -> list[Column]:
    """Each step is a column's index, the width that it wants, and the `optional` up to which others stay."""
    grown = _with_room_for_titles(columns)
    for index, wanted, kept in steps:
        spare = width + _SPACING - sum(c.width + _SPACING for c in grown if c.optional <= kept)
        column = grown[index]
        grown[index] = column._replace(width=column.width + max(min(wanted - column.width, spare), 0))
    return grown


def _with_room_for_titles(columns: Sequence[Column]) -> list[Column]:
    return [
        column._replace(width=max(column.width, min(cell_len(title.text), _WIDEST_TITLE)))
        for column, title in zip(columns, title_cells(columns), strict=True)
    ]


def row_line(cells: Sequence[Cell], columns: Sequence[Column], widths: dict[int, int]) -> StyledLine:
    parts = (
        fitted(
            [_bar(cells[i], width) if columns[i].bars else styled(*cells[i])], width, right=columns[i].right
        )
        for i, width in widths.items()
        if i < len(cells)
    )
    return joined(parts, gap(_SPACING))


def _bar(cell: Cell, width: int) -> TextSpan:
    """A bar that is lower than its line, so that those of neighbouring rows stay apart."""
    return TextSpan(scaled(cell, width).text.replace("█", "▆"), cell.tone)


def title_cells(columns: Sequence[Column]) -> list[Cell]:
    return [Cell(column.title and _(column.title), Tone.MUTED) for column in columns]


def table_lines(table: Table, rows: range, width: int) -> list[StyledLine]:
    """Some rows under their titles, with no cursor."""
    widths = column_widths(table.columns, width)
    titles = [title_cells(table.columns)] if any(column.title for column in table.columns) else []
    cells = (*titles, *(table.row(index).cells for index in rows))
    return [row_line(row, table.columns, widths) for row in cells]


def selected(line: StyledLine, width: int) -> StyledLine:
    return with_background("selection", [TextSpan("▌", Tone.ACCENT), *fitted(line, width - 1)])


class CursorList(Canvas):
    """A list with one row selected, which keys and the mouse move."""

    class Moved(Message):
        pass

    cursor = 0
    top = 0
    clicks_to_open = 2

    @property
    def count(self) -> int:
        raise NotImplementedError

    @property
    def page(self) -> int:
        return max(self.size.height - 1, 1)

    def index_at(self, y: int) -> int | None:
        raise NotImplementedError

    def move_to(self, index: int) -> None:
        self.cursor = max(min(index, self.count - 1), 0)
        self.update()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := self.index_at(offset.y)) is not None:
            self.move_to(index)
            self.post_message(self.Moved())
            if event.chain >= self.clicks_to_open:
                self.post_message(ActionAsked(self, "open"))

    def on_mouse_scroll_down(self) -> None:
        self.move_to(self.cursor + _WHEEL_ROWS)
        self.post_message(self.Moved())

    def on_mouse_scroll_up(self) -> None:
        self.move_to(self.cursor - _WHEEL_ROWS)
        self.post_message(self.Moved())


class TableRows(CursorList):
    table = NO_TABLE
    # Whether the cursor stays on the newest row of a chronological table.
    following = True
    _count_when_left = _room = 0

    @property
    def count(self) -> int:
        return self.table.count

    @property
    def current(self) -> Row | None:
        return self.table.row(self.cursor) if self.count else None

    @property
    def waiting(self) -> int:
        """Rows that came since the user stopped following."""
        return 0 if self.following else max(self.count - self._count_when_left, 0)

    def show_table(self, table: Table, cursor: int | None = None, *, recount: bool = False) -> None:
        self.table = table
        if recount:
            self._count_when_left = table.count
        at_end = self.following and table.chronological
        self._place(table.count - 1 if at_end else self.cursor if cursor is None else cursor, 1)

    def move_to(self, index: int) -> None:
        if self.following:
            self._count_when_left = self.count
        self.following = index >= self.count - 1
        self._place(index, -1 if index < self.cursor else 1)

    def index_at(self, y: int) -> int | None:
        index = self.top + y - self._titled
        return index if self.top <= index < self.count else None

    def paint(self, width: int, height: int) -> list[StyledLine]:
        table, columns = self.table, self.table.columns
        if not table.count:
            return [[gap(), *line] for line in wrapped([muted(_(table.empty))], max(width - 1, 4))]
        room = max(height - self._titled, 1)
        if room != self._room or not self.top - 1 <= self.cursor <= self.top + room + 1:
            self._room = room
            # After a jump or a change of size, the rows on both sides are the context.
            self.top = self.cursor - room // 2
        # A heading scrolls in together with the row under it.
        above = self.cursor - (self.cursor > 0 and room > 1 and table.row(self.cursor - 1).heading)
        self.top = max(min(self.top, above, table.count - room), self.cursor - room + 1, 0)
        widths = column_widths(columns, width - 2)
        lines = [[gap(), *row_line(title_cells(columns), columns, widths)]] if self._titled else []
        thumb = (room - 1) * self.top // (table.count - room) if table.count > room else None
        for y, index in enumerate(range(self.top, min(self.top + room, table.count))):
            row = table.row(index)
            line = [styled(*row.cells[0], bold=True)] if row.heading else row_line(row.cells, columns, widths)
            line = selected(line, width - 1) if index == self.cursor else fitted([gap(), *line], width - 1)
            lines.append([*line, TextSpan("▐" if y == thumb else " ", Tone.MUTED)])
        return lines

    @property
    def _titled(self) -> int:
        return any(column.title for column in self.table.columns)

    def _place(self, index: int, direction: int) -> None:
        index = max(min(index, self.count - 1), 0)
        if self.count > 1 and self.table.row(index).heading:
            index = min(index + (direction if index else 1), self.count - 1)
        self.cursor = index
        self.update()
