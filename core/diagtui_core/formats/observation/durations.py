"""Notices an operation that took far longer than its kind usually does."""

from collections import Counter, defaultdict, deque
from statistics import median_low

from diagtui_core.instants import SECOND

# However many times the usual it is, nobody waits for less than this.
_NOTICEABLE = SECOND // 2
_SAMPLES = 9
# A kind that has been slow from its first time, this many times over, is just a slow kind.
_SLOW_TIMES_UNTIL_USUAL = 5


class SlowDetector:
    def __init__(self, slow_factor: float) -> None:
        self._factor = slow_factor
        # Recent durations by operation and, for one seen for the first time, by stage.
        self._recent: defaultdict[tuple[str, str], deque[int]] = defaultdict(lambda: deque(maxlen=_SAMPLES))
        self._never_quick = Counter[tuple[str, str]]()
        self._last_long = ("", -1, 0)

    def usual_if_slow(self, stage: str, name: str, begun: int, took: int, *, answered: bool) -> int | None:
        """The usual duration, if this one is far above it. `begun` is the position of its begin."""
        if took >= _NOTICEABLE // 2:
            inner_stage, inner_begun, inner_took = self._last_long
            if inner_stage != stage and inner_begun > begun and 2 * inner_took >= took:
                # A hook that waited for a request is neither slow itself nor a sample of its own pace.
                return None
            self._last_long = (stage, begun, took)
        if not answered:
            return None
        if took >= _NOTICEABLE and (usual := self._exceeded(stage, name, took)) is not None:
            return usual
        self._recent[stage, name].append(took)
        self._recent[stage, ""].append(took)
        return None

    def _exceeded(self, stage: str, name: str, took: int) -> int | None:
        own = self._recent.get((stage, name))
        samples = own or self._recent.get((stage, ""))
        if not samples or took < self._factor * (usual := median_low(samples)):
            return None
        if not own:
            self._never_quick[stage, name] += 1
            if self._never_quick[stage, name] > _SLOW_TIMES_UNTIL_USUAL:
                return None
        return usual
