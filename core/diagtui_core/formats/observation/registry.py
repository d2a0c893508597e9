"""The extension's stage registry: which stages exist, and which `data` fields each may carry."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from diagtui_core.formats.observation.javascript import is_integer, is_number
from diagtui_core.formats.observation.side_files import read_side_file
from diagtui_core.wording.language import _


class FieldRule(Struct, frozen=True, rename="camel"):
    type: Literal["string", "integer", "number", "boolean"]
    enum: frozenset[str | float | bool | None] | None = None
    min: float | None = None
    max: float | None = None
    max_length: int | None = None
    pattern: str | None = None
    nullable: bool = False

    def __post_init__(self) -> None:
        try:
            _compiled(self.pattern or "")
        except (re.error, OverflowError):
            raise ValueError(_("the pattern is not a regular expression that diagtui can read")) from None

    def admits(self, value: object) -> bool:
        if value is None:
            return self.nullable
        if self.type == "string":
            fits = type(value) is str and self._admits_text(value)
        elif self.type == "boolean":
            fits = type(value) is bool
        else:
            fits = (
                is_number(value)
                and (self.type == "number" or is_integer(value))
                and (self.min is None or value >= self.min)
                and (self.max is None or value <= self.max)
            )
        return fits and (self.enum is None or value in self.enum)

    def _admits_text(self, text: str) -> bool:
        # JavaScript counts a length in UTF-16 units.
        if (
            self.max_length is not None
            and len(text.encode("utf-16-le", "surrogatepass")) > 2 * self.max_length
        ):
            return False
        return self.pattern is None or _compiled(self.pattern).search(text) is not None


class DataSchema(Struct, frozen=True, rename="camel"):
    required: dict[str, FieldRule] = {}
    optional: dict[str, FieldRule] = {}
    variant_field: str | None = None
    variants: dict[str, "DataSchema"] = {}


class Stage(Struct, frozen=True):
    kind: Literal["boundary", "decision", "state", "failure"]
    data: DataSchema


Registry = Annotated[dict[str, Stage], Meta(min_length=1)]


def read_registry(path: Path) -> Registry:
    return read_side_file(path, _("stage registry"), Registry)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    # Python's `$` would let a final line feed through. Escapes and character classes are stepped over.
    strict = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]|\$", lambda m: r"\Z" if m[0] == "$" else m[0], pattern)
    return re.compile(strict, re.ASCII)
