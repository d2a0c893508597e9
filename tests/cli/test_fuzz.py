"""Whatever is damaged, no command crashes, shows a private text or lets an escape sequence through."""

import json
import re
import shutil

import pytest

import diagtui_core
from diagtui.ui.selection import Selection
from diagtui_core.errors import InputError
from diagtui_core.formats.server.poll import METRICS, READINESS
from diagtui_core.instants import Instant
from diagtui_core.snapshot import View
from diagtui_core.sources.zstandard import zstd
from tests.health_server import HealthServer, readiness
from tests.mutating import ROUNDS, mutated, mutated_document, seeded
from tests.recorded_agents import ROWS, home_of, log_of, row_id, row_named
from tests.run_server import Answer
from tests.support import RECORDINGS, ROOT

RECORDS = [
    *(path for path in sorted(RECORDINGS.glob("*/*")) if path.suffix in (".ndjson", ".sse")),
    *sorted(ROOT.glob("fixtures/cases/*.sse")),
    *(path for path in sorted(RECORDINGS.glob("observation/*.jsonl")) if path.name != "truth.jsonl"),
]
# Names that are shown: a stream's, and those by which an observation run's verifier counts.
NAMES = {
    ".sse": ("toolName", "type", "finishReason"),
    ".jsonl": ("kind", "stage", "outcome", "branch", "disposition", "mode", "errorCode"),
}
CONTENT = re.compile(rb'("(?:delta|inputTextDelta|city)": ?")')
BINDINGS = {
    "goals": [
        {
            "id": "g",
            "display_name": "PRIVATE",
            "repo": "project",
            "coordination": {"thread_agent_bindings": [{"thread_id": "t", "host_surface": "codex-cli"}]},
        }
    ],
    "session_bindings": [{"session_id": "s", "foreground_goal_id": "g"}],
}


@pytest.fixture
def survives(diagtui):
    def run(*commands, random):
        for words in commands:
            outcome = diagtui(*words, "--format", random.choice(("text", "json")))
            assert outcome.code in (0, 1, 2) and "--help" not in outcome.err, (words, outcome.err)
            assert not re.search(".{0,200}(PRIVATE|\x1b)", outcome.out + outcome.err), words

    return run


def assert_pages_are_private(path, random):
    try:
        subject = diagtui_core.read(path)
    except InputError:
        return
    selection = Selection(subject)
    history = selection.evidence.history
    for cursor in (None, random.randint(0, len(history))):
        view = selection.narrow(View(Instant(2**51), cursor))
        tables = [selection.table(page, view) for page in selection.pages]
        rows = [table.row(index) for table in tables for index in range(min(table.count, 50))]
        details = [(row.cells, row.detail and row.detail()) for row in rows]
        words = [view.words(finding) for finding in subject.snapshot(view).findings]
        assert "PRIVATE" not in repr((words, details, history.label_table, subject.at(view).choices()))


def with_plain_paths(data):
    """Paths that are looked in are shown."""
    return re.sub(rb'("(?:sessionDir|repo|common_runtime_root)": ")PRIVATE', rb"\1", data)


def damage(path, random):
    data = path.read_bytes()
    if path.suffix == ".json":
        data = with_plain_paths(mutated_document(data, random))
    elif path.suffix.startswith(".zst") and random.random() < 0.9:
        data = zstd.compress(mutated(zstd.decompress(data), random))
    else:
        data = mutated(data, random)
    path.write_bytes(data)


