"""Evidence errors: listed one by one as the verifier does, and grouped by rule for people."""

from collections import Counter
from typing import NamedTuple

from diagtui_core import limits


class Fault(NamedTuple):
    """All the errors of one sort. `code`, `line` and `cause` are the first one's."""

    code: str
    line: int | None
    cause: str
    total: int = 1


class ErrorGroup:
    """The errors of one step of the verifier, in its order."""

    def __init__(self) -> None:
        self.listed: list[str] = []
        self.total = 0
        self._firsts: dict[str, Fault] = {}
        self._totals: Counter[str] = Counter()

    def add(self, prefix: str, number: int | str, rule: str, line: int, cause: str) -> None:
        self.total += 1
        if self.total <= limits.ERRORS_PER_GROUP:
            self.listed.append(f"{prefix}_{number}_{rule}")
        if rule not in self._firsts:
            self._firsts[rule] = Fault(fault_code(prefix, number, rule), line, cause)
        self._totals[rule] += 1

    def has(self, rule: str) -> bool:
        return rule in self._firsts

    def folded(self) -> dict[str, Fault]:
        return {rule: first._replace(total=self._totals[rule]) for rule, first in self._firsts.items()}


def fault_code(prefix: str, number: int | str, rule: str) -> str:
    """An `op` that is no number comes from a refused record, so it is not repeated outside the receipt."""
    return f"{prefix}_{number if isinstance(number, int) else 'N'}_{rule}"
