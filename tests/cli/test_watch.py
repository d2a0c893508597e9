"""What `diagtui watch` tells, against a wall clock that the test moves."""

import json
import shutil

import pytest

from diagtui.cli.arguments import parse
from diagtui.cli.request import Request
from diagtui.cli.watch import Watch
from diagtui_core.instants import SECOND, parse_instant
from diagtui_core.subjects.subject import Subject
from tests.harness_logs import call, entry, header, log_path, plain, result
from tests.ledgers import START_MICROS, at, event, lines, store, work_a_turn, worked, written
from tests.recorded_agents import FILE_ROWS, home_of, log_of, row_id, row_named
from tests.support import RECORDINGS
from tests.ui.driving import append

TURN = (header(), entry(0, "turn/start"), entry(1, "step/start", step=1))


class Watched:
    def __init__(self, capsys, *words, now=START_MICROS + 60 * SECOND, style="json"):
        self.now, self._capsys, self._style, self.notes = now, capsys, style, ""
        self.request = request = Request(parse(["watch", *map(str, words), "--format", style]))
        request.clock.now = lambda: self.now
        self.watch = Watch(request)
        self.first = self.lines(0)

    def lines(self, after=0.5):
        self.now += int(after * SECOND)
        self.watch.scheduler.poll(self.now)
        while self.watch.scheduler.step(self.now):
            pass
        self.goes_on = self.watch.report()
        out, err = self._capsys.readouterr()
        self.notes += err
        return [json.loads(line) if self._style == "json" else line for line in out.splitlines()]

    def news(self, after=0.5):
        return [gist(line) for line in self.lines(after)]


def gist(line):
    return f"{line['change']} {line['finding']['code'] if 'finding' in line else line['state']}"


@pytest.fixture
def watched(capsys):
    return lambda *words, **settings: Watched(capsys, *words, **settings)


class Ledger:
    def __init__(self, root, *endings, goal="goal-a"):
        self.agent = worked(1, goal)
        self.path = store(root, written(self.agent), goal)
        self.work(*endings)

    def work(self, *endings):
        for ending in endings:
            work_a_turn(self.agent, ending)
        append(self.path, written(self.agent)[self.path.stat().st_size :])


@pytest.fixture
def log(tmp_path):
    path = log_path(tmp_path, suffix="")
    path.write_bytes(plain(*TURN))
    return path


def test_it_begins_with_the_present_and_old_trouble_is_no_news(watched, home):
    Ledger(home / ".loopx", "error", "completed", goal="recovered")
    Ledger(home / ".loopx", "error", goal="failing")
    watch = watched()
    assert {
        line["subject"]: (line["change"], [f["code"] for f in line["findings"]]) for line in watch.first
    } == {
        "recovered": ("started", []),
        "failing": ("started", ["turn_failed"]),
    }
    assert {"at", "subject", "change", "state"} <= watch.first[0].keys()
    assert watch.news(3) == watch.news(600) == []


def test_an_episode_is_told_once_and_the_next_one_again(watched, tmp_path):
    ledger = Ledger(tmp_path)
    watch = watched(ledger.path)
    steps = [
        (["error"], ["opened turn_failed"]),
        (["error"], []),
        (["completed"], ["resolved turn_failed"]),
        (["completed"], []),
        (["error"], ["opened turn_failed"]),
        (["completed", "error"], ["resolved turn_failed", "opened turn_failed"]),
        (["completed"], ["resolved turn_failed"]),
        # More than are kept apart, so the oldest are folded into one.
        *[(["error", "completed"], ["opened turn_failed", "resolved turn_failed"])] * 10,
    ]
    for endings, expected in steps:
        ledger.work(*endings)
        assert watch.news() == expected


