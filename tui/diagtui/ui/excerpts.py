"""Puts a log's texts into rows and details, on a screen where the user has asked for them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from diagtui.ui.frame import GoalFrame
from diagtui_core.agent.act_history import ActHistory
from diagtui_core.agent.commands import gist_of
from diagtui_core.agent.event_calls import call_at, is_stood_for, latest_calls
from diagtui_core.agent.parsing import TextKind
from diagtui_core.snapshot import Cell, Tone, View
from diagtui_core.subjects.texts import LogTexts
from diagtui_core.tables import CALLS_LISTED, Detail, ListedCall, Span
from diagtui_core.timeline.outline import OutlineRow
from diagtui_core.wording.language import _
from diagtui_core.wording.text import clauses, noted

# A row is named after its latest calls, and a waterfall's latest rows are named.
_CALLS_IN_A_NAME, _SPANS_NAMED = 8, 200


def has_texts(frame: GoalFrame) -> bool:
    """A paused frame may be of a file that has since been rewritten."""
    return isinstance(frame.evidence.history, ActHistory) and frame.selection.evidence is frame.evidence


def shows_texts(frame: GoalFrame) -> bool:
    return frame.revealed and has_texts(frame)


def calls_of(row: OutlineRow, frame: GoalFrame, most: int = CALLS_LISTED) -> list[ListedCall]:
    if not isinstance(history := frame.evidence.history, ActHistory):
        return []
    return list(islice(latest_calls(history, row.round[0], row.last, frame.count), most))[::-1]


def row_name(row: OutlineRow, frame: GoalFrame) -> str:
    """The commands and files of a row's calls. Empty while they are hidden."""
    return _name(calls_of(row, frame, _CALLS_IN_A_NAME + 1), _texts(frame)) if shows_texts(frame) else ""


def text_finder(frame: GoalFrame) -> Callable[[int], str]:
    """For the filter: the command or file of the event at a position, wherever a replay stands."""
    history, texts = frame.evidence.history, LogTexts(frame.selection.shown_file, View(frame.view.as_of))
    assert isinstance(history, ActHistory)

    def text_at(position: int) -> str:
        call = None if is_stood_for(history, position) else call_at(history, position, position)
        return texts.call(call.place) if call else ""

    return text_at


def with_texts(detail: Detail, frame: GoalFrame, reveal_key: str) -> Detail:
    """The detail with its texts, or with the key that shows them."""
    has_any = detail.calls or detail.error_line or detail.answer_line or any(s.calls for s in detail.spans)
    if not (has_any and has_texts(frame)):
        return detail
    if not frame.revealed:
        hint = _("{key} shows commands, files and output").format(key=reveal_key)
        return replace(detail, commands=[Cell(hint, Tone.MUTED)])
    texts, calls = _texts(frame), detail.calls
    output = texts.text(TextKind.ERROR, detail.error_line) or texts.text(TextKind.ANSWER, detail.answer_line)
    # The output is that of the latest command that still fails, or else of the latest. It is listed last.
    last_uses = {texts.call(call.place): call for call in calls}.values()
    if lead := max(last_uses, key=lambda call: (call.failed, call.place.request_line), default=None):
        calls, output = [*(call for call in calls if call != lead), lead], texts.excerpt(lead.place).output
    return replace(
        detail,
        commands=_commands(calls, texts),
        output=[Cell(line) for line in output.splitlines()],
        spans=[
            *detail.spans[:-_SPANS_NAMED],
            *(_named(span, texts) for span in detail.spans[-_SPANS_NAMED:]),
        ],
    )


def _texts(frame: GoalFrame) -> LogTexts:
    return LogTexts(frame.selection.shown_file, frame.view)


def _name(calls: Sequence[ListedCall], texts: LogTexts) -> str:
    """What failed comes first, since the end of a name is often cut."""
    named = sorted(calls[-_CALLS_IN_A_NAME:], key=lambda call: not call.failed)
    found = [gist_of(texts.call(call.place)) for call in named]
    names = dict.fromkeys(text or call.tool for text, call in zip(found, named, strict=True))
    # Calls that differ may have more of their kind further back.
    goes_on = len(calls) > len(named) and len(names) > len(named) // 2
    return " + ".join([*names, *"…" * goes_on]) if any(found) else ""


def _named(span: Span, texts: LogTexts) -> Span:
    if not (name := _name(span.calls, texts)):
        return span
    return span._replace(label=f"{span.label if len(span.calls) == 1 else span.label.split()[0]} {name}")


def _commands(calls: Sequence[ListedCall], texts: LogTexts) -> list[Cell]:
    """Each distinct command or file once, in the order of their last uses."""
    said = [(texts.call(call.place), call.failed) for call in calls]
    uses, failures = Counter(text for text, _failed in said), Counter(text for text, failed in said if failed)
    cells = [Cell(_("Of the latest {count:,} calls:").format(count=len(calls)), Tone.MUTED)]
    cells *= len(calls) >= CALLS_LISTED
    for text in filter(None, _by_last_use(text for text, _failed in said)):
        failed = _("{count:,} failed").format(count=failures[text]) if failures[text] else ""
        note = clauses((f"×{uses[text]:,}", failed)) if uses[text] > 1 else None
        tone = Tone.WARNING if failures[text] else Tone.ACCENT
        cells += [Cell(line, tone) for line in noted(text, note).splitlines()]
    return cells


def _by_last_use(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(reversed(list(texts))))[::-1]
