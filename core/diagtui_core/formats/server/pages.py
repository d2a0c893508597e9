"""One round's answers, as tables and as JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from diagtui_core.formats.server.poll import (
    ATTENTION,
    ENDPOINTS,
    METRICS,
    READINESS,
    FailureKind,
    Poll,
    Tools,
)
from diagtui_core.formats.server.problems import FAILING_PACKS, READY, is_switched_off
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import FACT_COLUMNS, Column, Detail, Row, Table, fact, heading
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import listing

_FAILINGS = {
    FailureKind.UNREACHABLE: N_("unreachable: {cause}"),
    FailureKind.ABSENT: N_("absent: {cause}"),
    FailureKind.REFUSED: N_("refused: {cause}"),
    FailureKind.NOT_UNDERSTOOD: N_("not understood: {cause}"),
}


def health_table(poll: Poll) -> Table:
    rows = [heading(_("Readiness")), *_readiness_rows(poll), heading(_("Work, by the list's first page"))]
    for state, count in (poll.attention or {}).items():
        tone = Tone.WARNING if count and state == "needs_action" else Tone.PLAIN
        rows.append(fact(state, _("at least {count:,}").format(count=count), tone))
    return Table.of(FACT_COLUMNS, rows if poll.attention else [*rows, _endpoint_row(poll, ATTENTION)])


def endpoints_table(poll: Poll) -> Table:
    return Table.of(FACT_COLUMNS, [_endpoint_row(poll, endpoint) for endpoint in ENDPOINTS])


def metrics_table(poll: Poll, rates: Mapping[str, float]) -> Table:
    columns = (
        Column(_("Metric"), 24, grow=1),
        Column(_("Value"), 14, right=True),
        Column(_("Per second"), 10, right=True),
    )
    if poll.metrics is None:
        why = _state_of(poll, METRICS).text if METRICS in poll.failures else _("Only the latest are kept.")
        return Table.of(columns, [], empty=why)
    series, names = poll.metrics.series, list(poll.metrics.series)

    def row(index: int) -> Row:
        name = names[index]
        value, rate = series[name].value, rates.get(name)
        cells = (Cell(name), Cell(_number(value)), Cell(_number(rate), Tone.ACTIVE if rate else Tone.MUTED))
        return Row(cells, detail=lambda: Detail(_("Metric"), text=f"{name} {cells[1].text}"))

    if poll.metrics.cut:
        return Table(columns, len(series), row, _("the answer is longer, and the rest is left out"))
    return Table(columns, len(series), row, "" if rates else _("a rate takes two rounds without a restart"))


def as_json(poll: Poll, rates: Mapping[str, float]) -> dict[str, Any]:
    readiness, metrics = poll.readiness, poll.metrics
    failed = {endpoint: failure.how.value for endpoint, failure in poll.failures.items()}
    return {
        "readiness": {
            "status": readiness and readiness.status,
            "packs": readiness and readiness.packs,
            "missing": readiness and readiness.missing and _distinct(readiness.missing),
            "argument_drift": readiness and readiness.argument_drift and _distinct(readiness.argument_drift),
        },
        "attention": poll.attention,
        "metrics": metrics
        and {name: {"value": s.value, "rate": rates.get(name)} for name, s in metrics.series.items()},
        "metrics_cut": metrics and metrics.cut,
        "endpoints": dict.fromkeys(ENDPOINTS, "read" if poll.time else None) | failed,
    }


def _readiness_rows(poll: Poll) -> Iterator[Row]:
    if READINESS in poll.failures or not poll.readiness:
        yield _endpoint_row(poll, READINESS)
    if readiness := poll.readiness:
        absent, status, packs = _("not in the answer"), readiness.status, readiness.packs
        yield fact(_("status"), status or absent, Tone.PLAIN if status in (None, *READY) else Tone.ERROR)
        yield fact(_("packs"), packs or absent, Tone.ERROR if packs in FAILING_PACKS else Tone.PLAIN)
        for label, tools in (
            (_("missing tools"), readiness.missing),
            (_("argument drift"), readiness.argument_drift),
        ):
            names = listing(_distinct(tools), None) if tools else ""
            yield fact(label, names or (_("none") if tools else absent), Tone.ERROR if names else Tone.PLAIN)


def _endpoint_row(poll: Poll, endpoint: str) -> Row:
    return fact(endpoint, *_state_of(poll, endpoint))


def _state_of(poll: Poll, endpoint: str) -> Cell:
    failure = poll.failures.get(endpoint)
    if failure is None:
        return Cell(_("read") if poll.time else _("no answer yet"))
    if is_switched_off(endpoint, failure):
        return Cell(_("absent: the list is switched off, which is no fault"), Tone.MUTED)
    return Cell(_(_FAILINGS[failure.how]).format(cause=failure.cause), Tone.WARNING)


def _distinct(tools: Tools) -> list[str]:
    return list(dict.fromkeys(tools.names))


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
