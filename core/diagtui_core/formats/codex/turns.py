"""What the records of a turn have shown so far, and from that, how it ended."""

from msgspec import Struct

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.parsing import ends_in_call_markup
from diagtui_core.formats.codex import records
from diagtui_core.wording.redaction import plain_name


class CodexTurn(Struct, gc=False):
    id: str | None = None
    # A goal or a schedule began it.
    is_automatic: bool = False
    # It has a prompt or a call.
    worked: bool = False
    compacted: bool = False
    # The model was asked, and has written no text since.
    owes_reply: bool = False
    # The line of the last reply's message, which may be blank.
    message_line: int | None = None
    # It put a plan or a question to a person, which serves as its reply.
    asked_person: bool = False
    # Some versions log the error apart from the turn's end.
    error: records.TurnError | None = None

    @property
    def is_chore(self) -> bool:
        """A person only had it compact the context, or run a command of their own."""
        return not (self.worked or self.is_automatic) and (
            self.compacted or not (self.owes_reply or self.message_line)
        )

    def ending(self, end: records.TaskComplete, time: int, line: int, *, logs_errors: bool) -> acts.TurnEnded:
        ended, answer = acts.TurnEnded(time, line), (end.last_agent_message or "").strip()
        error = end.error or (None if answer else self.error)
        if error and error.message.endswith("max_output_tokens"):
            ended.how = Ending.CUT_SHORT
        elif error:
            ended.how, ended.code = Ending.FAILED, _error_kind(error)
        elif ends_in_call_markup(answer):
            ended.how, ended.code = Ending.UNFINISHED, acts.CALL_AS_TEXT
        elif answer or not self.owes_reply:
            ended.answer_line = line if answer else self.message_line
        elif not self.asked_person and (self.worked or not self.compacted):
            # In older versions a missing reply is the only trace of an error.
            ended.how = Ending.EMPTY if logs_errors or self.message_line else Ending.FAILED
        return ended


def _error_kind(error: records.TurnError) -> str:
    if not isinstance(info := error.codex_error_info, dict):
        return "" if info == "other" else plain_name(info or "")
    kind, status = next(iter(info.items()), ("", None))
    code = status.http_status_code if isinstance(status, records.Status) else None
    return f"{plain_name(kind)} {code or ''}".strip()
