"""The Integrity page: the verdict, the receipt, and the lines that could not be read."""

from diagtui_core.formats.stream.ending import BRIEFLY
from diagtui_core.formats.stream.integrity import Verdict
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.tables import FACT_COLUMNS, Table, fact, heading
from diagtui_core.wording.text import plural


def integrity_table(verdict: Verdict, trouble: Trouble | None) -> Table:
    receipt, status = verdict.receipt, verdict.receipt["status"]
    rows = [heading("Verdict"), fact("status", status, verdict.badge.tone, code=status)]
    for code, line in verdict.reasons.items():
        why = trouble.message if trouble and trouble.code == code else BRIEFLY.get(code, code)
        rows.append(fact(code, why, Tone.ERROR, line=line, code=code))
    rows += [
        heading("Stream"),
        fact("ending", receipt["ending"], code=receipt["ending"]),
        fact("finish reason", receipt["finish_reason"] or "none"),
        fact("closed with [DONE]", "yes" if receipt["done"] else "no"),
        fact("frames", receipt["frames"]),
        fact("frames of unknown type", receipt["unknown_frames"]),
        fact("tool calls without a result", receipt["open_tool_calls"]),
    ]
    count, faults = verdict.unreadable
    if count:
        listed = f", from {len(faults):,} places listed" if count > len(faults) else ""
        rows.append(heading(plural(count, "unreadable line") + listed))
    rows += [
        fact(f"line {line:,}", cause, Tone.ERROR, line=line, code="frame_unreadable")
        for line, cause in faults
    ]
    return Table.of(FACT_COLUMNS, rows, "for the whole stream")
