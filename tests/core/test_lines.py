"""Framing gives the same lines, numbers and offsets however the bytes are cut."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from diagtui_core.sources.lines import OVERLONG, LineFramer
from tests.support import read, view_at

pieces = st.lists(st.sampled_from([b"a", b"bc", b"\n", b"\r", b"\r\n", b"x" * 9]), max_size=25).map(b"".join)


@settings(max_examples=500)
@given(pieces, st.lists(st.integers(0, 80), max_size=8), st.booleans())
def test_any_chunking(data, cuts, cr_ends_line):
    framer, framed = LineFramer(cr_ends_line=cr_ends_line, longest=16), []
    for start, stop in pairwise([0, *sorted(cuts), None]):
        for block in framer.feed(data[start:stop]):
            framed += zip(range(block.first, 999), block.offsets(), block.lines, strict=False)
    partial = framer.partial

    expected = (
        data.splitlines(keepends=True) if cr_ends_line else [line + b"\n" for line in data.split(b"\n")[:-1]]
    )
    tail = expected.pop() if expected and not expected[-1].endswith((b"\n", b"\r")) else b""
    tail = tail if cr_ends_line else data.rpartition(b"\n")[2]
    assert partial == (OVERLONG if len(tail) > 16 else tail)
    assert [number for number, _, _ in framed] == list(range(1, len(expected) + 1))
    for index, (_, offset, line) in enumerate(framed):
        assert offset == sum(map(len, expected[:index]))
        if line == OVERLONG:
            assert len(expected[index]) > 16
        else:
            assert len(line) <= 16
            assert line.rstrip(b"\r\n") == expected[index].rstrip(b"\r\n")


@given(st.binary(max_size=300))
def test_any_bytes_are_counted_as_invalid_lines(data):
    ledger = read(data, (7,), "loopx")
    filled = [line for line in data.splitlines() if line.decode(errors="replace").strip()]
    assert ledger.receipt()["ledger_invalid_record_count"] == len(filled)
    assert ledger.snapshot(view_at()).integrity.word == "invalid"
