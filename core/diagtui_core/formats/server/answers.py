"""Reads the three answers. Only a few of their names are published, and those are found at any depth."""

import json
import math
import re
from collections import deque
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from diagtui_core import limits
from diagtui_core.formats.server.poll import WORK_STATES, Metrics, Readiness, Series, Tools
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import screened, withheld

_TOOL_LIKE = re.compile(r"(?!.*//)[A-Za-z_][\w.:/-]{0,99}", re.ASCII)
_LABEL_LIKE = re.compile(r"(?!.*//)[\w.:/+-]{0,100}", re.ASCII)
_A_TIME = re.compile(r"\d{4}-\d\d-\d\dT")
_PARTS = ("toolContracts", "packs", "missing", "argumentDrift")


class NotUnderstood(Exception):
    """Says why, and repeats nothing of the answer."""


def read_readiness(body: bytes) -> Readiness:
    document = _json(body)
    objects = list(_objects(document, _PARTS))
    # Any other `status` or `missing` may be that of some other check.
    holders = [found for found in objects if found.keys() & {"toolContracts", "packs", "argumentDrift"}]
    inside = _objects([holder.get("toolContracts") for holder in holders], _PARTS)
    contracts = [*inside, *(holder for holder in holders if "argumentDrift" in holder)]
    statuses = [_status(found) for found in (*islice(filter(_status, objects), 1), *holders)]
    packs = (_status(holder["packs"]) or _word(holder["packs"]) for holder in holders if "packs" in holder)
    readiness = Readiness(
        "degraded" if "degraded" in statuses else next(filter(None, statuses), None),
        next(filter(None, packs), None),
        _tools([found["missing"] for found in contracts if found.get("missing") is not None]),
        _tools([found["argumentDrift"] for found in contracts if found.get("argumentDrift") is not None]),
    )
    if readiness == Readiness():
        raise NotUnderstood(_("it has no status, toolContracts or packs"))
    return readiness


def read_attention(body: bytes) -> dict[str, int]:
    counts, document = dict.fromkeys(WORK_STATES, 0), _json(body)
    # What lies inside an item is the item's own business.
    queue, lists = deque([document]), []
    while queue:
        value = queue.popleft()
        if isinstance(value, dict) and value is not document and value.get("state") in WORK_STATES:
            counts[value["state"]] += 1
        else:
            queue.extend(_children(value))
            lists += [value] if isinstance(value, list) else []
    # Lists that are all empty are how it looks when there is no work.
    if not any(counts.values()) and (not lists or any(lists)):
        raise NotUnderstood(_("no item in it has a known state"))
    return counts


def read_metrics(body: bytes) -> Metrics:
    series: dict[str, Series] = {}
    lines = [line for line in body.decode("utf-8-sig", "replace").split("\n") if line.strip()]
    kept = [line for line in lines[: limits.METRIC_LINES] if len(line) <= limits.METRIC_LINE_BYTES]
    try:
        for family in text_string_to_metric_families("\n".join(kept)):
            for name, labels, value, *_rest in family.samples:
                pairs = ",".join(f'{_label(key)}="{_label(text)}"' for key, text in sorted(labels.items()))
                shown = _label(name) + (f"{{{pairs}}}" if pairs else "")
                is_counter = family.type == "counter" or (family.type != "gauge" and name != family.name)
                # Withheld labels can make two look alike.
                shown = f"{shown} #{len(series) + 1}" if shown in series else shown
                series[shown] = Series(float(value) if math.isfinite(value) else None, is_counter)
    except (ValueError, LookupError, OverflowError):
        raise NotUnderstood(_("it is not Prometheus text")) from None
    if not series:
        raise NotUnderstood(_("it holds no metric"))
    return Metrics(series, cut=len(kept) < len(lines))


def _json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise NotUnderstood(_("it is not JSON")) from None


def _children(value: Any, but: tuple[str, ...] = ()) -> list[Any]:
    if isinstance(value, dict):
        return [inner for key, inner in value.items() if key not in but]
    return value if isinstance(value, list) else []


def _within(value: Any, but: tuple[str, ...] = ()) -> Iterator[Any]:
    """The outermost first. What stands under the keys `but` is left out."""
    queue = deque([value])
    while queue:
        yield (found := queue.popleft())
        queue.extend(_children(found, but))


def _objects(value: Any, but: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    return (found for found in _within(value, but) if isinstance(found, dict))


def _status(value: Any) -> str | None:
    return _word(value.get("status")) if isinstance(value, dict) else None


def _word(value: Any) -> str | None:
    return _name(value.lower()) if isinstance(value, str) else None


def _name(text: str) -> str:
    return screened(text) if _TOOL_LIKE.fullmatch(text) else withheld()


def _label(text: str) -> str:
    return screened(text) if _LABEL_LIKE.fullmatch(text) else withheld()


def _tools(sets: list[Any]) -> Tools | None:
    entries: list[tuple[str, Any]] = []
    for found in filter(None, sets):
        if len(entries) + len(_children(found)) > limits.ANSWER_TOOLS:
            message = _("it lists more than the limit of {count:,} tools")
            raise NotUnderstood(message.format(count=limits.ANSWER_TOOLS))
        if isinstance(found, dict):
            entries += [(_name(key), [key, entry]) for key, entry in found.items()]
        else:
            entries += [(_tool_in(entry), entry) for entry in (found if isinstance(found, list) else [found])]
    # Numbers and times may be those of the check, and would make every answer news.
    texts = {
        repr(sorted(text for text in _within(entry) if isinstance(text, str) and not _A_TIME.match(text)))
        for _tool, entry in entries
    }
    digest = sha256(repr(sorted(texts)).encode()).hexdigest()[:16]
    return Tools(tuple(sorted(tool for tool, _entry in entries)), digest) if sets else None


def _tool_in(entry: Any) -> str:
    """An object's other texts may be private: one is shown if its key says so, or if there is no other."""
    if isinstance(entry, dict):
        fields = {key.lower(): value for key, value in entry.items()}
        named = [fields[key] for key in ("tool", "toolname", "tool_name", "name") if key in fields]
        texts = [value for value in named or fields.values() if isinstance(value, str)]
        entry = texts[0] if texts and (named or len(texts) == 1) else None
    return _name(entry) if isinstance(entry, str) else withheld()
