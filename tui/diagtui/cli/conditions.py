"""What `--fail-on` names, for `check` and `watch`: whether it holds, and whether the record could show it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diagtui.cli.codes import unknown_code
from diagtui_core import formats
from diagtui_core.activity import Liveness, State
from diagtui_core.errors import InputError
from diagtui_core.evidence import Budget
from diagtui_core.formats import look_up
from diagtui_core.snapshot import Finding, Severity, Snapshot, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _
from diagtui_core.wording.text import listing, noted

_SEVERITIES = [severity.value for severity in Severity]
# Without these kinds of evidence such a condition could never fail, which would pass for health.
_NEEDS_A_LIVE_RECORD = ("failing_streak", "waiting_for_answer")
_NEEDS_THE_LOG = (
    *("tool_stalled", "model_stalled", "model_running", "retrying", "background_running"),
    *("writer_gone", "turn_spin", "compaction_loop", "goal_blocked"),
)
# A goal's own state answers these, with no ledger and no log.
_OF_GOAL_STATE = {"goal_blocked", "goal_stopped", "goal_paused", "goal_state_unknown"}
# Any record of an agent's work may show these, but a ledger only once their turn is over.
_SHOWS_LATE = ("tool_loop", "waiting_for_approval", "model_retries", "tool_running")


class BlindSpot(NamedTuple):
    """A condition that the subject's files cannot show."""

    message: str
    # What `check` fails with. None where it passes, and says this.
    failure: str | None = None


class Conditions:
    def __init__(self, given: Iterable[str], budget: Budget) -> None:
        self._words = list(dict.fromkeys(word.strip() for words in given for word in words.split(",")))
        self._ranks = {status.word: status.rank for known in formats.every() for status in known.statuses}
        for word in self._words:
            if self._ranks.get(word) == 0:
                message = _("--fail-on takes the mildest status that should fail, which {status} cannot be")
                raise InputError(message.format(status=word))
            if word not in _SEVERITIES and word not in self._ranks and look_up(word) is None:
                raise unknown_code(word)
        if "over_budget" in self._words and budget == Budget():
            raise InputError(_("--fail-on over_budget needs --max-tokens, --max-cost or --max-time"))

    @property
    def need_only_goal_state(self) -> bool:
        return _OF_GOAL_STATE.issuperset(self._words)

    def met(self, snapshot: Snapshot, view: View, *, needs_record: bool) -> dict[str, str]:
        """Each code that fails, with why. Logs stand in for a missing record, unless that is needed."""
        return {
            code: why for word in self._words for code, why in self._met(word, snapshot, view, needs_record)
        }

    def is_met_by(self, finding: Finding) -> bool:
        return any(_matches(finding, word) for word in self._words)

    def unseen(self, subject: Subject, snapshot: Snapshot, view: View) -> Iterator[BlindSpot]:
        for finding in snapshot.findings:
            if finding.code == "budget_unchecked":
                yield BlindSpot(view.words(finding), finding.code if "over_budget" in self._words else None)
        known = {snapshot.format, "any", *(read.host for read in snapshot.sessions_read)}
        if foreign := [word for word in self._words if (code := look_up(word)) and code.format not in known]:
            yield BlindSpot(
                _("A record of this format never has {codes}.").format(codes=listing(foreign, None))
            )
        state = snapshot.goal_state
        if state and state.store_problem and not state.is_on_hold and "goal_blocked" in self._words:
            unknown = next(f for f in snapshot.findings if f.code == "goal_state_unknown")
            yield BlindSpot(view.words(unknown), unknown.code)
        if snapshot.sessions_read:
            yield from self._unseen_writers(subject, snapshot, view)
            return
        wanted = [
            word for word in self._words if word in (*_NEEDS_THE_LOG, *_NEEDS_A_LIVE_RECORD, *_SHOWS_LATE)
        ]
        if "goal_blocked" in wanted and state and state.gates is not None:
            wanted.remove("goal_blocked")
            yield BlindSpot(_("An agent that marks its own goal as blocked says so only in its log."))
        is_live = bool(wanted) and any(agent.state.capabilities.live for agent in subject.at(view).agents)
        if never := [w for w in wanted if w in _NEEDS_THE_LOG or (w in _NEEDS_A_LIVE_RECORD and not is_live)]:
            why = next((view.words(f) for f in snapshot.findings if f.code == "harness_unavailable"), None)
            message = _(
                "Only an agent's own log shows {codes}, and none was read: add --agents or --harness."
            )
            yield BlindSpot(why or message.format(codes=listing(never, None)), "harness_unavailable")
        if not is_live and (late := [word for word in wanted if word in _SHOWS_LATE]):
            message = _("Without an agent's own log, {codes} may show late or not at all.")
            yield BlindSpot(message.format(codes=listing(late, None)))

    def _met(
        self, word: str, snapshot: Snapshot, view: View, needs_record: bool
    ) -> Iterator[tuple[str, str]]:
        """A status or a severity means that one or worse."""
        has_word = needs_record or not (snapshot.logs_stand_in or snapshot.has_only_goal_state)
        reasons = snapshot.reasons if has_word else ()
        if (rank := self._ranks.get(word)) is not None:
            for read in snapshot.sessions_read:
                if read.integrity.rank >= rank:
                    message = _("The log of session {session}: {flaws}")
                    yield read.integrity.word, message.format(session=read.id, flaws=read.integrity.note)
            if has_word and snapshot.integrity.rank >= rank:
                yield snapshot.integrity.word, listing(reasons[:10], None) or snapshot.integrity.note
            return
        if any(read.activity.state == word for read in snapshot.sessions_read):
            yield word, _("raised")
        for state in (snapshot.stage, snapshot.visibility, *(snapshot.signals or ())) if has_word else ():
            if state.word == word:
                yield word, state.note or _("raised")
        if any(_is(reason, word) for reason in reasons):
            yield word, _("a reason of the receipt")
        by_code: dict[str, list[Finding]] = {}
        for finding in snapshot.findings:
            if _matches(finding, word) and (has_word or finding.code != "no_observations"):
                by_code.setdefault(finding.code, []).append(finding)
        for code, (first, *rest) in by_code.items():
            more = _("and {count:,} more").format(count=len(rest)) if rest else None
            yield code, noted(view.words(first), more)

    def _unseen_writers(self, subject: Subject, snapshot: Snapshot, view: View) -> Iterator[BlindSpot]:
        """A writer can be missed only while a turn is open, and only by the log that it writes."""
        originals = {session.name for session in subject.sessions if session.writer.original}
        for read in snapshot.sessions_read if "writer_gone" in self._words else ():
            is_known = view.live and read.id in originals and read.activity.writer is not Liveness.UNKNOWN
            if read.activity.state is not State.IDLE and not is_known:
                message = _("Whether the process of session {session} still runs cannot be told.")
                yield BlindSpot(message.format(session=read.id), "writer_unknown")


def _matches(finding: Finding, word: str) -> bool:
    severe = word in _SEVERITIES and finding.severity.rank >= Severity(word).rank
    return not finding.resolved and (severe or _is(finding.code, word))


def _is(code: str, word: str) -> bool:
    """A number within a code is written N."""
    return code == word or ("_N_" in word and (entry := look_up(code)) is not None and entry.code == word)
