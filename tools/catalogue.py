"""Brings the Chinese catalogue up to date with the source, and compiles it."""

import tomllib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from diagtui_core.wording.chinese import COMPILED
from diagtui_core.wording.codes import CONTEXT, WORDED

ROOT = Path(__file__).parent.parent
PO = COMPILED.with_suffix(".po")
PACKAGES = ("core/diagtui_core", "tui/diagtui", "themes/diagtui_themes")
KEYWORDS = {**DEFAULT_KEYWORDS, "phrase": None, "counted": (1, 2)}


def extract_codes(
    file: IO[bytes], *_keywords: object, **_options: object
) -> Iterator[tuple[int, str, list[str], list[str]]]:
    """Babel's extractor for a `codes.toml`."""
    for fields in tomllib.load(file).values():
        for name in WORDED:
            yield 0, "pgettext", [CONTEXT, fields[name]], []


def extracted() -> Catalog:
    """With the files in which each message stands, but no line numbers, which every edit would move."""
    template, methods = Catalog(), [("**.py", "python"), ("**/codes.toml", extract_codes)]
    for package in PACKAGES:
        for file, _line, message, _notes, context in extract_from_dir(
            ROOT / package, methods, None, KEYWORDS
        ):
            template.add(message, locations=[(f"{package}/{file}", None)], context=context)
    return template


def committed() -> Catalog:
    with PO.open("rb") as file:
        return read_po(file, abort_invalid=True)


def compiled(catalogue: Catalog) -> bytes:
    write_mo(output := BytesIO(), catalogue)
    return output.getvalue()


def update() -> None:
    catalogue = committed()
    catalogue.update(extracted(), update_creation_date=False)
    with PO.open("wb") as file:
        write_po(file, catalogue, width=0, include_lineno=False, ignore_obsolete=True)
    COMPILED.write_bytes(compiled(committed()))
    for message in catalogue:
        if message.id and (message.fuzzy or not "".join(message.string or "")):
            print(f"to translate: {message.id}")


if __name__ == "__main__":
    update()
