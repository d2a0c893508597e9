"""Sets a result's totals against the replies that were counted, so that only the rest is added."""

from collections import Counter, defaultdict

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Tokens
from diagtui_core.formats.claude.headless.records import ModelTotals, OutputLine
from diagtui_core.wording.redaction import plain_name

Counts = Counter[str]
_FIELDS = ("input", "cached", "output", "written")


class RunTotals:
    def __init__(self) -> None:
        # By model: what the last result said, and what replies have shown since.
        self._reported: dict[str, Counts] = {}
        self._seen: defaultdict[str, Counts] = defaultdict(Counter)
        self._cost, self._provisional = 0.0, 0

    def note(self, found: list[Act]) -> None:
        for act in found:
            if isinstance(act, acts.ModelAnswered | acts.TokensUsed) and (tokens := act.tokens):
                seen = self._seen[act.model]
                for field in _FIELDS:
                    seen[field] += getattr(tokens, field)
                self._provisional += tokens.provisional

    def lose_run(self, line: int) -> list[Act]:
        """No later total includes a run that was killed, so its replies stay as they were counted."""
        self._seen.clear()
        self._provisional = 0
        return [acts.Billed(0, line, None)]

    def forget_session(self) -> None:
        self._reported, self._cost = {}, 0.0

    def settle(self, result: OutputLine, model: str, time: int, line: int) -> list[Act]:
        """`model` is the main agent's."""
        now: defaultdict[str, Counts] = defaultdict(Counter)
        window = None
        for name, totals in (result.model_usage or {}).items():
            # A suffix such as `[1m]` is in no reply.
            name = plain_name(name.partition("[")[0])
            now[name] += _counts(totals)
            window = totals.context_window if name == model else window
        if not now:
            return []
        before, seen = self._reported, self._seen
        # Totals with no room for both the earlier runs and this one are this run's alone.
        if _prompts(now) < _prompts(before) + _prompts(seen):
            before, self._cost = {}, 0.0
        if seen.keys() <= now.keys():
            rests = {name: now[name] - before.get(name, Counter()) - seen[name] for name in now}
        else:
            # The replies and the totals spell a model differently, as through a gateway.
            rests = {model: _sum(now) - _sum(before) - _sum(seen)}
        found: list[Act] = [
            acts.TokensUsed(time, line, Tokens(r["input"], r["cached"], r["output"], 0, r["written"]), name)
            for name, r in rests.items()
            if r
        ]
        cost = result.total_cost_usd or 0
        found += [
            acts.MetricsUpdated(time, line, model=model, context_window=window),
            acts.TokensUsed(time, line, Tokens(0, 0, 0, 0, provisional=-self._provisional)),
            acts.Billed(time, line, max(cost - self._cost, 0) if cost else None),
        ]
        self._reported, self._cost, self._provisional = now, cost, 0
        seen.clear()
        return found


def _counts(totals: ModelTotals) -> Counts:
    written = totals.cache_creation_input_tokens
    figures = (totals.input_tokens + written, totals.cache_read_input_tokens, totals.output_tokens, written)
    return Counter(dict(zip(_FIELDS, figures, strict=True)))


def _sum(by_model: dict[str, Counts]) -> Counts:
    return sum(by_model.values(), Counter())


def _prompts(by_model: dict[str, Counts]) -> int:
    return sum(counts["input"] + counts["cached"] for counts in by_model.values())
