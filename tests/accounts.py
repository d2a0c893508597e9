"""What must hold for every answer of `diagtui usage`."""

import pytest

BREAKDOWNS = ("by_turn", "by_tool", "by_model", "by_agent")
TOKEN_KEYS = ("input_tokens", "cached_tokens", "output_tokens")


def assert_adds_up(answer):
    totals = answer["totals"]
    for key, total in totals.items():
        for breakdown in BREAKDOWNS:
            known = [part[key] for part in answer[breakdown] if part[key] is not None]
            assert min(known, default=0) >= 0, (breakdown, key)
            if key == "cost_usd":
                assert sum(known) == pytest.approx(total or 0, abs=1e-10), breakdown
            else:
                assert known == [] if total is None else sum(known) == total, (breakdown, key)
        troubled = answer["in_trouble"][key]
        assert troubled is None or 0 <= troubled <= (total or 0), key
    if totals["input_tokens"] is None:
        assert answer["over_time"] is None
    else:
        assert sum(part["tokens"] for part in answer["over_time"]) == sum(map(totals.get, TOKEN_KEYS))
