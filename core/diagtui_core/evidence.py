"""What a format implements. Screens and commands know a format by this alone."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from diagtui_core.activity import Activity, Outlook
from diagtui_core.errors import StartOver
from diagtui_core.instants import SECOND, Instant
from diagtui_core.prices import PriceList
from diagtui_core.snapshot import Cell, Snapshot, View
from diagtui_core.tables import Table
from diagtui_core.timeline.history import Event, History, Label
from diagtui_core.wording.language import N_

AtLeastTwo = Annotated[int, Meta(ge=2)]


class Thresholds(Struct, frozen=True):
    """These move diagtui's findings only. A contract's own thresholds are fixed."""

    stall_seconds: Annotated[float, Meta(gt=0, le=1e9)] = 300
    # Where only tool names are known: one tool in this many steps running.
    loop_steps: AtLeastTwo = 10
    slow_factor: Annotated[float, Meta(gt=1, le=1e9)] = 10
    # The rules under `agent/rules` say what each of these counts.
    loop_rounds: AtLeastTwo = 4
    loop_tries: AtLeastTwo = 6
    loop_repeats: AtLeastTwo = 12
    same_failures: AtLeastTwo = 5
    failing_tries: AtLeastTwo = 8
    spin_turns: AtLeastTwo = 6
    compactions: AtLeastTwo = 3
    failing_edits: AtLeastTwo = 7
    rewrites: AtLeastTwo = 8
    burn_polls: AtLeastTwo = 20
    burn_tokens: AtLeastTwo = 1_000_000

    @property
    def stall_micros(self) -> int:
        return int(self.stall_seconds * SECOND)


class Budget(Struct, frozen=True):
    # Input and output, without cache reads.
    tokens: int | None = None
    micros: int | None = None
    # In billionths of a US dollar.
    cost: int | None = None


class Options(Struct, frozen=True, kw_only=True):
    """What the user said about how to read. Each format takes what concerns it."""

    goal_id: str | None = None
    session_id: str | None = None
    thresholds: Thresholds = Thresholds()
    budget: Budget = Budget()
    # Without them, money is unknown and no agent keeps the journal that a report needs.
    prices: PriceList | None = None
    # The file being read, where there is one.
    path: Path | None = None
    # The ids of replies that another log counts, for a host that copies them between files.
    inherited_replies: Container[str] = ()
    # Only `receipt` and `projection` will be asked for, so nothing else need be kept.
    contract_only: bool = False
    stage_registry: Path | None = None
    expectations: Path | None = None
    evidence_sha256: str | None = None

    @property
    def file_name(self) -> str | None:
        return self.path.name if self.path else None


class SessionChoice(NamedTuple):
    session: str
    last_seen: int | None
    note: str = ""
    # How many agents stand above it, for a subagent.
    depth: int = 0
    # Where its own log was read.
    activity: Activity | None = None
    outlook: Outlook | None = None


class Evidence(ABC):
    """The reducer of one source. It is handed bytes, and reads no clock."""

    history: History[Label]
    # Titles of the tables that `table` supplies, in the order of their tabs.
    pages: tuple[str, ...] = ()
    # What `Mark.TURN` and the `turns` and `steps` columns count in this format.
    turn_word = N_("turn")
    step_word = N_("step")
    # About as many lines as `feed` takes in five milliseconds, for a reader that must stay responsive.
    lines_per_step = 150
    # Whether `event_facts` needs lines read back, which a pipe or an archive must then keep in memory.
    reads_back = True

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def feed(self, data: bytes, arrived: int | None = None) -> None:
        """Takes the next bytes, cut anywhere. `arrived` is set for bytes that came while we watched."""

    @abstractmethod
    def reach_end(self) -> None:
        """The source has no more for now. Called before every snapshot; more may be fed later."""

    def pipe_closed(self) -> None:  # noqa: B027 - most records may be piped in from a copy
        """The bytes came through a pipe, and all of them have been fed. May be called again."""

    @abstractmethod
    def catch_up(self) -> bool:
        """Does some milliseconds of the work that a snapshot would need, and says if more is left."""

    @abstractmethod
    def snapshot(self, view: View) -> Snapshot:
        """Costs the same whatever the number of events."""

    def table(self, page: str, view: View) -> Table:
        """One of `pages`."""
        raise KeyError(page)

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        """What may be shown of an event beyond its label, given its line as read back from the source."""
        return []

    @abstractmethod
    def receipt(self, view: View | None = None) -> dict[str, Any]:
        """The contract's verdict on everything read. A view adds the state of the source."""

    def projection(self, as_of: str | None, view: View) -> dict[str, Any]:
        """The contract's account of the agent. `as_of` is the user's own spelling, if they gave one."""
        snapshot = self.snapshot(view)
        return {
            "stage": snapshot.stage.word,
            "counts": snapshot.counts_by_key,
            "integrity": {"status": snapshot.integrity.word, "reason_codes": list(snapshot.reasons)},
        }

    def first_damage(self) -> str | None:
        """The first line that could not be read, and why. A receipt only counts such lines."""
        return None

    def event(self, position: int) -> Event:
        return self.history.event(position)

    def count_until(self, instant: Instant) -> int:
        return self.history.count_until(instant.micros)

    def count_in(self, view: View) -> int:
        return len(self.history) if view.cursor is None else min(view.cursor, len(self.history))

    def session_in(self, view: View) -> str | None:
        """The session that the view is narrowed to. None follows the most recent."""
        return self.options.session_id if view.session is None else view.session or None

    def sessions(self, view: View) -> Iterable[SessionChoice]:
        """The sessions to pick from, the most recent first."""
        return []

    def identity(self) -> dict[str, str]:
        """What two runs must share to be compared: the model, the host's version, what a ledger pins."""
        return {}

    @property
    def goal(self) -> str | None:
        """The goal whose record this is, in a format that has goals."""
        return None

    def other_goals(self) -> list[str]:
        """Further goals that rightly share this file."""
        return []


class Evictable(ABC):
    """Evidence that can free its past events. Only a ledger grows large enough to need that."""

    @abstractmethod
    def evict(self, *, if_cheap: bool) -> None:
        """Frees all but the latest events, after which only the present can be asked for.

        A late event that belongs among them raises `StartOver`. `if_cheap` is for the midst of a read: it
        waits until many events are held, and does nothing if some came late.
        """


class WrongGoal(StartOver):
    """The file belongs to another goal than its first record names, and must be read again as that one's."""

    def __init__(self, goal: str) -> None:
        super().__init__()
        self.goal = goal
