"""What is picked on the goal screen: a session, a subagent, the main file, or nothing."""

from msgspec.structs import replace

from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.pages.usage import usage_table
from diagtui_core.evidence import Evidence
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Finding, Snapshot, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.tables import Table
from diagtui_core.timeline.history import History, Label

# Stands for the subject's main file, such as its ledger, among the things that can be picked.
MAIN_FILE = "(main file)"


class Selection:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        # A session, a subagent or `MAIN_FILE`. None shows the session most in need of attention.
        self.picked = subject.main.evidence.options.session_id
        self._most_urgent: str | None = None

    def pick(self, name: str | None) -> None:
        self.picked = name
        self.subject.extra_session = self.session

    @property
    def trail(self) -> list[str]:
        """The way to what is picked: a session, then each subagent down to it."""
        names, member = [], self.subject.member(self.picked)
        while member:
            names.append(member.id)
            member = member.parent
        return names[::-1] or ([self.picked] if self.picked else [])

    @property
    def session(self) -> str | None:
        """The session that is picked, or whose subagent is."""
        return None if self.picked in (None, MAIN_FILE) else self.trail[0]

    @property
    def shown_file(self) -> Reading:
        """The file whose events are listed and replayed. The others are cut at the same time."""
        if self.picked:
            return self.subject.log_of(self.picked) or self.subject.main
        return self.subject.leading_file(self._most_urgent)

    @property
    def evidence(self) -> Evidence:
        return self.shown_file.evidence

    @property
    def hides_other_sessions(self) -> bool:
        """Whether the shown file may hold events of sessions that are not picked."""
        return bool(self.session) and self.shown_file is self.subject.main and not self.subject.is_log

    @property
    def pages(self) -> tuple[str, ...]:
        has_agents = isinstance(self.subject.main.evidence, AgentEvidence) or self.subject.sessions
        return (*self.evidence.pages, "usage") if has_agents else self.evidence.pages

    @property
    def histories(self) -> list[History[Label]]:
        """The history of every file that tells of what is picked."""
        readings = [self.shown_file] if self.picked else self.subject.readings
        picked, family = self.subject.member(self.picked), set()
        for session in self.subject.sessions:
            for member in session.members.values():
                if member is picked or member.parent in family:
                    family.add(member)
                    readings += member.readings
        timed = self.evidence.history.timed
        return [r.evidence.history for r in dict.fromkeys(readings) if r.evidence.history.timed == timed]

    def span(self) -> tuple[int, int] | None:
        """The times of the first and the last event of what is picked."""
        spans = [span for history in self.histories if (span := history.span())]
        return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None

    def narrow(self, view: View) -> View:
        """The view, narrowed to what is picked. Its cursor counts the shown file's events."""
        counted = None if view.cursor is None else self.shown_file.source.name
        return replace(view, session=self.session or "", cursor_source=counted)

    def follow(self, snapshot: Snapshot) -> None:
        """Notes which session a snapshot of the present puts first."""
        self._most_urgent = snapshot.session

    def own_share(self, snapshot: Snapshot, view: View) -> Snapshot:
        """A picked subagent's share of its session's snapshot. Otherwise all of it."""
        subagents = self.trail[1:]
        return self.subject.at(view).of_subagent(snapshot, subagents[-1]) if subagents else snapshot

    def file_behind(self, page: str) -> Reading:
        """The Integrity page is the main file's, unless a log is picked or there is no main file."""
        main = self.subject.main
        is_missing = main.trouble is not None and main.trouble.code == "source_missing"
        return main if page == "integrity" and not (self.picked or is_missing) else self.shown_file

    def table(self, page: str, view: View) -> Table:
        if page == "usage":
            return usage_table(self.subject.at(view).usage(), self.subject.snapshot(view), view)
        reading = self.file_behind(page)
        return reading.evidence.table(page, self.subject.view_of(reading, view))

    def pick_for(self, finding: Finding) -> str | None:
        """What to pick so that a finding's page shows the file that the finding rests on."""
        name = finding.subagent or finding.session
        log = self.subject.log_of(name) if finding.other_file or self.subject.is_log else None
        if (log or self.subject.main) is self.file_behind(finding.page):
            return self.picked
        return name if log else MAIN_FILE

    def line_of(self, finding: Finding) -> int | None:
        """A finding's line in the shown file. None if it rests on another."""
        subject, shown = self.subject, self.shown_file
        if not (finding.other_file or (subject.is_log and finding.session)):
            return finding.line if shown is subject.main else None
        if subject.log_of(finding.session) is shown:
            return finding.line
        return finding.subagent_line if subject.log_of(finding.subagent) is shown else None
