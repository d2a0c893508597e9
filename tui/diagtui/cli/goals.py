"""`diagtui list`: the goal table, printed once."""

from argparse import Namespace
from typing import Any

from diagtui import goal_table
from diagtui.cli.as_json import counts_json, finding_json, time_json
from diagtui.cli.output import Section, note, say, say_json, say_sections
from diagtui.cli.request import Request
from diagtui.glyphs import in_ascii
from diagtui_core.instants import iso
from diagtui_core.snapshot import View
from diagtui_core.watch.standing import Standing, standing_of
from diagtui_core.watch.subject import Subject


def run(args: Namespace) -> int:
    request = Request(args)
    board = request.board()
    board.read_all()
    as_of = request.clock.as_of().micros
    rows = [(standing_of(subject, request.view_of(subject)), subject) for subject in board.subjects]
    rows.sort(key=lambda row: row[0].attention(as_of))
    for remark in filter(None, (board.remark, *(subject.record.source.remark for subject in board.subjects))):
        note(remark)
    if args.format == "json":
        goals = [_as_json(row, subject, request.view_of(subject)) for row, subject in rows]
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


def _as_json(row: Standing, subject: Subject, view: View) -> dict[str, Any]:
    snapshot = row.snapshot
    return {
        "goal_id": snapshot.name if snapshot else None,
        "name": row.name,
        "source": row.source,
        "format": snapshot and snapshot.format,
        "condition": row.condition,
        "message": row.explanation or None,
        "stage": snapshot and snapshot.stage.word,
        "last_seen": time_json(row.last_seen),
        "visibility": snapshot and snapshot.visibility.word,
        "integrity": snapshot and snapshot.integrity.word,
        "worst_finding": snapshot and finding_json(snapshot.worst_open, view),
        "counts": counts_json(snapshot, subject, view) if snapshot else None,
        "sparkline": row.sparkline,
    }
