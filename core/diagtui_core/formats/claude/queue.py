"""Translates Claude Code's queue: what a person types in mid-turn, and the notifications of jobs."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act
from diagtui_core.formats.claude.jobs import ClaudeJobs, notification_in
from diagtui_core.formats.claude.records import Attachment

# An operation seldom says which entry it takes, so all notifications share one key.
_NOTICE = hash("queue-operation")
# A job that was stopped, as at the program's exit, is not meant to wake the agent.
_WAKES_NOBODY = ("killed", "stopped")
# The host's own entries are markup or JSON, and a command is not for the model.
_NOT_TYPED = (b'"<', b'"{', b'"/')


class ClaudeQueue:
    def __init__(self, jobs: ClaudeJobs) -> None:
        self._jobs = jobs
        self.holds_notice = False
        self._holds_typed = self._logs_attachments = False

    def operate(self, operation: str | None, content: bytes, time: int, line: int) -> list[Act]:
        if operation not in (None, "enqueue"):
            typed, self._holds_typed = self._holds_typed, False
            # Versions that log no attachments show only so that the open turn was given a person's words.
            absorbed = typed and operation == "remove" and not self._logs_attachments
            return self.take_notice(time, line) + ([acts.Prompted(time, line)] if absorbed else [])
        if (notification := notification_in(content)) is None:
            self._holds_typed |= bool(content) and not content.startswith(_NOT_TYPED)
            return []
        found = self._jobs.notify(notification, time, line)
        if notification.status not in _WAKES_NOBODY:
            self.holds_notice = True
            found.append(acts.WakeupSet(time, line, _NOTICE, time))
        return found

    def attach(self, attachment: Attachment, time: int, line: int) -> list[Act]:
        self._logs_attachments = True
        if attachment.type != "queued_command":
            return []
        if notification := notification_in(bytes(attachment.prompt)):
            return self._jobs.notify(notification, time, line) + self.take_notice(time, line)
        is_typed = attachment.command_mode in (None, "prompt") and not attachment.is_meta
        return [acts.Prompted(time, line)] if is_typed else []

    def take_notice(self, time: int, line: int) -> list[Act]:
        held, self.holds_notice = self.holds_notice, False
        return [acts.WakeupCleared(time, line, _NOTICE)] if held else []
