"""What a request costs at list prices. The prices are those that ship in `genai-prices`, or the user's own.

Money is a whole number of billionths of a US dollar, so that every breakdown adds up exactly.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated, SupportsFloat

from msgspec import Meta, Struct

from diagtui_core.instants import moment_of

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, TieredPrices

DOLLAR = 10**9
Rate = Annotated[float, Meta(ge=0, le=1e6)]
# Who is asked for a model: the maker that its name points to, then resellers, whose names have a prefix.
_PROVIDERS = (None, "aws", "openrouter")
_LATEST = datetime(9000, 1, 1, tzinfo=UTC)


class Rates(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens. A cache rate that is left out is that of input."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None

    def cost(self, input: int, cached: int, output: int, written: int, written_for_hour: int) -> int:
        """The counts are as in `acts.Tokens`."""
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        write_for_hour = write if self.cache_write_1h is None else self.cache_write_1h
        writing = (written - written_for_hour) * write + written_for_hour * write_for_hour
        millionths = (input - written) * self.input + writing + cached * read + output * self.output
        return round(millionths * (DOLLAR // 10**6))


class PriceList:
    """The library takes half a second to import, so that happens when the first price is asked for."""

    def __init__(self, own: Mapping[str, Rates] | None = None, *, deferred: bool = False) -> None:
        self._own = own or {}
        # Logs are read without prices until `load` is called, and `wanted` says that one has tokens.
        self.deferred, self.wanted = deferred, False

    def load(self) -> None:
        _listed("")
        self.deferred = False

    def rates(self, model: str, time: int, size: int) -> Rates | None:
        """For a request of `size` input tokens, at the prices of its time, or without one at the latest."""
        if model in self._own:
            return self._own[model]
        listed = _listed(model)
        price = listed(moment_of(time, UTC) if time else _LATEST) if listed else None
        if price is None:
            return None
        keys = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
        input, output, *caching = (_for_size(vars(price).get(key), size) for key in keys)
        return None if input is None or output is None else Rates(input, output, *caching)


@cache
def _listed(model: str) -> "Callable[[datetime], ModelPrice] | None":
    from genai_prices.data_snapshot import get_snapshot

    for provider in _PROVIDERS:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(model, None, provider, None)[1].get_prices
    return None


def _for_size(price: "SupportsFloat | TieredPrices | None", size: int) -> float | None:
    """A request past a tier's start pays that tier's rate for all its tokens."""
    if price is None:
        return None
    if hasattr(price, "__float__"):
        return float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if size > tier.start), price.base))
