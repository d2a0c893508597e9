"""The contract's rules for ids, tokens and sums, applied to records that already have the right types."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec.structs import asdict

from diagtui_core.formats.loopx.contract.records import (
    NO_SUMMARY,
    SUMMARY_TOKENS,
    EventRecord,
    InvalidLine,
    RunIdentity,
    Stats,
)
from diagtui_core.instants import parse_moment
from diagtui_core.wording.language import N_
from diagtui_core.wording.private_shapes import looks_private

Rule = Callable[[str], object]

# LoopX lets one trailing newline through on each.
is_id: Rule = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,120}\n?").fullmatch
is_token: Rule = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/-]{0,79}\n?").fullmatch
is_name: Rule = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/-]{0,200}\n?").fullmatch

NOT_AN_ID = N_("{field} is not an id: 1 to 121 letters, digits or _ . : -")
_NOT_A_TOKEN = N_("{field} is not a token: 1 to 80 letters, digits or _ . : / -")
_NOT_A_TIME = N_("{field} is not an ISO 8601 time with a zone")

# Every private shape that fits in an id has a colon, or one of these beginnings at a word start.
_PLAIN_IDS = re.compile(rb"(?:[A-Za-z0-9][A-Za-z0-9_.-]{0,120}+\n)*+")
_KEY_BEGINNING = re.compile(rb"\n(?:[asr]k[\n_]|npm_|github_|pypi\n|aiza|xox|gh._|a[ks]ia|eyj)")
# In lower case, with each word on a line of its own: a search is far quicker for one first character.
_TO_WORDS = bytes.maketrans(b".-", b"\n\n").lower()


def is_public(value: str, rule: Rule) -> bool:
    return bool(rule(value)) and not looks_private(value)


def all_plainly_public_ids(values: list[str]) -> bool:
    """Clears thousands of ids in two searches. False only means that each needs its own look."""
    joined = "\n".join(["", *values, ""]).encode(errors="replace")
    return (
        joined.count(b"\n") == len(values) + 1
        and _PLAIN_IDS.fullmatch(joined, 1) is not None
        and _KEY_BEGINNING.search(joined.translate(_TO_WORDS)) is None
    )


def event_fault(event: EventRecord) -> InvalidLine | None:
    summary = event.summary or NO_SUMMARY
    ids = [(name, getattr(event, name)) for name in ("provider_id", "observer_id", "goal_id", "session_id")]
    ids += [("agent_id", event.agent_id)] if event.agent_id is not None else []
    tokens = [
        (f"summary.{n}", value) for n in SUMMARY_TOKENS if isinstance(value := getattr(summary, n), str)
    ]
    references = [(f"source_refs.{name}", value) for name, value in (event.source_refs or {}).items()]
    times = [("observed_at", event.observed_at)]
    return (
        _first_broken(ids, is_id, NOT_AN_ID, "identity_invalid")
        or _first_broken(times, parse_moment, _NOT_A_TIME, "clock_invalid")
        or _first_broken(tokens, is_token, _NOT_A_TOKEN, "summary_invalid")
        or _first_broken(references, is_id, NOT_AN_ID, "source_ref_invalid")
        or _first_broken(
            ids + times + tokens + references,
            lambda value: not looks_private(value),
            N_("{field} looks like a credential or a local path"),
            "public_safety_violation",
        )
    )


def stats_fault(stats: Stats) -> InvalidLine | None:
    if stats.peak_buffered_event_count > stats.buffer_bound:
        return InvalidLine(N_("{field} is above buffer_bound"), field="peak_buffered_event_count")
    if sum(stats.rejected_by_reason.values()) != stats.rejected_event_count:
        return InvalidLine(N_("{field} does not add up to rejected_event_count"), field="rejected_by_reason")
    handled = stats.accepted_event_count + stats.rejected_event_count + stats.backpressure_drop_count
    if handled != stats.observed_event_count:
        return InvalidLine(N_("{field} is not accepted + rejected + dropped"), field="observed_event_count")
    if parse_moment(stats.emitted_at) is None:
        return InvalidLine(_NOT_A_TIME, field="emitted_at")
    return _declaration_fault(
        (stats.provider_id, stats.observer_id, stats.goal_id),
        stats.run_identity,
        stats.event_sources,
        stats.source_fields_consumed,
        stats.outbound_endpoints,
    )


@lru_cache(maxsize=32)
def _declaration_fault(
    ids: tuple[str, str, str],
    identity: RunIdentity,
    sources: tuple[str, ...],
    fields: tuple[str, ...],
    endpoints: tuple[str, ...],
) -> InvalidLine | None:
    """Judges the part of a stats line that an observer repeats unchanged."""
    named = list(zip(("provider_id", "observer_id", "goal_id"), ids, strict=True))
    named += [(f"run_identity.{name}", value) for name, value in asdict(identity).items()]
    lists = {"event_sources": sources, "source_fields_consumed": fields}
    for field, names in lists.items():
        if not names or len(set(names)) < len(names):
            return InvalidLine(N_("{field} is empty or repeats a name"), field=field)
    entries = [(f, name) for f, names in {**lists, "outbound_endpoints": endpoints}.items() for name in names]
    return _first_broken(named, is_id, NOT_AN_ID) or _first_broken(
        entries, is_name, N_("{field} holds an invalid name")
    )


def _first_broken(
    values: Iterable[tuple[str, str]], rule: Rule, cause: str, reason: str = ""
) -> InvalidLine | None:
    return next((InvalidLine(cause, reason, field) for field, value in values if not rule(value)), None)
