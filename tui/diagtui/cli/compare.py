"""`diagtui compare A B`: two runs side by side."""

from argparse import Namespace
from typing import Any

from diagtui.cli.as_json import breakdown_json, spent_json, time_json
from diagtui.cli.output import Section, say_json, say_sections, sections_of
from diagtui.cli.request import Request
from diagtui_core import limits
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.usage import unpriced_models
from diagtui_core.errors import InputError
from diagtui_core.formats.stamps import Stamp
from diagtui_core.reports.comparison import Comparison, Side, compare
from diagtui_core.reports.comparison_page import comparison_table, money_caveats_of
from diagtui_core.reports.fidelity import Fidelity
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _
from diagtui_core.wording.text import noted


def run(args: Namespace) -> int:
    if len(args.sources) + len(args.goal_id) != 2:
        raise InputError(_("compare needs two runs: each is a file or a --goal-id"))
    if args.sources == ["-", "-"]:
        raise InputError(_("only one of the two runs can come through a pipe"))
    request = Request(args)
    a, b = map(request.read, (*map(request.named, args.sources), *map(request.goal, args.goal_id)))
    view = request.view_of(a)
    comparison = compare(a, view, b, request.view_of(b))
    if args.format == "json":
        say_json(_as_json(comparison))
    else:
        names = [(letter, _name(subject, args.format)) for letter, subject in (("A", a), ("B", b))]
        sections = sections_of(comparison_table(comparison, view), ("", "A", "B", ""))
        sections.append(Section("", [(caveat,) for caveat in money_caveats_of(comparison)]))
        say_sections([Section("", names), *sections], args.format)
    return 0


def _name(subject: Subject, style: str | None) -> str:
    """A report that is pasted somewhere should not carry the folders of someone's machine."""
    source = subject.main.source
    name = source.goal or (source.path.name if style == "markdown" and source.path else source.name)
    return noted(name, subject.main.format)


def _as_json(comparison: Comparison) -> dict[str, Any]:
    a, b, calls, fidelity = comparison.a, comparison.b, comparison.calls, comparison.fidelity
    divergence = calls and calls.divergence
    return {
        "a": _side_json(a),
        "b": _side_json(b),
        "identity_differs": comparison.identity_differs,
        "identity_not_compared": comparison.identity_unknown,
        "findings_only_in": {"a": sorted(a.codes - b.codes), "b": sorted(b.codes - a.codes)},
        "calls_compared_by": calls and ("name" if calls.by_name else "arguments"),
        "diverges_at": divergence and {"call": divergence.call},
        "diverging_calls": divergence and {"a": _call_json(divergence.a), "b": _call_json(divergence.b)},
        "fidelity": fidelity and {"session_id": comparison.session, **_fidelity_json(fidelity)},
    }


def _side_json(side: Side) -> dict[str, Any]:
    snapshot, turns = side.snapshot, {how or "open": count for how, count in side.endings.items()}
    return {
        "name": side.name,
        "source": side.source,
        "format": snapshot.format,
        **spent_json(side.usage.totals),
        "unpriced_models": unpriced_models(side.usage.by_model),
        "in_trouble": spent_json(side.usage.in_trouble),
        "by_tool": breakdown_json(side.usage.by_tool),
        "identity": side.identity,
        "outlook": snapshot.outlook.value,
        "stage": snapshot.stage.word,
        "integrity": snapshot.integrity.word,
        "turns": turns if side.sessions else None,
        "findings": sorted(side.codes),
    }


def _call_json(call: ToolCall | None) -> dict[str, Any] | None:
    return {"tool": call.tool, "line": call.began.line} if call else None


def _fidelity_json(fidelity: Fidelity) -> dict[str, Any]:
    def listed(stamps: list[Stamp]) -> dict[str, Any]:
        first = stamps[: limits.RETAINED_PROBLEMS]
        events = [{"seq": s.seq, "time": time_json(s.time), "type": s.type} for s in first]
        return {"count": len(stamps), "events": events}

    return {
        "matched": fidelity.matched,
        "lost": listed(fidelity.lost),
        "not_flushed_yet": listed(fidelity.unflushed),
        "never_due": listed(fidelity.never_due),
        "not_in_log": listed(fidelity.surplus),
    }
