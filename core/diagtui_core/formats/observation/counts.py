"""The counts in the verifier's summary."""

from collections import Counter
from typing import Any

from diagtui_core import limits
from diagtui_core.errors import check_room
from diagtui_core.formats.observation.javascript import ABSENT, Record, as_key
from diagtui_core.wording.language import _


class SummaryCounts:
    def __init__(self) -> None:
        self._counts: dict[tuple[Any, Any, Any], int] = {}

    def add(self, stage: object, kind: object, data: Record) -> None:
        outcome = _outcome(kind, data)
        try:
            self._counts[stage, kind, outcome] += 1
        except (KeyError, TypeError):
            key = as_key(stage), as_key(kind), None if outcome is None else as_key(outcome)
            if key not in self._counts:
                message = _("more than {limit:,} distinct stages and outcomes")
                check_room(len(self._counts), limits.DISTINCT_LABELS, message)
            self._counts[key] = self._counts.get(key, 0) + 1

    def tables(self) -> dict[str, dict[str, int]]:
        stages, kinds, outcomes = Counter[str](), Counter[str](), Counter[str]()
        for (stage, kind, outcome), count in self._counts.items():
            stages[stage] += count
            kinds[kind] += count
            if outcome is not None:
                outcomes[f"{stage}:{outcome}"] += count
        return {"stageCounts": dict(stages), "kindCounts": dict(kinds), "outcomeCounts": dict(outcomes)}


def _outcome(kind: object, data: Record) -> object:
    if kind == "failure":
        return f"{as_key(data.get('errorCode', ABSENT))}/{as_key(data.get('branch', ABSENT))}"
    for name in ("outcome", "branch", "disposition", "mode"):
        if (value := data.get(name)) is not None:
            return value
    return None
