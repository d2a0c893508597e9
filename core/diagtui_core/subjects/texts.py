"""The texts that may be shown on request. They are read back from the log when they are wanted.

Nothing else holds text, so whoever makes no `Texts` can leak none. Every answer is masked and bounded, and
is empty where there is none: for a ledger, past the replay's cursor, or in a file that has changed.
"""

from codecs import BOM_UTF8
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from diagtui_core.activity import Activity, CallPlace
from diagtui_core.agent.commands import without_document
from diagtui_core.agent.parsing import Pending, TextKind
from diagtui_core.agent.session_log import SessionLog
from diagtui_core.errors import DAMAGE, InputError
from diagtui_core.instants import SECOND
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Finding, View
from diagtui_core.subjects.members import log_in
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.masking import masked
from diagtui_core.wording.redaction import plain_name

_TITLE_LENGTH, _OUTPUT_LINES = 120, 20
# A title that lies outside the log may change while the log does not.
_TITLE_STANDS = 30 * SECOND
# A file that is read again gets a new log, and so an empty cache.
_caches: WeakKeyDictionary[SessionLog, Pending[object, str]] = WeakKeyDictionary()


class Excerpt(NamedTuple):
    """A call's command, file or question, and the end of its output. A turn's error has only `output`."""

    call: str = ""
    output: str = ""


class LogTexts:
    """The texts of one file, at a view whose cursor counts that file's events."""

    def __init__(self, reading: Reading | None, view: View) -> None:
        self._reading, self._view = reading, view
        self._log = log_in(reading) if reading else None

    def call(self, place: CallPlace) -> str:
        return self.text(TextKind.CALL, place.request_line, place.key)

    def excerpt(self, place: CallPlace | None) -> Excerpt:
        if place is None:
            return Excerpt()
        return Excerpt(self.call(place), self.text(TextKind.OUTPUT, place.result_line, place.key))

    def text(self, kind: TextKind, line: int | None, key: int = 0) -> str:
        log, reading = self._log, self._reading
        if not (log and reading and line and self._has_reached(log, line)):
            return ""
        cache = _caches.setdefault(log, Pending())
        if (kind, line, key) not in cache:
            text = ""
            with suppress(*DAMAGE, IndexError):
                record = reading.source.read_line_at(log.offset_of(line))
                text = log.parser.text_of(record.removeprefix(BOM_UTF8), kind, key)
            if kind is TextKind.CALL:
                text = _as_named(text, log.parser.info.folder)
            cache.put((kind, line, key), _fit(text, kind))
        return cache[kind, line, key]

    def _has_reached(self, log: SessionLog, line: int) -> bool:
        count = log.count_in(self._view)
        return count == len(log.history) or (count > 0 and line <= log.history.line_at(count - 1))


class Texts:
    """The texts of a subject's sessions and their subagents. It is cheap to make one for each redraw.

    Whoever holds on to a snapshot holds on to these too: they give nothing of a file that has since been
    read again, in which the snapshot's lines would be other records.
    """

    def __init__(self, subject: Subject, view: View) -> None:
        self._subject, self._view = subject, view
        self._as_read = {reading: reading.evidence for reading in subject.readings}

    def title(self, session: str | None) -> str:
        """On one line. `session` is an id, as in `Snapshot.session`."""
        found = next((each for each in self._subject.sessions if each.name == session), None)
        if not (found and (log := found.root.log) and self._is_unchanged(found.root.readings[-1])):
            return ""
        reading, host = found.root.readings[-1], found.format.host
        view, path = self._subject.view_of(reading, self._view), found.path
        if line := log.parser.info.title_line:
            return LogTexts(reading, view).text(TextKind.TITLE, line)
        # Nothing says when such a title was given, so a replay has it only at its end.
        if not (host and host.title and path) or log.count_in(view) < len(log.history):
            return ""
        cache = _caches.setdefault(log, Pending())
        if (key := (len(log.head.turns), (view.wall or 0) // _TITLE_STANDS)) not in cache:
            cache.put(key, "")
            with suppress(OSError, InputError):
                cache[key] = _fit(host.title(path.absolute(), found.id), TextKind.TITLE)
        return cache[key]

    def last_answer(self, activity: Activity | None) -> str:
        """The final answer of the last turn, while no other is open."""
        return self._of(activity, None).text(TextKind.ANSWER, activity.answer_line) if activity else ""

    def open_call(self, activity: Activity) -> Excerpt:
        """What it runs, or wants to run or ask."""
        return self._of(activity, activity.call_of).excerpt(activity.call)

    def last_check(self, activity: Activity) -> Excerpt:
        return self._of(activity, activity.last_check_of).excerpt(activity.last_check_call)

    def finding(self, finding: Finding | None) -> Excerpt:
        """The call that a finding is about, its turn's error, or its gate's question."""
        if finding and finding.code == "goal_blocked" and finding.session is None:
            return Excerpt(masked(self._subject.gate_question(finding.about)))
        # The lines of a ledger's own findings are the ledger's.
        if finding is None or not (self._subject.is_log or finding.other_file):
            return Excerpt()
        texts = self._log_of(finding.session, finding.subagent)
        call, output = texts.excerpt(finding.call)
        return Excerpt(call, texts.text(TextKind.ERROR, finding.error_line) or output)

    def _of(self, activity: Activity, subagent: str | None) -> LogTexts:
        return self._log_of(activity.agent if activity.live else None, subagent)

    def _log_of(self, agent: str | None, subagent: str | None) -> LogTexts:
        reading = self._file_of(agent, subagent) if agent is not None else None
        if reading is None or not self._is_unchanged(reading):
            return LogTexts(None, self._view)
        return LogTexts(reading, self._subject.view_of(reading, self._view))

    def _is_unchanged(self, reading: Reading) -> bool:
        return self._as_read.get(reading) is reading.evidence

    def _file_of(self, agent: str, subagent: str | None) -> Reading | None:
        subject, name = self._subject, subagent or agent
        if (member := subject.member(name)) and member.log:
            if subagent != agent:
                return member.readings[-1]
            # An agent's earlier log stands as a subagent of its own name. Of several, we cannot tell which.
            return member.readings[0] if len(member.readings) == 2 else None
        # A subagent without a file has its acts in its parent's.
        for reading in subject.readings:
            log = log_in(reading)
            if log and log.head.inline and name in map(plain_name, log.head.inline.states):
                return reading
        return subject.main if subject.is_log and not name else None


def _as_named(call: str, folder: str | None) -> str:
    """Less the contents of a file that it writes, and with files named from the session's folder."""
    if folder and call.startswith(f"{folder}/"):
        call = ", ".join(file.removeprefix(f"{folder}/") for file in call.split(", "))
    return without_document(call)


def _fit(text: str, kind: TextKind) -> str:
    if kind is TextKind.TITLE:
        return masked(text, _TITLE_LENGTH, one_line=True)
    if kind is TextKind.OUTPUT:
        return "\n".join(masked(text, end=True).split("\n")[-_OUTPUT_LINES:]).lstrip("\n")
    return masked(text)
