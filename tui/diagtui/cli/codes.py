"""`diagtui codes [CODE]`: the code map."""

import re
from argparse import Namespace
from difflib import get_close_matches

from msgspec.structs import asdict

from diagtui.cli.output import Section, say_json, say_sections
from diagtui_core.errors import InputError
from diagtui_core.formats import code_map, look_up
from diagtui_core.wording.language import _
from diagtui_core.wording.text import alternatives


def run(args: Namespace) -> int:
    entries = list(code_map().values())
    if args.code is not None:
        entry = look_up(args.code)
        if entry is None:
            raise unknown_code(args.code)
        entries = [entry]
    if args.format == "json":
        say_json({"codes": [asdict(entry) for entry in entries]})
    elif args.code:
        entry = entries[0]
        kind = _("{kind}, {format} format").format(kind=entry.kind, format=_format_name(entry.format))
        rows = [(_("kind"), kind), (_("means"), entry.meaning), *entry.whereabouts]
        say_sections([Section(entry.code, rows)], args.format)
    else:
        say_sections(code_sections(full=args.format == "markdown"), args.format)
    return 0


def code_sections(*, full: bool) -> list[Section]:
    """One table a format. In a terminal, each code gets the first sentence of its meaning."""
    sections = []
    for owner in dict.fromkeys(entry.format for entry in code_map().values()):
        entries = [entry.translated() for entry in code_map().values() if entry.format == owner]
        rows = [
            (entry.code, entry.kind, entry.meaning, entry.produced_by, entry.lands_in, entry.look_at)
            if full
            else (entry.code, entry.kind, re.split(r"\. |。", entry.meaning)[0].rstrip("."))
            for entry in entries
        ]
        columns = (_("Code"), _("Kind"), _("Means"), _("Comes from"), _("Lands in"), _("Look at"))
        title = _("Format: {format}").format(format=_format_name(owner))
        sections.append(Section(title, rows, columns if full else columns[:3]))
    return sections


def _format_name(owner: str) -> str:
    return _("any") if owner == "any" else owner


def unknown_code(code: str) -> InputError:
    if similar := get_close_matches(code, code_map()):
        message = _("{code} is not a known code; did you mean {likely}?")
        return InputError(message.format(code=code, likely=alternatives(similar)))
    return InputError(_("{code} is not a known code; `diagtui codes` lists them").format(code=code))
