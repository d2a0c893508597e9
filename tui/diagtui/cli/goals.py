"""`diagtui list`: the goal table, printed once."""

from argparse import Namespace
from typing import Any

from diagtui import goal_table
from diagtui.cli.explain import finding_json
from diagtui.cli.output import Section, note, say, say_json, say_sections
from diagtui.cli.request import Request
from diagtui.glyphs import in_ascii
from diagtui_core.instants import iso
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.watch.standing import Standing, standing_of


def run(args: Namespace) -> int:
    request = Request(args)
    board = request.board()
    board.read_all()
    as_of = request.clock.as_of().micros
    rows = [(standing_of(reading, request.view_of(reading)), reading) for reading in board.readings]
    rows.sort(key=lambda row: row[0].attention(as_of))
    for remark in filter(None, (board.remark, *(reading.source.remark for reading in board.readings))):
        note(remark)
    if args.format == "json":
        goals = [_as_json(row, reading, request.view_of(reading)) for row, reading in rows]
        say_json(
            {"as_of": args.as_of or iso(as_of), "goals": goals, "searched": list(map(str, board.places))}
        )
    elif rows:
        spell = in_ascii if request.ascii else str
        cells = [[spell(cell.text) for cell in goal_table.cells_of(row, as_of)] for row, _ in rows]
        say_sections([Section("", cells, [column.title for column in goal_table.COLUMNS])], args.format)
    else:
        for line in goal_table.nothing_found(board.places):
            say(line.text)
    return 0


def _as_json(row: Standing, reading: Reading, view: View) -> dict[str, Any]:
    snapshot = row.snapshot
    return {
        "goal_id": snapshot.name if snapshot else None,
        "name": row.name,
        "source": row.source,
        "format": snapshot and snapshot.format,
        "condition": row.condition,
        "message": row.explanation or None,
        "stage": snapshot and snapshot.stage.word,
        "last_seen": None if row.last_seen is None else iso(row.last_seen),
        "visibility": snapshot and snapshot.visibility.word,
        "integrity": snapshot and snapshot.integrity.word,
        "worst_finding": snapshot and finding_json(snapshot.worst_open),
        "counts": reading.evidence.projection(None, view)["counts"] if snapshot else None,
        "sparkline": row.activity,
    }
