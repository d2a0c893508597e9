"""Where Claude Code's turns begin and end. Its log marks neither surely, so several signs are weighed."""

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import ends_in_call_markup
from diagtui_core.formats.claude.calls import ClaudeCalls
from diagtui_core.instants import SECOND

# Who or what began a turn. None for the host itself.
Cause = type[acts.Prompted] | type[acts.Scheduled] | None
# After a reply with no text, its text or the host's second request comes within this time.
_NEXT_LINE = 5 * SECOND
# How long the model may take to write a call after its text.
_LONG_CALL = 150 * SECOND


class ClaudeTurn:
    def __init__(self, calls: ClaudeCalls) -> None:
        self._calls = calls
        # None if no turn is open.
        self.began: int | None = None
        # It was begun by a request, and its prompt is yet to come.
        self.prompt_due = False
        # When the request that has had no reply was made; 0 if there is none.
        self.asked = 0
        # Its latest reply, whether that makes a call, and the line of its text.
        self.reply: str | None = None
        self.reply_calls = False
        self._answer_line: int | None = None
        # How it ended, if nothing more is written.
        self.likely_end: acts.TurnEnded | None = None
        # What a line that is no prompt has said of the next turn's cause.
        self.announced: Cause = None
        # The latest reply was copied from another log.
        self.copying = False
        # A prompt that is a copy unless the model goes on from it: its time, line and cause.
        self.held: tuple[int, int, Cause] | None = None

    def begin(self, time: int, line: int, cause: Cause) -> list[Act]:
        self.began, self.prompt_due, self.asked = time, False, 0
        self.announced = self.likely_end = self.reply = None
        self._calls.open.clear()
        began = acts.TurnStarted(time, line)
        return [began, cause(time, line)] if cause else [began]

    def go_on(self, time: int, line: int) -> list[Act]:
        """The model is at work, so a turn is open, whether or not a prompt was seen."""
        held, self.held, self.copying, self.likely_end = self.held, None, False, None
        if self.began is not None:
            return []
        found = self.begin(*held or (time, line, self.announced))
        self.prompt_due = not held
        return found

    def answered(self, reply: str, time: int, line: int) -> list[Act]:
        found = self.go_on(time, line)
        self.reply, self.reply_calls, self._answer_line, self.prompt_due = reply, False, None, False
        if time >= self.asked:
            self.asked = 0
        if self._calls.open:
            self._calls.open.clear()
        return found

    def spoke(
        self, said: str, stop_reason: str | None, time: int, line: int, *, marks_ends: bool
    ) -> list[Act]:
        """For a line of a reply that has made no call. `marks_ends`: earlier replies got a stop reason."""
        stopped = stop_reason in ("end_turn", "stop_sequence")
        if said and not said.isspace():
            self._answer_line = line
        elif not stopped:
            return []
        if not self._answer_line:
            return self.may_end(acts.TurnEnded(time, line, Ending.EMPTY, doubt=_NEXT_LINE))
        if ends_in_call_markup(said):
            ending = acts.TurnEnded(time, line, Ending.UNFINISHED, acts.CALL_AS_TEXT)
        else:
            ending = acts.TurnEnded(time, line, answer_line=self._answer_line)
        if stopped:
            return self.end(ending)
        # In older versions, a call may be yet to come.
        return [] if stop_reason else self.may_end(replace(ending, doubt=_LONG_CALL * marks_ends))

    def copied(self, line: int) -> list[Act]:
        """A reply is another log's, and so was the prompt before it."""
        self.copying, self.held = True, None
        return [] if self.asked else self.end(acts.TurnEnded(self.began or 0, line, Ending.UNKNOWN))

    def end(self, ending: acts.TurnEnded | acts.Resumed | acts.Closed) -> list[Act]:
        was_open, self.began, self.asked, self.prompt_due = self.began is not None, None, 0, False
        self.likely_end = None
        self._calls.open.clear()
        return [ending] if was_open or isinstance(ending, acts.Closed) else []

    def may_end(self, ending: acts.TurnEnded) -> list[Act]:
        """The turn is over unless the work goes on."""
        if self.began is None or self._calls.open:
            return []
        self.likely_end = ending
        return [replace(ending, tentative=True)]

    def ending(self, time: int, line: int) -> acts.TurnEnded:
        """For a record which says that the turn is over, but not how."""
        if self.likely_end:
            return replace(self.likely_end, time=time, line=line, doubt=0)
        was_silent = self.reply is not None and not (self.reply_calls or self._answer_line)
        return acts.TurnEnded(time, line, Ending.EMPTY if was_silent else Ending.COMPLETED)

    def stop_hooks_ran(self, time: int, line: int) -> list[Act]:
        """They run when a turn is over. One may have begun the next, which then has no reply yet."""
        if self.reply is None or self.asked or (self.likely_end and not self.likely_end.doubt):
            return []
        return self.may_end(self.ending(time, line))

    def close(self, time: int, line: int) -> list[Act]:
        was_cut = self._calls.open or self.asked
        found = self.end(acts.TurnEnded(time, line, Ending.KILLED, acts.CLOSED)) if was_cut else []
        return found + self.end(acts.Closed(time, line))

    def overtook(self, time: int) -> bool:
        """Whether a line is of the turn before. In any other case an older time is the clock's fault."""
        return self.prompt_due and time < (self.began or 0)
