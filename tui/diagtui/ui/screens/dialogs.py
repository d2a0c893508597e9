"""What opens over a screen: a sheet of text, and a list to pick from."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.screen import ModalScreen

from diagtui.actions import GENERAL, GOAL
from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import StyledLine, styled
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.widgets.details import detail_lines
from diagtui.ui.widgets.rows import CursorList, TableRows
from diagtui_core.snapshot import Tone
from diagtui_core.tables import Detail, Table
from diagtui_core.wording.language import _

_CLOSING = [action for action in (*GENERAL, *GOAL) if action.id in ("help", "explain")]
_LEAVING = [action for action in GENERAL if action.id in ("suspend", "quit")]


class Dialog(ListScreen, ModalScreen[None]):
    BINDINGS = [*bindings_for(_CLOSING), *bindings_for(_LEAVING, on="app.")]

    def compose(self) -> ComposeResult:
        yield self.rows

    def draw(self) -> None:
        self.rows.update()

    def action_back(self) -> None:
        self.dismiss()

    action_help = action_explain = action_back

    async def action_open(self) -> None:
        self.dismiss()


class _SheetText(CursorList):
    """Scrollable text. Its cursor is the first visible line."""

    def __init__(self, title: str, details: Sequence[Detail], keymap: Keymap) -> None:
        super().__init__(classes="panel")
        self._title = title
        self._details = details
        self._keymap = keymap
        self._laid_out: tuple[int, list[StyledLine]] = (0, [])

    @property
    def count(self) -> int:
        return max(len(self._laid_out[1]) - self.size.height + 1, 1)

    def index_at(self, y: int) -> int | None:
        return None

    def paint(self, width: int, height: int) -> list[StyledLine]:
        if self._laid_out[0] != width:
            lines = [
                line
                for detail in self._details
                for line in ([], [styled(detail.title, Tone.ACCENT, bold=True)], *detail_lines(detail, width))
            ]
            self._laid_out = (width, lines[1:])
        lines = self._laid_out[1]
        self.cursor = min(self.cursor, self.count - 1)
        keys = _("{down} more · {back} closes") if self.cursor + height < len(lines) else _("{back} closes")
        self.caption(
            self._title, keys.format(down=self._keymap.label("down"), back=self._keymap.label("back"))
        )
        return lines[self.cursor : self.cursor + height]


class Sheet(Dialog):
    def __init__(self, title: str, details: Sequence[Detail], keymap: Keymap) -> None:
        super().__init__()
        self.rows = _SheetText(title, details, keymap)


class Picker(Dialog):
    def __init__(self, title: str, table: Table, cursor: int, pick: Callable[[int], None]) -> None:
        super().__init__()
        self.rows = TableRows(classes="panel list")
        self.rows.table, self.rows.cursor = table, cursor
        self.rows.styles.max_height = table.count + 3
        self.rows.caption(title, table.note)
        self._pick = pick

    async def action_open(self) -> None:
        self._pick(self.rows.cursor)
        self.dismiss()
