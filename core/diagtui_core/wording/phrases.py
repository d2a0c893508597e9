"""A whole sentence whose values stay typed until someone reads it, in their language and their zone."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from string import Formatter

from msgspec import Struct

from diagtui_core.instants import clock_time, dated_time
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import duration, elapsed, listing


class Phrase(Struct, frozen=True):
    """A field of the template may name a spelling for microseconds: `time`, `elapsed` or `duration`."""

    template: str
    values: Mapping[str, object]
    # The template for any `count` but one.
    plural: str = ""

    def words(self, zone: tzinfo | None = UTC, seen_from: int | None = None) -> str:
        """A time gets its date too, unless that is the day of `seen_from`."""
        count = self.values.get("count")
        if self.plural and isinstance(count, int):
            template = ngettext(self.template, self.plural, count)
        else:
            template = _(self.template)
        return _Speller(zone, seen_from).vformat(template, (), self.values)


def phrase(template: str, /, **values: object) -> Phrase:
    return Phrase(template, values)


def counted(one: str, many: str, count: int, /, **values: object) -> Phrase:
    return Phrase(one, {"count": count, **values}, many)


def verbatim(text: str) -> Phrase:
    """For a sentence that has its words already."""
    return Phrase("{text}", {"text": text})


class _Speller(Formatter):
    def __init__(self, zone: tzinfo | None, seen_from: int | None) -> None:
        self._zone, self._seen_from = zone, seen_from

    def format_field(self, value: object, format_spec: str) -> str:
        match value, format_spec:
            case int(micros), "time" if self._seen_from is None:
                return clock_time(micros, self._zone)
            case int(micros), "time":
                return dated_time(micros, self._zone, seen_from=self._seen_from)
            case int(micros), "elapsed":
                return elapsed(micros)
            case int(micros), "duration":
                return duration(micros)
            case int(number), _:
                return f"{number:,}"
            case Phrase() as inner, _:
                return inner.words(self._zone, self._seen_from)
            case tuple(items), _:
                return listing(self.format_field(item, format_spec) for item in items)
        return str(value)
