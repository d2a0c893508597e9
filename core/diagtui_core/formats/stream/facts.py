"""The details shown of one frame: ids and flags, and of anything else only its kind and size."""

import re

import msgspec

from diagtui_core.formats.stream.frames import canonical, decode, is_known
from diagtui_core.formats.stream.sse import payload_of
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.sources.causes import without_lone_surrogates
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import size

_IDS = ("id", "messageId", "toolCallId", "approvalId", "mediaType", "inputEncoding")
_FLAGS = ("approved", "isAutomatic", "preliminary", "providerExecuted", "dynamic", "transient")
_CONTENT = (
    *("delta", "inputTextDelta", "input", "output", "errorText", "reason", "data", "parts", "citations"),
    *("url", "title", "filename", "sourceId", "kind", "signature", "approvalDescriptor", "inputSchemaInput"),
    *("messageMetadata", "providerMetadata", "toolMetadata"),
)
_ON_THE_LABEL = ("type", "toolName", "finishReason")
_KINDS = {
    b'"': N_("text"),
    b"{": N_("object"),
    b"[": N_("list"),
    b"t": N_("flag"),
    b"f": N_("flag"),
    b"n": "null",
}
_PLAIN_ID = re.compile(rb'"[\w.:/+|-]{1,100}"')


def frame_facts(line: bytes) -> list[tuple[str, Cell]]:
    """Nothing for a frame that is spread over several lines, or for a line that has changed since."""
    payload = without_lone_surrogates(payload_of(line) or b"")
    frame = decode(payload)
    if frame is None or not payload.startswith(b"{"):
        return []
    # Not even the names of fields are shown unless the SDK defines them.
    fields = msgspec.json.decode(payload, type=dict[str, msgspec.Raw]) if is_known(frame.type) else {}
    facts = [(name, _id(fields[name])) for name in _IDS if name in fields]
    facts += [(name, _flag(fields[name])) for name in _FLAGS if name in fields]
    facts += [(name, _outline(fields[name])) for name in _CONTENT if name in fields]
    if others := len(fields.keys() - _ON_THE_LABEL) - len(facts):
        unlisted = counted("{count} other field", "{count} other fields", others)
        facts.append((_("also"), Cell(unlisted.words(), Tone.MUTED)))
    return [*facts, (_("size"), Cell(size(len(payload))))]


def _id(value: msgspec.Raw) -> Cell:
    text = bytes(value)
    return Cell(screened(text[1:-1].decode())) if _PLAIN_ID.fullmatch(text) else _outline(value)


def _flag(value: msgspec.Raw) -> Cell:
    word = {b"true": _("yes"), b"false": _("no")}.get(bytes(value))
    return Cell(word) if word else _outline(value)


def _outline(value: msgspec.Raw) -> Cell:
    kind = _KINDS.get(bytes(value)[:1], N_("number"))
    content = msgspec.json.decode(value).encode() if kind == "text" else canonical(value)
    return Cell(_("{kind}, {size}, not shown").format(kind=_(kind), size=size(len(content))), Tone.MUTED)
