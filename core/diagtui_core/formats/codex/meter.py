"""Tokens, context and rate limits. Codex logs a reply's tokens more than once; they are charged once."""

from collections.abc import Sequence

from diagtui_core.activity import RateLimit
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Tokens
from diagtui_core.agent.parsing import Pending, micros_at
from diagtui_core.formats.codex import records
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

# A log repeats its reviewer's tokens without giving that thread's id.
REVIEWER = "reviewer"


class TokenMeter:
    def __init__(self) -> None:
        # Until its own first reply, a fork's running totals are those of its parent.
        self.inherits = False
        self._responses: Pending[str | int, bool] = Pending()
        self._reviews: Pending[str | int, bool] = Pending()
        self._total: records.CodexUsage | None = None
        self._windows: records.RateLimitWindows | None = None
        self._limits: tuple[RateLimit, ...] = ()

    def charge(self, record: records.UsageRecord, time: int, line: int) -> Sequence[Act]:
        if record.usage is None or record.response_id in self._responses:
            return ()
        self._responses.put(record.response_id or line, True)
        return [acts.TokensUsed(time, line, tokens_of(record.usage), plain_name(record.model or ""))]

    def charge_reviewer(self, response: records.RawResponse, time: int, line: int) -> Sequence[Act]:
        """The reviewer's own log has these tokens too."""
        if not (response.guardian and response.token_usage) or response.response_id in self._reviews:
            return ()
        self._reviews.put(response.response_id or line, True)
        model = plain_name(response.guardian.model or "")
        used = acts.TokensUsed(time, line, tokens_of(response.token_usage), model)
        return [acts.InChild(time, line, REVIEWER, used), acts.Progressed(time, line)]

    def read(self, count: records.TokenCount, time: int, line: int) -> Sequence[Act]:
        gauged = acts.MetricsUpdated(time, line)
        found: list[Act] = [gauged]
        if (windows := count.rate_limits) and windows != self._windows:
            self._windows = windows
            if limits := _limits_in(windows):
                gauged.rate_limits = self._limits = limits
        if (info := count.info) and (last := info.last_token_usage):
            total = info.total_token_usage
            # After an overflow the total is only the size of the window, and the last is what filled it.
            gauged.context = (total if total and not total.input_tokens else last).total_tokens
            gauged.context_window = info.model_context_window
            # Older versions have no record for each reply.
            is_new = not (self._responses or self.inherits) and total != self._total
            if is_new and (last.input_tokens or last.output_tokens):
                found.append(acts.TokensUsed(time, line, tokens_of(last)))
            self._total = total
        return found

    def limit_resets_at(self, time: int) -> int | None:
        """Of the fullest window; where several are full, the last to reset."""
        windows = [(min(limit.used_percent, 100), limit.resets_at or 0) for limit in self._limits]
        return max((window for window in windows if window[1] > time), default=(0, None))[1]


def tokens_of(usage: records.CodexUsage) -> Tokens:
    cached = usage.cached_input_tokens
    fresh = max(usage.input_tokens - cached, 0)
    return Tokens(fresh, cached, usage.output_tokens, written=min(usage.cache_write_input_tokens or 0, fresh))


def _limits_in(windows: records.RateLimitWindows) -> tuple[RateLimit, ...]:
    return tuple(
        RateLimit(window.used_percent, window.window_minutes, _micros(window.resets_at) or None)
        for window in (windows.primary, windows.secondary)
        if window and window.used_percent is not None
    )


def _micros(time: int | str | None) -> int:
    return time * SECOND if isinstance(time, int) else micros_at(time)
