"""A whole sentence whose values stay typed until someone reads it, in their language and their zone."""

from collections.abc import Mapping
from datetime import UTC, tzinfo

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
        return template.format(
            **{name: _Spelled(value, zone, seen_from) for name, value in self.values.items()}
        )


def phrase(template: str, /, **values: object) -> Phrase:
    return Phrase(template, values)


def counted(one: str, many: str, count: int, /, **values: object) -> Phrase:
    return Phrase(one, {"count": count, **values}, many)


def verbatim(text: str) -> Phrase:
    """For a sentence that has its words already."""
    return Phrase("{text}", {"text": text})


class _Spelled(Struct):
    value: object
    zone: tzinfo | None
    seen_from: int | None

    def __format__(self, spelling: str) -> str:
        match self.value, spelling:
            case int(micros), "time":
                if self.seen_from is None:
                    return clock_time(micros, self.zone)
                return dated_time(micros, self.zone, seen_from=self.seen_from)
            case int(micros), "elapsed":
                return elapsed(micros)
            case int(micros), "duration":
                return duration(micros)
            case int(number), _:
                return f"{number:,}"
            case Phrase() as inner, _:
                return inner.words(self.zone, self.seen_from)
            case tuple(items), _:
                return listing(
                    items, spell=lambda item: format(_Spelled(item, self.zone, self.seen_from), spelling)
                )
        return str(self.value)
