"""Translates the error that Claude Code writes in a reply's place: its kind, and when a limit resets."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.formats.claude.records import ClaudeLine
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_STATUS = re.compile(r"API Error:? \(?([45][0-9]{2})\b")
# Older versions tell the kind only in the text.
_KINDS = {
    "output token maximum": "max_output_tokens",
    "limit reached": "rate_limit",
    "hit your limit": "rate_limit",
    "Prompt is too long": "prompt_too_long",
    "Credit balance is too low": "billing_error",
    "Please run /login": "authentication_failed",
    "Request timed out": "timeout",
    "Connection error": "connection_error",
    "Unable to connect": "connection_error",
}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_RESETS_AT_EPOCH = re.compile(r"usage limit reached\|([0-9]{10})\b")
_RESETS_AT_CLOCK = re.compile(
    rf"resets? (?:at )?(?:(?P<month>{'|'.join(_MONTHS)}) (?P<day>[0-9]{{1,2}})(?:, [0-9]{{4}})?(?:,| at)? )?"
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2}))? ?(?P<half>[ap])m \((?P<zone>[\w/+-]{1,60})\)"
)


def failure_of(record: ClaudeLine, said: str, time: int, line: int) -> acts.TurnEnded:
    kind = record.api_error or (record.error if isinstance(record.error, str) else "")
    status = record.api_error_status
    if kind in ("", "unknown"):
        if known := _STATUS.match(said):
            kind, status = "HTTP", int(known[1])
        else:
            kind = next((known for words, known in _KINDS.items() if words in said), kind)
    if kind == "max_output_tokens":
        return acts.TurnEnded(time, line, Ending.CUT_SHORT)
    code = acts.THRASHING if kind == "autocompact_thrashing" else plain_name(kind)
    seconds = (record.quota_limits and record.quota_limits.resets_at) or _reset_in(said, time)
    resets_at = int(seconds) * SECOND if seconds else None
    return acts.TurnEnded(time, line, Ending.FAILED, f"{code} {status or ''}".strip(), resets_at)


def _reset_in(said: str, time: int) -> float | None:
    """In seconds. A time of day means the next such time, and is of no use without its zone."""
    if epoch := _RESETS_AT_EPOCH.search(said):
        return int(epoch[1])
    if not (time and (clock := _RESETS_AT_CLOCK.search(said))):
        return None
    hour, minute = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p"), int(clock["minute"] or 0)
    try:
        now = datetime.fromtimestamp(time // SECOND, ZoneInfo(clock["zone"]))
        reset = now.replace(hour=hour, minute=minute, second=0)
        if clock["month"]:
            month = _MONTHS.index(clock["month"]) + 1
            reset = reset.replace(year=now.year + (month < now.month), month=month, day=int(clock["day"]))
        elif reset < now.replace(second=0):
            reset += timedelta(days=1)
    except (KeyError, ValueError, OSError):
        return None
    return reset.timestamp()
