"""Generated ledgers get the same answers from diagtui as from the real LoopX."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopx.capabilities import reliability_diagnostics as loopx

from diagtui_core.formats.loopx.contract import blocks
from diagtui_core.instants import Instant, iso, parse_instant
from diagtui_core.snapshot import View
from diagtui_core.timeline import fold
from tests import ledgers
from tests.ledgers import GOAL, at, event, lines, stats
from tests.support import read, view_at

seeds = st.integers(0, 2**32)
chunk_sizes = st.lists(st.sampled_from([1, 7, 100, 480, 3000, 1 << 20]), min_size=1, max_size=4).filter(
    lambda sizes: max(sizes) >= 100
)


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    path = tmp_path_factory.mktemp("oracle") / "ledger.ndjson"

    def answers(data, as_of=None):
        path.write_bytes(data)
        records, malformed = loopx.read_ledger_records(path)
        reading = loopx.read_ledger(records, goal_id=GOAL, malformed_line_count=malformed)
        return loopx.build_integrity_receipt(reading), loopx.build_diagnostic_projection(reading, as_of=as_of)

    return answers


@pytest.fixture(autouse=True)
def small_scale(monkeypatch):
    """Small ledgers must cross checkpoints too, and meet the decoder that is made for one writer."""
    monkeypatch.setattr(fold, "CHECKPOINT_EVERY", 5)
    monkeypatch.setattr(blocks, "_WORTH_A_DECODER", 1)


def ours(data, as_of=None, sizes=(1 << 20,), **options):
    ledger = read(data, sizes, "loopx", goal_id=GOAL, **options)
    return ledger.receipt(), ledger.projection(as_of, view_at(as_of))


@settings(max_examples=400)
@given(seeds, chunk_sizes, st.sampled_from([None, at(-5), at(400), "2026-09-01T14:10:00.0000005+02:00"]))
def test_damaged_and_disordered_ledgers_in_any_chunks(oracle, seed, sizes, as_of):
    rng = Random(seed)
    data = ledgers.damaged_file(rng, ledgers.reordered(rng, ledgers.random_records(rng, rng.randrange(40))))
    expected = oracle(data, as_of)
    assert ours(data, as_of, sizes) == expected
    assert ours(data, as_of, contract_only=True) == expected


@settings(max_examples=1500)
@given(seeds)
def test_a_record_with_one_field_changed(oracle, seed):
    rng = Random(seed)
    sound = [
        event(0, "tool_called", {"turn": 1, "tool_name": "bash"}, source_refs={"event_seq": "1"}),
        stats(1, 1, {"clock_invalid": 1}),
    ]
    data = lines(*sound, ledgers.mutated(rng, rng.choice(sound)))
    assert ours(data) == oracle(data)


@settings(max_examples=600)
@given(seeds, st.sampled_from([None, "agent-1"]), st.sampled_from([0, 1001, 2**70]))
def test_one_field_changed_in_the_midst_of_a_writer_s_run(oracle, seed, agent, uncertainty):
    clock = {"source": "observer_wall_clock", "uncertainty_ms": uncertainty}
    first, *later = (event(number, agent_id=agent, clock=clock) for number in range(4))
    rng = Random(seed)
    place = rng.randrange(3)
    later[place] = ledgers.mutated(rng, later[place])
    data = lines(first, *later, stats(4))
    assert ours(data, sizes=(len(lines(first)), 1 << 20)) == oracle(data)


PIECES_OF_PRIVATE_TEXT = """
    a C 9 _ - . : / :/ // x: tmp Users home private data workspace workspaces file path ak SK rk
    api access secret key token password refresh live test npm github_pat pypi AIza xoxb ghp AKIA asia eyJ
    sk_live_ npm_ github_pat_ pypi- xoxp- ghs_ api_key: token: eyJaaaaaaaaaa. aaaaaaaaaa. file:// path:/ /tmp/
"""
FRAGMENTS = [*PIECES_OF_PRIVATE_TEXT.split(), *("a" * count for count in (4, 9, 10, 11, 12, 15, 16, 19, 20))]


@settings(max_examples=300)
@given(seeds)
def test_private_looking_text(oracle, seed):
    rng = Random(seed)
    for _ in range(10):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 5)))
        data = lines(event(0, summary={"status": text}), event(1, source_refs={"ref_id": text}))
        assert ours(data)[0] == oracle(data)[0], text


@settings(max_examples=500)
@given(
    st.sampled_from(["2026-09-01", "20260901", "2026-W36-2", "2026-02-30", "0001-01-01", "9999-12-31"]),
    st.sampled_from("TTT t_\x1b"),
    st.sampled_from(["12:00:00", "120000", "12:00", "12", "23:59:60", "00:00:00"]),
    st.sampled_from(["", ".", ".5", ",123", ".123456", ".1234567", ".000000000001", ".9999999"]),
    st.sampled_from(
        ["Z", "Z", "z", "", "+00:00", "-0530", "+14", "+23:59", "+24:00", "-00:00:01.5", "+01:00:00.0000001"]
    ),
)
def test_spellings_of_time(oracle, day, separator, time, fraction, zone):
    data = lines(event(0, observed_at=day + separator + time + fraction + zone), event(1, seconds=0.124))
    assert ours(data, at(1)) == oracle(data, at(1))


@settings(max_examples=80)
@given(seeds, chunk_sizes)
def test_the_state_at_any_cursor_is_that_of_the_ledger_cut_there(oracle, seed, sizes):
    rng = Random(seed)
    records = ledgers.reordered(rng, ledgers.random_records(rng, rng.randint(1, 40)))
    ledger = read(lines(*records), sizes, goal_id=GOAL)
    timed = [(parse_instant(record["observed_at"]), record) for record in records if "observed_at" in record]
    for _ in range(6):
        cursor = Instant(rng.choice(timed)[0].micros + rng.choice([0, 0, -1, 1, 299_999_000, 300_000_000]))
        as_of = iso(cursor.micros)
        _, expected = oracle(lines(*(record for instant, record in timed if instant <= cursor)), as_of)
        projection = ledger.projection(as_of, View(cursor, ledger.count_until(cursor)))
        for part in ("stage", "counts", "stall", "repetition", "recovery"):
            assert projection[part] == expected[part]
        assert projection["integrity"]["status"] == ledger.receipt()["status"]
