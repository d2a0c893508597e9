"""`diagtui codes [CODE]`: the code map."""

from argparse import Namespace
from difflib import get_close_matches

from msgspec.structs import asdict

from diagtui.cli.output import Section, say_json, say_sections
from diagtui_core.errors import InputError
from diagtui_core.formats import code_map, look_up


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
        rows = [
            ("kind", f"{entry.kind}, {entry.format} format"),
            ("means", entry.meaning),
            *entry.whereabouts,
        ]
        say_sections([Section(entry.code, rows)], args.format)
    else:
        say_sections(code_sections(full=args.format == "markdown"), args.format)
    return 0


def code_sections(*, full: bool) -> list[Section]:
    """One table a format. In a terminal, each code gets the first sentence of its meaning."""
    sections = []
    for owner in dict.fromkeys(entry.format for entry in code_map().values()):
        entries = [entry for entry in code_map().values() if entry.format == owner]
        rows = [
            (entry.code, entry.kind, entry.meaning, entry.produced_by, entry.lands_in, entry.look_at)
            if full
            else (entry.code, entry.kind, entry.meaning.partition(". ")[0].rstrip("."))
            for entry in entries
        ]
        columns = ("Code", "Kind", "Means", "Comes from", "Lands in", "Look at")
        sections.append(Section(f"Format: {owner}", rows, columns if full else columns[:3]))
    return sections


def unknown_code(code: str) -> InputError:
    similar = get_close_matches(code, code_map())
    hint = f"did you mean {' or '.join(similar)}?" if similar else "`diagtui codes` lists them"
    return InputError(f"{code} is not a known code; {hint}")