@pytest.mark.parametrize("named", ["file", "goal", "nothing"])
@pytest.mark.parametrize("how", ["replaced", "moved away", "emptied", "half written"])
def test_a_file_that_is_written_anew_tells_nothing_new(watched, home, named, how):
    ledger = Ledger(home / ".loopx", "error")
    watch = watched(*{"file": [ledger.path], "goal": ["--goal-id", "goal-a"], "nothing": []}[named])
    ledger.work("completed", "error")
    assert watch.news() == ["resolved turn_failed", "opened turn_failed"]
    data = ledger.path.read_bytes()
    ledger.path.rename(home / "old")
    if how != "moved away":
        ledger.path.write_bytes(
            {"replaced": data, "emptied": b"", "half written": data[: len(data) // 2]}[how]
        )
    assert watch.news() == []
    ledger.path.write_bytes(data)
    assert watch.news() == watch.news(3) == watch.news(3) == []
    ledger.work("completed")
    assert watch.news() == ["resolved turn_failed"]


@pytest.mark.parametrize("named", [True, False])
def test_a_file_that_stays_away_is_missed_and_resolves_nothing(watched, home, named):
    ledger = Ledger(home / ".loopx", "error", "completed", "error")
    watch = watched(*["--goal-id", "goal-a"] * named)
    ledger.path.rename(home / "old")
    assert watch.news() + watch.news(3) == ["activity missing"]
    (home / "old").rename(ledger.path)
    assert watch.news() == ["activity idle", "integrity valid"]


def test_a_rotated_copy_in_the_folder_opens_nothing_again(watched, tmp_path):
    ledger = Ledger(tmp_path, "error")
    watch = watched(ledger.path.parent)
    shutil.copy(ledger.path, ledger.path.with_name("goal-a.1.ndjson"))
    assert watch.news() == ["started idle"]


def test_a_change_of_integrity_waits_for_the_writer_to_finish(watched, tmp_path):
    ledger = Ledger(tmp_path)
    watch = watched(ledger.path)
    append(ledger.path, b'{"half')
    assert watch.news() == []
    assert watch.news(2.5) == ["opened ledger_record_invalid", "integrity invalid"]
    append(ledger.path, b"\n{}\n")
    assert watch.news() == watch.news(3) == []


def test_working_and_resting_are_told_and_not_each_call(watched, log):
    watch = watched(log)
    assert list(map(gist, watch.first)) == ["started model_running"]
    for record in (call(2), result(3, 2)):
        append(log, plain(record))
        assert watch.news() == []
    append(log, plain(entry(4, "turn/end", reason={"kind": "completed"})))
    assert watch.news() == ["activity idle", "finished idle"]
    append(log, plain(entry(5, "turn/start", turn=2)))
    assert watch.news() == ["activity model_running"]


def test_a_stall_opens_by_the_clock_and_so_does_the_next(watched, log):
    append(log, plain(call(2)))
    watch = watched(log)
    assert watch.news(241) == []
    assert watch.news(2) == ["opened tool_stalled"]
    assert watch.news(600) == []
    append(log, plain(result(3, 2, second=900), call(4, second=901)))
    assert watch.news() == ["resolved tool_stalled"]
    assert watch.news(300) == ["opened tool_stalled"]


def test_a_clock_that_stays_ahead_is_one_episode(watched, log):
    watch = watched(log)
    told = []
    for seq in (2, 4):
        append(log, plain(call(seq, second=9_000 + seq), result(seq + 1, seq, second=9_001 + seq)))
        told += watch.news()
    assert [news for news in told if "clock" in news] == ["opened clock_ahead"]


@pytest.mark.parametrize("row", FILE_ROWS, ids=row_id)
def test_a_recording_is_told_in_turns_and_ends_as_explain_has_it(watched, diagtui, tmp_path, row):
    """Written a few lines at a time, and then all over again."""
    pieces = log_of(row).read_bytes().splitlines(keepends=True)
    path = tmp_path / log_of(row).name
    path.touch()
    watch = watched(path, "--as-of", row["as_of"], "--config", _without_stalls(tmp_path), now=_after(row))
    step, told = len(pieces) // 25 + 1, list(watch.first)
    for start in range(0, len(pieces), step):
        append(path, b"".join(pieces[start : start + step]))
        told += watch.lines(0)
    told += watch.lines(3)
    still_open = []
    for line in told:
        still_open += [finding["code"] for finding in line.get("findings", ())]
        if line["change"] == "opened":
            assert line["finding"]["code"] not in still_open
            still_open.append(line["finding"]["code"])
        elif line["change"] == "resolved":
            still_open.remove(line["finding"]["code"])
    words = ("--as-of", row["as_of"], "--config", _without_stalls(tmp_path), "--format", "json")
    findings = diagtui("explain", path, *words).json["findings"]
    assert sorted(still_open) == sorted(
        f["code"] for f in findings if not f["resolved"] and f["severity"] != "info"
    )
    assert "PRIVATE" not in json.dumps(told)
    path.unlink()
    path.write_bytes(b"".join(pieces))
    assert watch.news() == watch.news(3) == []


def _without_stalls(folder):
    (folder / "config.toml").write_text("[thresholds]\nstall_seconds = 1e8\n")
    return folder / "config.toml"


def _after(row):
    return parse_instant(row["as_of"]).micros


def test_new_goals_and_sessions_are_picked_up(watched, home):
    row = row_named("codex/same-call-loop")
    watch = watched("--agents", "--since", "99999d", now=_after(row))
    assert (watch.first, "nothing to watch yet" in watch.notes) == ([], True)
    Ledger(home / ".loopx", "error", "completed", "error")
    assert watch.news() == ["started idle", "opened turn_failed"]
    shutil.copytree(home_of(row), home, dirs_exist_ok=True)
    started, *others = watch.lines()
    assert (started["change"], started["subject"]) == ("started", row["session_id"])
    assert "opened tool_loop" in map(gist, others)


def test_sessions_that_were_there_are_no_news_although_found_after_the_goals(watched, monkeypatch):
    row = row_named("codex/goal-healthy-beside-unbound-loop")
    monkeypatch.setenv("HOME", str(home_of(row)))
    watch = watched("--agents", "--since", "99999d", now=_after(row))
    assert [line["change"] for line in watch.first] == ["started"] * 3
    assert watch.news(3) == []


def test_an_append_is_heard_by_its_own_subject_alone(watched, home, monkeypatch):
    ledgers = [Ledger(home / ".loopx", goal=f"goal-{n}") for n in range(80)]
    watch, stepped, step = watched(), [], Subject.step
    monkeypatch.setattr(Subject, "step", lambda self, now: stepped.append(self.name) or step(self, now))
    ledgers[7].work("error")
    scheduler = watch.watch.scheduler
    scheduler.file_changed(str(ledgers[7].path.resolve()))
    while scheduler.step(watch.now):
        pass
    assert set(stepped) == {"goal-7"}
    assert watch.news() == ["opened turn_failed"]
    assert len(set(stepped)) < len(ledgers) / 2
    # Where no event tells of them, the next look finds every change.
    for ledger in ledgers[8:]:
        ledger.work("error")
    assert watch.news() == ["opened turn_failed"] * 72


@pytest.mark.parametrize(
    ("fail_on", "endings", "fails"),
    [
        ("error", ["error"], True),
        ("turn_failed", ["error", "completed"], True),
        ("error,degraded", ["max-tokens"], False),
        ("warning", ["max-tokens"], True),
        ("unrecovered_error", ["error"], True),
    ],
)
def test_fail_on_ends_it_at_the_first_match(watched, tmp_path, fail_on, endings, fails):
    ledger = Ledger(tmp_path, "error", "completed")
    watch = watched(ledger.path, "--fail-on", fail_on)
    assert watch.goes_on
    ledger.work(*endings)
    assert watch.news()[0].startswith("opened")
    assert (watch.goes_on, watch.watch.failed, "FAILED" in watch.notes) == (not fails, fails, fails)


def test_fail_on_waits_for_a_record_and_through_a_rotation(watched, tmp_path):
    watch = watched("--goal-id", "goal-a", "--runtime-root", tmp_path, "--fail-on", "degraded,warning")
    assert list(map(gist, watch.first)) == ["started missing"]
    ledger = Ledger(tmp_path)
    watch.news()
    data = ledger.path.read_bytes()
    for content in (b"", data[:-40], data):
        ledger.path.write_bytes(content)
        assert (watch.news(), watch.goes_on) == ([], True)
    append(ledger.path, lines(event(0, observer_id="another")))
    watch.news()
    watch.news(3)
    assert watch.watch.failed


def test_what_the_record_cannot_show_is_said_once(watched, tmp_path):
    ledger = Ledger(tmp_path)
    watch = watched(ledger.path, "--fail-on", "tool_stalled", "--max-tokens", 10)
    ledger.work("completed")
    assert (watch.news(), watch.goes_on) == ([], True)
    assert (watch.notes.count("tool_stalled"), watch.notes.count("cannot be checked")) == (1, 1)


def test_a_time_budget_runs_out_by_the_clock(watched, log):
    watch = watched(log, "--max-time", "2m", "--fail-on", "over_budget")
    assert watch.news(59) == []
    assert (watch.news(2), watch.watch.failed) == (["opened over_budget"], True)


def test_a_token_budget_is_passed_once(watched, tmp_path):
    row = row_named("claude/long-healthy")
    pieces, path = log_of(row).read_bytes().splitlines(keepends=True), tmp_path / "log.jsonl"
    path.write_bytes(b"".join(pieces[:20]))
    half = (row["usage"]["input_tokens"] + row["usage"]["output_tokens"]) // 2
    watch, told = watched(path, "--max-tokens", half, now=_after(row)), []
    for start in range(20, len(pieces), 20):
        append(path, b"".join(pieces[start : start + 20]))
        told += watch.news()
    assert [news for news in told if "budget" in news] == ["opened over_budget"]


def test_a_line_of_text_stays_one_line_of_text(watched, tmp_path):
    path = tmp_path / "a\n\x1b[2J·b.sse"
    shutil.copy(RECORDINGS.parent / "cases/loop-cycle.sse", path)
    (line,) = watched(path, "--ascii", "--timezone", "+02:00", "--as-of", at(0), style="text").first
    assert line.startswith("2026-09-01T14:00:00+02:00 started a\\n") and "error tool_loop" in line
    assert line.isascii() and line.isprintable()


def test_sessions_that_consent_brings_to_light_are_no_news(watched, monkeypatch):
    row = row_named("codex/goal-healthy-beside-unbound-loop")
    monkeypatch.setenv("HOME", str(home_of(row)))
    watch = watched("--since", "99999d", now=_after(row))
    assert [gist(line) for line in watch.first] == ["started missing"] * 2
    watch.request.logs.agents = True
    lines = watch.lines() + watch.lines()
    assert [line["change"] for line in lines].count("started") == 1
    assert "opened" not in [line["change"] for line in lines]


def test_a_session_that_is_bound_later_brings_no_problem_twice(watched, home):
    row = row_named("codex/goal-two-threads-hung-tool")
    shutil.copytree(home_of(row), home, dirs_exist_ok=True)
    (registry,) = (home / ".loopx").glob("registry*.json")
    bound = registry.read_text()
    registry.write_text(bound.replace(row["session_id"], "another"))
    watch = watched("--agents", "--since", "99999d", now=_after(row))
    (alone,) = (line for line in watch.first if line["subject"] == row["session_id"])
    assert [finding["code"] for finding in alone["findings"]] == ["tool_stalled"]
    registry.write_text(bound)
    assert watch.news(2) + watch.news(2) + watch.news(3) == [
        "resolved log_not_found",
        "activity tool_running",
        "left joined_goal",
    ]


@pytest.mark.parametrize("name", ["codex/reverted", "codex/subagents-healthy", "claude/subagent-healthy"])
def test_a_session_s_further_files_start_no_other_subject(watched, home, name):
    row = row_named(name)
    first, *others = sorted(home_of(row).rglob("*.jsonl"), key=lambda log: (len(log.parts), log.name))
    shutil.copytree(home_of(row), home, dirs_exist_ok=True, ignore=lambda *_: [log.name for log in others])
    watch = watched("--agents", "--since", "99999d", now=_after(row))
    for log in others:
        shutil.copy(log, home / log.relative_to(home_of(row)))
    told = watch.first + watch.lines(2) + watch.lines(11)
    assert [line["subject"] for line in told if line["change"] == "started"] == [row["session_id"]]
    assert len(watch.watch.scheduler.subjects[0].readings) == len([first, *others])
