"""The ways in which reading is interrupted."""

import msgspec

# What decoding a damaged line can raise.
DAMAGE = (msgspec.DecodeError, ValueError, OverflowError, RecursionError)


class InputError(Exception):
    """Input that cannot be used. The message is one line, and holds no record content."""


class LimitExceeded(InputError):
    """A source went past one of the bounds in `limits`."""


class StartOver(Exception):
    """What was read so far no longer stands, and the source must be read from its first byte."""

    def __init__(self, notice: str = "") -> None:
        super().__init__(notice)
        self.notice = notice


def check_room(held: int, limit: int, message: str) -> None:
    """Raises if one more would pass the limit. `message` has a place for the limit."""
    if held >= limit:
        raise LimitExceeded(message.format(limit=limit))
