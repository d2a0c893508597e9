"""`diagtui status` and `diagtui receipt`: the contract's own answers, in LoopX's JSON."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from diagtui.cli.main_file import FileRequest
from diagtui.cli.output import Section, facts_section, note, say_json, say_sections
from diagtui_core.formats.loopx.goals.locate import ledger_ref
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import in_words

# The same on every ledger, so only JSON repeats them.
_CONSTANTS = (
    "schema_version",
    "capability_id",
    "goal_id",
    "mode",
    "authority",
    "write_scope",
    "worker_influence",
)
_LONGEST_LIST = 20


def run(args: Namespace) -> int:
    request = FileRequest(args)
    main = request.read_file()
    evidence, source, view = main.evidence, main.source, request.view_of_file(main)
    receipt = evidence.receipt(view)
    answer: dict[str, Any] = {
        "ok": True,
        "command": args.command,
        "goal_id": receipt.get("goal_id"),
        "ledger_ref": ledger_ref(source.path) if source.goal and source.path else source.name,
    }
    if args.until:
        answer |= {"until": args.until, "integrity_scope": "whole_ledger"}
    if args.command == "status":
        as_of = args.until if args.as_of is None else args.as_of
        answer["projection"] = evidence.projection(as_of, view)
    if args.command == "receipt" or args.with_receipt:
        answer["receipt"] = receipt
    damage = evidence.first_damage()
    if args.format == "json":
        say_json(answer)
        if damage and not evidence.history:
            note(damage)
    else:
        say_sections(_sections(answer, source.name, damage), args.format)
    return 0


def _sections(answer: dict[str, Any], source: str, damage: str | None) -> Iterator[Section]:
    about = {"goal": answer["goal_id"], "source": source, "first damage": damage}
    if "until" in answer:
        about["until"] = f"{answer['until']} (integrity is still the whole ledger's)"
    yield facts_section("", about)
    for part in ("projection", "receipt"):
        facts = answer.get(part, {})
        yield Section(
            part.capitalize(),
            [row for key in facts if key not in _CONSTANTS for row in _rows(key, facts[key])],
        )


def _rows(key: str, value: object) -> list[tuple[str, str]]:
    if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
        return [row for name, inner in value.items() for row in _rows(name, inner)]
    return [(screened(key), _format_value(value))]


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{screened(key)} {_format_value(inner)}" for key, inner in value.items()) or "none"
    if isinstance(value, list):
        more = f" and {len(value) - _LONGEST_LIST:,} more" if len(value) > _LONGEST_LIST else ""
        return ("; ".join(map(_format_value, value[:_LONGEST_LIST])) or "none") + more
    return in_words(value)
