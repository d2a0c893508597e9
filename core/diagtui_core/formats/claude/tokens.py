"""Counts each reply's tokens once, although every line of a reply repeats them and may revise them."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Tokens
from diagtui_core.agent.parsing import Pending
from diagtui_core.formats.claude.records import ClaudeMessage, ClaudeUsage
from diagtui_core.wording.redaction import plain_name

_NOTHING = Tokens(0, 0, 0, 0)


class ReplyTokens:
    def __init__(self) -> None:
        # By the id of a recent reply: its largest counts, and how many of its advisors have been counted.
        self.counted: Pending[str, Tokens] = Pending()
        self._advisors: Pending[str, int] = Pending()
        # The replies that have had no line with a stop reason.
        self.unfinished = 0

    def answer(self, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        """For a reply's first line."""
        usage = message.usage
        tokens = None if usage is None else _tokens(usage, message.stop_reason is None)
        self.unfinished += 0 if tokens is None else tokens.provisional
        self.counted.put(message.id or str(line), _NOTHING if tokens is None else tokens)
        found: list[Act] = [acts.ModelAnswered(time, line, plain_name(message.model), tokens)]
        return (
            found + self._advice(message, usage.iterations, time, line)
            if usage and usage.iterations
            else found
        )

    def revise(self, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        """Whatever this line's usage has beyond the largest yet seen for its reply."""
        if (usage := message.usage) is None:
            return []
        found = self._advice(message, usage.iterations, time, line) if usage.iterations else []
        now, before = _tokens(usage, message.stop_reason is None), self.counted.get(message.id, _NOTHING)
        if now == before:
            return found
        most = Tokens(
            max(now.input, before.input),
            max(now.cached, before.cached),
            max(now.output, before.output),
            written=max(now.written, before.written),
            written_for_hour=max(now.written_for_hour, before.written_for_hour),
            provisional=min(now.provisional, before.provisional) if before.requests else now.provisional,
        )
        if most == before:
            return found
        self.counted.put(message.id, most)
        self.unfinished += most.provisional - before.provisional
        more = Tokens(
            most.input - before.input,
            most.cached - before.cached,
            most.output - before.output,
            most.requests - before.requests,
            most.written - before.written,
            most.written_for_hour - before.written_for_hour,
            provisional=most.provisional - before.provisional,
        )
        return [acts.TokensUsed(time, line, more, plain_name(message.model)), *found]

    def _advice(
        self, message: ClaudeMessage, iterations: list[ClaudeUsage], time: int, line: int
    ) -> list[Act]:
        """An advisor is another model that the server consulted. The reply's totals leave it out."""
        advisors = [usage for usage in iterations if usage.type == "advisor_message"]
        found: list[Act] = [
            acts.TokensUsed(time, line, _tokens(usage, False), plain_name(usage.model or message.model))
            for usage in advisors[self._advisors.get(message.id, 0) :]
        ]
        if found:
            self._advisors.put(message.id, len(advisors))
            found.append(acts.MetricsUpdated(time, line, model=plain_name(message.model)))
        return found


def _tokens(usage: ClaudeUsage, unfinished: bool) -> Tokens:
    written, kinds = usage.cache_creation_input_tokens or 0, usage.cache_creation
    for_hour = 0 if kinds is None else min(kinds.ephemeral_1h_input_tokens or 0, written)
    fresh, cached = (usage.input_tokens or 0) + written, usage.cache_read_input_tokens or 0
    return Tokens(fresh, cached, usage.output_tokens or 0, 1, written, for_hour, None, int(unfinished))
