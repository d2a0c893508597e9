"""The kind of a failed request. Its message is private, so only known words are taken from it."""

import re

from diagtui_core.instants import SECOND

_SEARCHED = 400
_HTTP_STATUS = re.compile(r"[1-5]\d\d\b")
_KINDS = re.compile(
    r"(?P<timeout>^request timed out)|(?P<usage_limit>usage.limit|quota)|(?P<rate_limit>rate.limit)"
    r"|(?P<overloaded>overloaded)|(?P<context_overflow>context.(?:length|window)|prompt is too long)"
    r"|(?P<connection>^(?:connection error|fetch failed|terminated|websocket))",
    re.IGNORECASE,
)
_WAIT = re.compile(r"Try again in ~?(\d{1,5}) min")


def error_kind(message: str) -> str:
    if status := _HTTP_STATUS.match(message):
        return f"HTTP {status[0]}"
    known = _KINDS.search(message, 0, _SEARCHED)
    return (known and known.lastgroup) or ""


def reset_time(message: str, time: int) -> int | None:
    wait = _WAIT.search(message, 0, _SEARCHED)
    return time + int(wait[1]) * 60 * SECOND if wait and time else None
