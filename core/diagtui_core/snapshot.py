"""What a format tells screens and commands: plain frozen data, the same for every format."""

from collections.abc import Sequence
from datetime import UTC, tzinfo
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from diagtui_core.instants import Instant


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
        return list(Severity).index(self)

    @property
    def tone(self) -> Tone:
        return Tone(self.value)

    @property
    def mark(self) -> str:
        """Tells severities apart where there is neither colour nor room for the word."""
        return ("i", "!", "!!")[self.rank]


# How little each integrity status, of any format, can be trusted.
INTEGRITY_RANKS = {
    "valid": 0,
    "complete": 0,
    "in_progress": 0,
    "degraded": 1,
    "quarantined": 2,
    "invalid": 3,
    "incomplete": 3,
}
INTEGRITY_TONES = {
    "valid": Tone.OK,
    "complete": Tone.OK,
    "in_progress": Tone.INFO,
    "degraded": Tone.WARNING,
    "quarantined": Tone.ERROR,
    "invalid": Tone.ERROR,
    "incomplete": Tone.ERROR,
}


class Cell(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN


class Badge(NamedTuple):
    """A state's code, with its colour and a few words more."""

    word: str
    tone: Tone
    note: str = ""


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
        return [*findings, Finding(self.code, severity, f"{self.message}.", line, page="integrity")]


class Finding(Struct, frozen=True):
    """One of diagtui's own conclusions. Like occurrences fold into one; `line` and `time` are the first's."""

    code: str
    severity: Severity
    message: str
    line: int | None = None
    count: int = 1
    resolved: bool = False
    session: str | None = None
    time: int | None = None
    page: str = "events"
    # Set when `line` counts the lines of another file than the one being read.
    other_file: str | None = None

    @property
    def where(self) -> str:
        return "" if self.line is None else f"{'log ' if self.other_file else ''}line {self.line:,}"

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

    @property
    def cut_time(self) -> int | None:
        """In replay, whatever was written after this has not happened yet."""
        if self.cursor is None:
            return None
        return self.as_of.micros if self.until is None else self.until


class Now(Struct, frozen=True):
    """What the agent is doing at this moment, from a source that is ahead of the record."""

    state: Badge
    facts: tuple[tuple[str, str], ...] = ()


class Snapshot(Struct, frozen=True, kw_only=True):
    format: str
    # The goal or run, when the record names one.
    name: str | None
    # Whose word the stage, counts, signals and integrity are.
    authority: str = "the record"
    stage: Badge
    integrity: Badge
    reasons: tuple[str, ...] = ()
    visibility: Badge
    last_seen: int | None
    # Nothing more will be written.
    ended: bool = False
    counts: tuple[tuple[str, str], ...] = ()
    # The contract's signals, each with any innocent explanation; None where a format has none.
    signals: tuple[Badge, ...] | None = None
    findings: tuple[Finding, ...] = ()
    session: str | None = None
    session_count: int = 0
    identity: tuple[str, ...] = ()
    now: Now | None = None
    hint: str = ""
    # Keys that this format adds to `explain`.
    extra: dict[str, Any] = {}

    @property
    def first_problem(self) -> Finding | None:
        """The earliest finding above info: by line within a file, by time between files."""
        firsts: dict[str | None, Finding] = {}
        for finding in sorted(self.findings, key=lambda f: (f.line is None, f.line or 0)):
            if finding.severity is not Severity.INFO:
                firsts.setdefault(finding.other_file, finding)
        return min(firsts.values(), key=lambda f: (f.time is None, f.time or 0), default=None)

    @property
    def worst_open(self) -> Finding | None:
        problems = (finding for finding in self.findings if finding.is_open_problem)
        return max(problems, key=lambda finding: finding.severity.rank, default=None)


def in_reading_order(findings: list[Finding], session: str | None = None) -> tuple[Finding, ...]:
    """The session on show first, then open before resolved, worse before milder, earlier before later."""
    return tuple(
        sorted(
            findings,
            key=lambda f: (
                f.session not in (None, session),
                f.resolved,
                -f.severity.rank,
                f.line is None,
                f.line or 0,
            ),
        )
    )
