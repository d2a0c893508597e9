"""Folds like occurrences into one finding, and knows whether they still stand."""

from typing import NamedTuple


class Tally(NamedTuple):
    total: int
    line: int
    time: int
    # How many came since the last recovery, and the first and last turn among those.
    standing: int
    first_turn: int
    last_turn: int
    note: str


class Tallies(dict[str, Tally]):
    """By finding code. Part of a fold's state."""

    def copy(self) -> "Tallies":
        return Tallies(self)

    def add(self, code: str, line: int, time: int, turn: int, note: str = "", amount: int = 1) -> None:
        before = self.get(code) or Tally(0, line, time, 0, turn, turn, note)
        first_turn = before.first_turn if before.standing else turn
        self[code] = Tally(
            before.total + amount, before.line, before.time, before.standing + amount, first_turn, turn, note
        )

    def resolve(self, code: str) -> None:
        if code in self and self[code].standing:
            self[code] = self[code]._replace(standing=0)
