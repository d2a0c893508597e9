"""Translates the replies and results of one agent in the stream: the main one, or a subagent."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import ends_in_call_markup
from diagtui_core.formats.claude import text
from diagtui_core.formats.claude.calls import ClaudeCalls
from diagtui_core.formats.claude.failures import failure_of
from diagtui_core.formats.claude.headless.records import OutputLine, ReplyEvent
from diagtui_core.formats.claude.records import SYNTHETIC, ClaudeLine, ClaudeMessage, ResultFields
from diagtui_core.formats.claude.tokens import ReplyTokens


class AgentMessages:
    def __init__(self, name: str = "", parent: "AgentMessages | None" = None) -> None:
        self.name, self.parent = name, parent
        self.calls, self._tokens = ClaudeCalls(), ReplyTokens()
        self.calls.may_ask = False
        # How its turn ended, if the latest reply was its last. None if that made a call.
        self.ending: acts.TurnEnded | None = None
        # The latest reply, the one whose pieces are coming, and its model.
        self._reply: str | None = None
        self._streaming = self._model = ""

    def reply(self, record: OutputLine, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        if message.model == SYNTHETIC or record.is_api_error_message:
            if record.is_api_error_message or record.error:
                self.ending = failure_in(record, text.opening_of(message), time, line)
            return []
        if message.id in self._tokens.counted:
            found = self._tokens.revise(message, time, line)
        else:
            found = self._tokens.answer(message, time, line)
            self._reply, self.ending = message.id, acts.TurnEnded(time, line, Ending.EMPTY)
            self._model = message.model
            self.calls.open.clear()
        for block in () if isinstance(message.content, str) else message.content:
            if block.type == "tool_use":
                self.ending = None
                found += _unattended(self.calls.begin(block, time, line))
        if self.ending and (said := text.text_in(message).strip()):
            if ends_in_call_markup(said):
                self.ending = acts.TurnEnded(time, line, Ending.UNFINISHED, acts.CALL_AS_TEXT)
            else:
                self.ending = acts.TurnEnded(time, line, answer_line=line)
        return found or [acts.ModelWrote(time, line)]

    def piece(self, event: ReplyEvent, time: int, line: int) -> list[Act]:
        """A reply's closing piece has its real count of output tokens."""
        if event.message:
            self._streaming = event.message.id
        if event.type != "message_delta" or self._streaming != self._reply:
            return []
        closing = ClaudeMessage([], self._streaming, self._model, "end_turn", event.usage)
        return self._tokens.revise(closing, time, line)

    def results(
        self, record: OutputLine, message: ClaudeMessage, time: int, line: int
    ) -> dict[str, list[Act]]:
        """By the id of each call that the line ends."""
        beside = ResultFields(details=record.tool_use_result)
        return {
            block.tool_use_id: _unattended(self.calls.end(block, beside, time, line))
            for block in (() if isinstance(message.content, str) else message.content)
            if block.type == "tool_result" and block.tool_use_id in self.calls.open
        }


def failure_in(record: OutputLine, said: str, time: int, line: int) -> acts.TurnEnded:
    kind = record.error if isinstance(record.error, str) else None
    logged = ClaudeLine(
        type=record.type, api_error=record.api_error, api_error_status=record.api_error_status, error=kind
    )
    return failure_of(logged, said, time, line)


def _unattended(found: list[Act]) -> list[Act]:
    """Nobody is there to be asked, and what reads like a person's refusal is a signal's."""
    return [act for act in found if not isinstance(act, acts.PersonAsked | acts.Prompted)]
