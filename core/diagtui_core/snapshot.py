"""What a format tells screens and commands: plain frozen data, the same for every format."""

from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from diagtui_core.activity import Activity, CallPlace, Outlook, Share, UsageTotals
from diagtui_core.instants import Instant
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import Phrase, phrase


class Tone(StrEnum):
    """A meaning that a theme gives a colour to."""

    PLAIN = "plain"
    MUTED = "muted"
    ACCENT = "accent"
    OK = "ok"
    ACTIVE = "active"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"

    @property
    def rank(self) -> int:
        return ("info", "warning", "error").index(self)

    @property
    def word(self) -> str:
        return (_("info"), _("warning"), _("error"))[self.rank]

    @property
    def tone(self) -> Tone:
        return Tone(self.value)

    @property
    def mark(self) -> str:
        """Tells severities apart where there is neither colour nor room for the word."""
        return ("i", "!", "!!")[self.rank]


class Cell(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN


class Badge(NamedTuple):
    """A state's code, with its colour and a few words more."""

    word: str
    tone: Tone
    note: str = ""


class Integrity(NamedTuple):
    """A format's verdict on its record."""

    word: str
    tone: Tone
    note: str = ""
    # How little the record can be trusted, from 0 for sound to 3 for inadmissible.
    rank: int = 0

    def noting(self, note: str) -> "Integrity":
        return self._replace(note=note)


# The statuses that several formats use.
VALID = Integrity("valid", Tone.OK)
DEGRADED = Integrity("degraded", Tone.WARNING, rank=1)
INVALID = Integrity("invalid", Tone.ERROR, rank=3)
COMPLETE = Integrity("complete", Tone.OK)
IN_PROGRESS = Integrity("in_progress", Tone.INFO)
INCOMPLETE = Integrity("incomplete", Tone.ERROR, rank=3)


class Trouble(NamedTuple):
    """Why a source gives no bytes at present. `code` is in the code map."""

    code: str
    message: str
    tone: Tone = Tone.ERROR

    @property
    def prevents_reading(self) -> bool:
        """Other troubles, such as a server's refusal, are evidence that a format reports on."""
        return self.code in ("source_missing", "source_unreadable", "limit_exceeded")

    def added_to(self, findings: Sequence["Finding"], line: int | None = None) -> list["Finding"]:
        """The findings, with this trouble among them once."""
        if any(finding.code == self.code for finding in findings):
            return list(findings)
        severity = Severity.ERROR if self.tone is Tone.ERROR else Severity.WARNING
        said = phrase("{cause}.", cause=self.message)
        return [*findings, Finding(self.code, severity, said, line, page="integrity")]


class Finding(Struct, frozen=True):
    """One of diagtui's own conclusions. `line` and `time` are where the trouble began."""

    code: str
    severity: Severity
    phrase: Phrase
    line: int | None = None
    count: int = 1
    resolved: bool = False
    session: str | None = None
    time: int | None = None
    page: str = "events"
    # Set when `line` counts the lines of another file than the one being read.
    other_file: str | None = None
    # Where a resolved one ended.
    end_line: int | None = None
    end_time: int | None = None
    # For a subagent's trouble, `line` is where the subagent was started, and this one is in its own log.
    subagent: str | None = None
    subagent_line: int | None = None
    # Tells it from another of its code and session, so that it is news when it takes that one's place.
    about: str = ""
    # Where its text lies, in the log of its subagent or else its session: a call, or a turn's error.
    call: CallPlace | None = None
    error_line: int | None = None
    # What was spent inside it, for trouble that wastes tokens or time.
    spent: UsageTotals | None = None

    @property
    def message(self) -> str:
        """With times in UTC. `View.words` gives them in the reader's zone."""
        return self.phrase.words()

    @property
    def where(self) -> str:
        if self.line is None:
            return ""
        return (_("log line {line:,}") if self.other_file else _("line {line:,}")).format(line=self.line)

    @property
    def is_open_problem(self) -> bool:
        return not self.resolved and self.severity is not Severity.INFO


class View(Struct, frozen=True):
    """The point from which evidence is looked at."""

    as_of: Instant
    # Replay: how many events count. None means all of them.
    cursor: int | None = None
    zone: tzinfo | None = UTC
    # Bytes from this offset on are so new that their writer may not have finished.
    fresh_from: int | None = None
    # More bytes are expected: the source is an open connection, or a file written just now.
    growing: bool = False
    trouble: Trouble | None = None
    # The time at which `cursor` cuts, where that is not the as-of time.
    until: int | None = None
    # The wall clock, which differs from the as-of time in replay and when that is fixed.
    wall: int | None = None
    # The as-of time is the present, so what the machine shows now is evidence too.
    live: bool = False
    # The session to narrow to. "" means all of them, and None the one that `Options` names, if any.
    session: str | None = None
    # The name of the source whose events `cursor` counts, where that is not the subject's main file.
    cursor_source: str | None = None

    @property
    def cut_time(self) -> int | None:
        """In replay, whatever was written after this has not happened yet."""
        if self.cursor is None:
            return None
        return self.as_of.micros if self.until is None else self.until

    def words(self, finding: Finding) -> str:
        return finding.phrase.words(self.zone, self.as_of.micros)


class SessionRead(Struct, frozen=True):
    """One session whose own log was read."""

    id: str
    host: str
    source: str
    activity: Activity
    outlook: Outlook
    integrity: Integrity
    worst_open: Finding | None
    # The name of the folder in which it works, its git branch and its tmux pane, each fit to show.
    project: str | None = None
    branch: str | None = None
    pane: str | None = None


class Lag(NamedTuple):
    """How far a record is behind a session's own log."""

    events: int
    micros: int


class Gate(NamedTuple):
    """A decision that a goal waits for. Its question is text, and is read only on request."""

    id: str
    since: int | None
    # Empty where it holds every agent.
    agent: str


class GoalState(Struct, frozen=True):
    """What the program that runs a goal keeps of it. None is what cannot be told."""

    stopped: bool = False
    paused: bool = False
    last_run: int | None = None
    # Set while the latest run is an approval that the owner deferred or refused.
    unapproved_since: int | None = None
    gates: tuple[Gate, ...] | None = None
    todos_open: int | None = None
    todos_done: int | None = None
    todos_deferred: int | None = None
    # Why a store that should be there cannot be read.
    store_problem: str = ""
    # The name of the goal's folder.
    project: str | None = None

    @property
    def is_on_hold(self) -> bool:
        return self.stopped or self.paused


class Snapshot(Struct, frozen=True, kw_only=True, dict=True):
    format: str
    # The goal or run, when the record names one.
    name: str | None
    # Whose word the stage, counts, signals and integrity are. None where no contract stands behind them.
    authority: str | None = N_("the source")
    stage: Badge
    integrity: Integrity
    reasons: tuple[str, ...] = ()
    # There is no such file, so the above is the contract's answer for an empty one.
    lacks_record: bool = False
    visibility: Badge
    last_seen: int | None
    # Nothing more will be written.
    ended: bool = False
    # Each label is English; with `_` for its spaces it is the key in JSON.
    counts: tuple[tuple[str, int | Share], ...] = ()
    # The label of a count of errors from which the contract leaves failed tool calls out.
    omits_failed_calls: str | None = None
    # The contract's signals, each with any innocent explanation; None where a format has none.
    signals: tuple[Badge, ...] | None = None
    findings: tuple[Finding, ...] = ()
    outlook: Outlook = Outlook.CANNOT_TELL
    # The finding that the outlook rests on, if it rests on one.
    cause: Finding | None = None
    # Of the session most in need of attention. It is the present only if that session's log was read.
    activity: Activity | None = None
    sessions_read: tuple[SessionRead, ...] = ()
    # Bound to the goal, but with no log on this machine.
    sessions_not_found: tuple[str, ...] = ()
    lag: Lag | None = None
    # The present's, so None in replay.
    goal_state: GoalState | None = None
    session: str | None = None
    session_count: int = 0
    identity: tuple[str, ...] = ()
    hint: str = ""
    # The as-of time from which this snapshot may no longer hold although nothing was written.
    stale_at: int | None = None
    # Keys that this format adds to `explain`.
    extra: dict[str, Any] = {}

    @property
    def counts_by_key(self) -> dict[str, int | str]:
        return {label.replace(" ", "_"): n if isinstance(n, int) else str(n) for label, n in self.counts}

    @property
    def project(self) -> str | None:
        """Of the session most in need of attention, as are `branch` and `pane`."""
        named = self.sessions_read[0] if self.sessions_read else self.goal_state
        return named.project if named else None

    @property
    def branch(self) -> str | None:
        return self.sessions_read[0].branch if self.sessions_read else None

    @property
    def pane(self) -> str | None:
        return self.sessions_read[0].pane if self.sessions_read else None

    @property
    def plain_session(self) -> SessionRead | None:
        """The session, where this is of its own log and of no goal."""
        return self.sessions_read[0] if self.sessions_read and self.authority is None else None

    @property
    def logs_stand_in(self) -> bool:
        """Beside a session's log, a ledger that does not exist is no flaw."""
        return self.lacks_record and bool(self.sessions_read)

    def gate_of(self, finding: Finding | None) -> Gate | None:
        """The gate that a finding is about, if it is about one."""
        if not (finding and finding.code == "goal_blocked" and self.goal_state):
            return None
        return next((gate for gate in self.goal_state.gates or () if gate.id == finding.about), None)

    @property
    def gate_behind_cause(self) -> Finding | None:
        """An open gate that the headline does not name, because a session has trouble of its own."""
        gates = (finding for finding in self.findings if self.gate_of(finding))
        return None if self.gate_of(self.cause) else next(gates, None)

    @property
    def has_only_goal_state(self) -> bool:
        """There is no ledger and no log, and so no integrity to speak of."""
        return self.goal_state is not None and self.lacks_record and not self.sessions_read

    @property
    def worst_integrity(self) -> Integrity:
        """Of the record and the logs."""
        statuses = [] if self.logs_stand_in else [self.integrity]
        return max(statuses + [read.integrity for read in self.sessions_read], key=lambda status: status.rank)

    @cached_property
    def first_problem(self) -> Finding | None:
        """The earliest finding above info: by line within a file, by time between files."""
        firsts: dict[object, Finding] = {}
        for finding in sorted(
            self.findings, key=lambda f: (f.line is None, f.line or 0, f.subagent_line or 0)
        ):
            if finding.severity is not Severity.INFO:
                firsts.setdefault((finding.other_file and finding.session, finding.subagent), finding)
        return min(firsts.values(), key=lambda f: (f.time is None, f.time or 0), default=None)

    @cached_property
    def worst_open(self) -> Finding | None:
        return worst_open(self.findings)


def worst_open(findings: Iterable[Finding]) -> Finding | None:
    """Of equals, the first."""
    worst = None
    for finding in findings:
        if not finding.resolved:
            if finding.severity is Severity.ERROR:
                return finding
            if worst is None and finding.severity is Severity.WARNING:
                worst = finding
    return worst


def in_reading_order(
    findings: Iterable[Finding], session: str | None = None, first: Finding | None = None
) -> tuple[Finding, ...]:
    """Open before resolved, worse before milder, the session on show before others, then by line."""

    def place(finding: Finding) -> tuple[object, ...]:
        return (
            finding is not first,
            finding.resolved,
            -finding.severity.rank,
            finding.session not in (None, session),
            finding.line is None,
            finding.line or 0,
        )

    return tuple(sorted(findings, key=place))