def readings_of(path, sound):
    return ("explain", path), ("usage", path), ("compare", path, sound), ("check", path), ("list", path)


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_ledger_a_stream_or_an_observation_run(survives, home, path):
    data, damaged = CONTENT.sub(rb"\1PRIVATE ", path.read_bytes()), home / path.name
    for random in seeded(path.name):
        damaged.write_bytes(mutated(data, random, NAMES.get(path.suffix, ())))
        survives(*readings_of(damaged, path), ("status", damaged, "--with-receipt"), random=random)
        assert_pages_are_private(damaged, random)


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_a_home_with_its_logs_registries_and_process_files(survives, home, monkeypatch, row):
    for seed, random in enumerate(seeded(row_id(row))):
        # A folder for each, since what was read of a side file is remembered by its path.
        monkeypatch.setenv("HOME", str(copy := shutil.copytree(home_of(row), home / str(seed))))
        files = sorted(path for path in copy.rglob("*") if path.is_file())
        for path in random.sample(files, random.randint(1, len(files))):
            damage(path, random)
        log = copy / log_of(row).relative_to(home_of(row))
        goal = [("explain", "--goal-id", row["goal_id"], "--agents")] if "goal_id" in row else []
        survives(*readings_of(log, log_of(row))[:3], ("list", "--agents"), *goal, random=random)
        assert_pages_are_private(log, random)
        shutil.rmtree(copy)


@pytest.mark.parametrize("name", ["hang-turn2", "killed-resumed", "subagent"])
def test_a_ledger_beside_its_log(survives, home, name):
    for random in seeded(name):
        copy = shutil.copytree(RECORDINGS / "harness" / name, home / "copy", dirs_exist_ok=True)
        damage(random.choice(sorted(path for path in copy.rglob("*") if path.is_file())), random)
        words = (copy / "ledger.ndjson", "--harness-home", copy / "dsh-home")
        survives(("explain", *words), ("usage", *words), ("compare", *words), random=random)


def test_a_refused_op_is_not_repeated_in_the_verifier_s_codes(diagtui, home):
    data = (RECORDINGS / "observation/healthy.jsonl").read_bytes()
    (path := home / "run.jsonl").write_bytes(re.sub(rb'"op": ?1\b', b'"op":"PRIVATE text"', data, count=1))
    said = diagtui("status", path, "--with-receipt", "--format", "json").out
    assert "op_(withheld)_unfinished" in said and "PRIVATE" not in said


def test_bindings_and_settings(survives, home):
    shutil.copytree(home_of(row_named("pi/tool-hung")), home, dirs_exist_ok=True)
    files = {
        home / ".loopx/registry.global.json": {**BINDINGS, "common_runtime_root": "."},
        home / ".loopx/goals/g/turn-sessions/run.json": {"session_id": "s", "host": "dsh"},
        home / ".pi/agent/settings.json": {"sessionDir": "~/.pi/agent/sessions"},
    }
    for random in seeded("bindings", 10 * ROUNDS):
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            data = mutated_document(json.dumps(content).encode(), random)
            path.write_bytes(with_plain_paths(data))
        commands = ("list", "--agents"), ("doctor", "--agents"), ("explain", "--goal-id", "g", "--agents")
        survives(*commands, random=random)


@pytest.mark.parametrize(
    ("flag", "sound"),
    [
        ("--stage-registry", "observation-registry.json"),
        ("--expect", "recordings/observation/expectations.json"),
    ],
)
def test_the_side_files_of_an_observation_run(survives, home, flag, sound):
    for random in seeded(flag, 10 * ROUNDS):
        data = mutated_document((ROOT / "fixtures" / sound).read_bytes(), random)
        # The user's own file, whose names are shown.
        (home / "side.json").write_bytes(data.replace(b"PRIVATE", b"plain"))
        survives(("explain", RECORDINGS / "observation/minimal.jsonl", flag, "side.json"), random=random)


def test_a_server_s_answers(survives):
    with HealthServer() as server:
        sound = server.answers | {
            # A single word that is an entry's only text passes for the tool's name.
            READINESS: readiness(["a", {"tool": "b"}], [{"name": "c", "why": "PRIVATE reason"}])
        }
        for random in seeded("server", 10 * ROUNDS):
            for endpoint, answer in sound.items():
                mutate = mutated if endpoint == METRICS else mutated_document
                server.answers[endpoint] = Answer(200, mutate(answer.body, random))
            survives(("server", server.url), ("check", "--server", server.url), random=random)
