"""The report over every row of the table, as they stood when it was asked for."""

from collections.abc import Callable, Generator, Iterator

from diagtui import actions
from diagtui import report_words as words
from diagtui.config.values import duration_named
from diagtui.ui.launch import Launch
from diagtui.ui.screens.desk import Desk
from diagtui.ui.screens.report_table import report_table
from diagtui.ui.screens.still import STILL_ACTIONS, StillScreen
from diagtui.ui.toasts import Toasts
from diagtui_core.reports.report import (
    Item,
    SubjectReport,
    forks_among,
    orphaned_logs,
    report_of,
    subject_report,
)
from diagtui_core.reports.spending import Window
from diagtui_core.snapshot import Finding
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.texts import Excerpt, Texts
from diagtui_core.tables import Table
from diagtui_core.wording.language import N_, _


class ReportScreen(StillScreen):
    """Its slow work is a generator that the refresh loop steps. Each step says if the next is due now."""

    ACTIONS = {N_("Report"): STILL_ACTIONS, N_("Moving"): actions.MOVING}

    def __init__(
        self,
        launch: Launch,
        desk: Desk,
        toasts: Toasts,
        wake: Callable[[], None],
        replay: Callable[[Subject, Finding], None],
    ) -> None:
        super().__init__(launch, toasts)
        self._desk, self._wake, self._replay = desk, wake, replay
        until = launch.clock.as_of().micros
        self._window = Window(until - duration_named(launch.config.since), until, launch.clock.zone)
        self._subjects: list[Subject] = []
        # Of each subject's files as they were when it was reported on.
        self._texts: list[Texts] = []
        self._table: Table | None = None
        # By the index of their rows.
        self._items: dict[int, Item] = {}
        self._job = self._make_report()

    def work(self) -> bool:
        return next(self._job, False)

    def draw(self) -> None:
        if not self._page.is_mounted:
            return
        window, table = self._window, self._table
        progress = _("Reading: {done:,} of {total:,}").format(
            done=len(self._subjects), total=len(self._launch.scheduler.subjects)
        )
        content = (table is None, self._desk.revealed)
        self._page.show_table(table or Table.of((), (), empty=progress), words.format_window(window), content)
        replay = [("open", _("Replay"))] if self.rows.cursor in self._items else []
        self.show_bars(_("Report"), window.until, replay, is_made=table is not None)

    def action_back(self) -> None:
        self.app.pop_screen()

    def action_open(self) -> None:
        if item := self._items.get(self.rows.cursor):
            self._job = self._open(item)
            self._wake()
        else:
            self.action_explain()

    def on_unmount(self) -> None:
        self._job.close()

    def _make_report(self) -> Generator[bool, None, None]:
        scheduler, reports = self._launch.scheduler, []
        prices = scheduler.subjects[0].main.evidence.options.prices if scheduler.subjects else None
        while prices and prices.deferred:
            prices.wanted = True
            yield False
        for subject in list(scheduler.subjects):
            reports.append((yield from self._report_on(subject)))
            self._subjects.append(subject)
            self._texts.append(Texts(subject, self._launch.clock.view_of(subject)))
        for place, copied in forks_among(reports).items():
            reports[place] = yield from self._report_on(self._subjects[place].reopened(copied))
        report = report_of(reports, self._window)
        if self._launch.machine_wide:
            report.not_read.extend(orphaned_logs(self._launch.logs, self._window))
        self._table, self._items = report_table(report, self._detail_of)

    def _report_on(self, subject: Subject) -> Generator[bool, None, SubjectReport]:
        try:
            yield from self._read_history(subject)
            steps = subject_report(subject, self._launch.clock.view_of(subject), self._window, reveal=False)
            while (report := next(steps)) is None:
                yield True
            return report
        finally:
            subject.keep_history(False)

    def _read_history(self, subject: Subject) -> Iterator[bool]:
        """A ledger's past events are read again."""
        subject.keep_history(True)
        while subject.step(self._launch.clock.now()):
            yield True

    def _open(self, item: Item) -> Generator[bool, None, None]:
        yield from self._read_history(self._subjects[item.subject])
        self._replay(self._subjects[item.subject], item.incident.finding)

    def _detail_of(self, item: Item) -> Excerpt:
        return self._texts[item.subject].finding(item.incident.finding) if self._desk.revealed else Excerpt()
