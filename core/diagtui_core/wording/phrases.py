"""Phrases: sentences whose values stay typed until they are shown, in the reader's language and zone."""

from collections.abc import Mapping
from datetime import UTC, tzinfo

from msgspec import Struct

from diagtui_core.instants import clock_time, dated_time
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import duration, elapsed, listing


class Phrase(Struct, frozen=True):
    """A template and its values. Microseconds take the format spec `time`, `elapsed` or `duration`."""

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
            **{name: _PhraseValue(value, zone, seen_from) for name, value in self.values.items()}
        )


def phrase(template: str, /, **values: object) -> Phrase:
    return Phrase(template, values)


def counted(one: str, many: str, count: int, /, **values: object) -> Phrase:
    return Phrase(one, {"count": count, **values}, many)


def verbatim(text: str) -> Phrase:
    """For a sentence that has its words already."""
    return Phrase("{text}", {"text": text})


class _PhraseValue(Struct):
    value: object
    zone: tzinfo | None
    seen_from: int | None

    def __format__(self, spec: str) -> str:
        match self.value, spec:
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
                    items, spell=lambda item: format(_PhraseValue(item, self.zone, self.seen_from), spec)
                )
        return str(self.value)
