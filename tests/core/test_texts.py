"""Texts that are read back on request, the names of sessions, and the command that reaches one."""

import gzip
import json
import os
import re
import shlex
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from diagtui_core.activity import Liveness
from diagtui_core.agent.commands import gist_of, without_document
from diagtui_core.agent.parsing import TextKind
from diagtui_core.evidence import Options
from diagtui_core.reading import Reading
from diagtui_core.sources.opening import path_source
from diagtui_core.sources.streamed import pipe_source
from diagtui_core.sources.zstandard import zstd
from diagtui_core.subjects.names import subject_names
from diagtui_core.subjects.reach import reach_command
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import summary_of
from diagtui_core.subjects.texts import Excerpt, LogTexts, Texts
from tests.core.test_gemini import Chat
from tests.core.test_headless import STARTED, ClaudeRun, command, completed, item, joined
from tests.desk import DESK_AS_OF, DESK_ROWS, desk_log, subject_of
from tests.host_logs import HOST_LOGS, Claude, Codex, Pi
from tests.opencode_logs import Talk, Writer
from tests.revealing import CREDENTIALS, SECRET
from tests.support import view_at

NOW = view_at(DESK_AS_OF)
SHELLS = {"dsh": "bash", "codex": "exec_command", "claude": "Bash", "pi": "bash"}


def excerpts(subject, view=NOW):
    texts = LogTexts(subject.main, view)
    return [texts.excerpt(call.place) for call in subject.main.evidence.head.calls.requested()]


def runs(count, padding=0):
    log = Claude()
    steps = (log.step(key, "Bash", said="x\n" * padding + f"out {key}") for key in range(count))
    return log.prompt() + b"".join(steps)


def saved(data, name="log.jsonl"):
    Path(name).write_bytes(data)
    return Path(name)


@pytest.mark.parametrize("row", DESK_ROWS, ids=lambda row: row["name"])
def test_no_call_of_the_desk_shows_what_is_never_shown(row):
    found = excerpts(subject_of(desk_log(row["name"])))
    assert found and all(excerpt.call for excerpt in found)
    assert "PRIVATE" not in str(found) and "FAKESECRET" not in str(found)


def with_every_field(host, text):
    """A log that has `text` as a title, a command, its output, an error and an answer."""
    if host == "gemini":
        chat = Chat().run(text, text).line({"$set": {"summary": text}}).reply(text)
        return chat.prompt().message("error", f"[API Error: {text}]").data
    if host == "claude-headless":
        call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": text}}
        run = ClaudeRun().init().reply(call).returned("a", text).say(text).result(result=text)
        return joined(*run.init("2").result(is_error=True, terminal_reason="api_error", result=text).lines)
    if host == "codex-headless":
        answer, failed = (
            item(1, type="agent_message", text=text)[1],
            {"type": "turn.failed", "error": {"message": text}},
        )
        return joined(*STARTED, *command(0, text, text), answer, completed(), *STARTED, failed)
    log = HOST_LOGS[host]()
    start = log.header + log.prompt() + log.step(1, SHELLS[host], said="PRIVATE 1")
    if host == "dsh":
        said = {"content": [{"type": "text", "text": "PRIVATE"}]}
        answer = log._event("assistant/message", message=said) + log.finish()
        error = log._event("turn/end", reason={"kind": "error", "error": {"message": "PRIVATE"}})
    else:
        answer, error = log.finish(), log.fail()
    title = {
        "dsh": lambda: log._event("session/title", title="PRIVATE"),
        "codex": lambda: log._record("event_msg", type="thread_name_updated", thread_name="PRIVATE"),
        "claude": lambda: _encoded({"type": "ai-title", "aiTitle": "PRIVATE", "sessionId": log.id}),
        "pi": lambda: _encoded({"type": "session_info", "id": "t", "name": "PRIVATE"}),
    }[host]()
    data = (start + answer + title + log.prompt() + error).decode()
    # Codex holds a call's arguments as JSON inside JSON.
    once, twice = json.dumps(text)[1:-1], json.dumps(json.dumps(text))[1:-1]
    return re.sub(r'(\\"PRIVATE 1\\")|PRIVATE(?: 1)?', lambda mark: twice if mark[1] else once, data).encode()


def _encoded(record):
    return json.dumps(record).encode() + b"\n"


def every_text(host, text):
    with tempfile.TemporaryDirectory() as folder:
        if host == "opencode":
            talk = Talk(Writer(Path(folder, "opencode.db")), title=text).run(text, text).ask().say(text).end()
            subject = (
                talk.prompt().ask().end(None, error={"name": "APIError", "data": {"message": text}}).subject()
            )
            talk.writer.sql.close()
        else:
            subject = subject_of(saved(with_every_field(host, text), f"{folder}/log.jsonl"))
        texts, snapshot, ((call, output),) = (
            LogTexts(subject.main, NOW),
            subject.snapshot(NOW),
            excerpts(subject),
        )
        answer = texts.text(TextKind.ANSWER, subject.main.evidence.head.turns[0].answer_line)
        error = Texts(subject, NOW).finding(snapshot.cause).output
        title = [] if host.endswith("-headless") else [Texts(subject, NOW).title(snapshot.session)]
        return [*title, call, output, answer, error]


NUISANCES = st.sampled_from(
    [
        "\x1b[31m",
        "\x1b]8;;x\x07",
        "\x9b2J",
        "\u202e",
        "\x00",
        "[/]",
        "[bold]",
        "<b>",
        "字" * 3_000,
        "a " * 40_000,
    ]
)


@pytest.mark.parametrize("host", [*HOST_LOGS, "gemini", "opencode", "claude-headless", "codex-headless"])
@settings(max_examples=25)
@given(parts=st.lists(st.sampled_from(CREDENTIALS) | NUISANCES, min_size=1, max_size=5))
def test_every_field_of_every_host_is_masked_printable_and_bounded(host, parts):
    for text in every_text(host, "\n".join(("echo mark", *parts, "mark"))):
        assert "mark" in text and len(text) <= 2_000 and text.replace("\n", "").isprintable()
        assert SECRET[:4] not in text and SECRET[-4:] not in text


PACKINGS = {
    "gzip": gzip.compress,
    "one zstd frame": zstd.compress,
    "a zstd chain": lambda data: b"".join(map(zstd.compress, data.splitlines(keepends=True))),
    "frames that cut lines": lambda data: b"".join(
        zstd.compress(data[at : at + 50_000]) for at in range(0, len(data), 50_000)
    ),
    "CRLF and a BOM": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_a_packed_log_has_the_same_texts_in_any_order(pack):
    subject = subject_of(saved(pack(runs(60, padding=30_000))))
    texts, calls = LogTexts(subject.main, NOW), subject.main.evidence.head.calls.requested()
    for key in (59, 0, 30, 31, 29, 45):
        call, output = texts.excerpt(calls[key].place)
        assert call == f"PRIVATE {key}" and output.endswith(f"\nout {key}")


def test_reading_on_through_one_zstd_frame_does_not_enter_it_again_and_again(monkeypatch):
    subject, entered, enter = subject_of(saved(zstd.compress(runs(120, padding=30_000)))), [], zstd.open
    texts, calls = LogTexts(subject.main, NOW), subject.main.evidence.head.calls.requested()
    monkeypatch.setattr(zstd, "open", lambda file: entered.append(file) or enter(file))
    assert [texts.call(call.place) for call in calls[20:]] == [f"PRIVATE {key}" for key in range(20, 120)]
    assert len(entered) == 1


def test_a_pipe_has_its_texts():
    source, sink = os.pipe()
    os.write(sink, runs(1))
    os.close(sink)
    subject = Subject(Reading(pipe_source(source, follow=False), Options()))
    subject.read_all()
    os.close(source)
    assert excerpts(subject) == [("PRIVATE 0", "out 0")]


def test_a_replay_has_nothing_from_after_its_cursor():
    subject = subject_of(desk_log("claude-done-on-red"))
    log, session = subject.main.evidence, subject.name
    place = subject.snapshot(NOW).activity.last_check_call
    running = view_at(DESK_AS_OF, cursor=log.history.position_at(place.result_line, None))
    call, output = LogTexts(subject.main, NOW).excerpt(place)
    assert "FAILED" in output and LogTexts(subject.main, running).excerpt(place) == (call, "")
    assert (Texts(subject, NOW).title(session), Texts(subject, running).title(session)) == (
        "UK postcodes",
        "",
    )
    assert Texts(subject, running).last_answer(subject.snapshot(NOW).activity) == ""


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
@pytest.mark.parametrize("follow", [False, True])
def test_a_file_that_has_changed_shows_nothing_and_one_that_has_grown_still_does(pack, follow):
    log = Codex()
    data = pack(log.header + log.prompt() + log.step(1, "exec_command"))
    grown, rewritten = (subject_of(saved(data, name), follow) for name in "ab")
    saved(data + pack(log.finish()), "a")
    saved(pack((zstd.decompress(data) if pack is not bytes else data).replace(b"PRIVATE", b"ANOTHER")), "b")
    os.utime("b", (1, 1))
    assert (excerpts(grown), excerpts(rewritten)) == ([("PRIVATE 1", "PRIVATE 1")], [Excerpt()])


def test_a_redraw_reads_no_file(monkeypatch):
    subject = subject_of(saved(runs(2)))
    first = excerpts(subject)
    monkeypatch.setattr(subject.main.source, "read_line_at", None)
    assert excerpts(subject) == first == [("PRIVATE 0", "out 0"), ("PRIVATE 1", "out 1")]


def test_a_subagent_s_trouble_has_the_text_of_its_own_log(home):
    parent, child = Codex(1), Codex(2, parent=Codex(1).id)
    child.write(home, child.prompt(), child.call(7, "exec_command"))
    subject = subject_of(parent.write(home, parent.prompt(), parent.step(1), parent.child(child.id)))
    (stall,) = (f for f in subject.snapshot(NOW).findings if f.subagent and f.call)
    assert Texts(subject, NOW).finding(stall) == ("PRIVATE 7", "")


def test_a_written_file_s_contents_go_and_the_commands_after_them_stay():
    command = "cat > a.py <<'EOF'\nPRIVATE\nEOF\nrm -rf build"
    assert without_document(command) == "cat > a.py <<'EOF'\n…\nEOF\nrm -rf build"
    assert without_document("python <<EOF\nprint(1)\nEOF") == "python <<EOF\nprint(1)\nEOF"


def test_a_gist_leaves_out_variables_and_cd_but_never_a_command():
    assert gist_of("cd app && CI=1 make\ntest") == "make test"
    assert [gist_of(c) for c in ("A=$(rm x) ls", "A=1;rm x")] == ["A=$(rm x) ls", "A=1;rm x"]


def test_only_twins_get_a_piece_of_their_ids():
    names = ("claude-failing", "codex-untested", "pi-hung", "claude-green")
    assert subject_names([summary_of(subject_of(desk_log(name)), NOW) for name in names]) == [
        "invoicing · fix/vat-rounding · 28a252",
        "invoicing · fix/vat-rounding · 2760b6",
        "shipping-api",
        "库存管理 · low-stock-alerts",
    ]


def pi_in(folder, id="s1"):
    log = Pi()
    header = {**json.loads(log.header), "cwd": folder, "id": id}
    subject = Subject(Reading(path_source(saved(_encoded(header) + log.prompt()), follow=False), Options()))
    subject.read_all()
    return subject, subject.snapshot(NOW).plain_session


def test_a_name_is_screened_and_bounded():
    assert pi_in(f"/w/a\x1b[2J\nb token={SECRET}")[1].project == "a b token=•••"
    assert pi_in("/w/" + "长" * 500)[1].project == "长" * 99 + "…"
    assert [pi_in(folder)[1].project for folder in ("C:\\w\\app", "no path", "/")] == ["app", None, None]


@pytest.mark.parametrize("folder", ["/w/a b", "/w/it's; $(x) `y` !z", "/w/库存"])
def test_a_folder_is_one_word_of_the_command(folder):
    assert shlex.split(reach_command(*pi_in(folder))) == ["cd", folder, "&&", "pi", "--session", "s1"]


@pytest.mark.parametrize("folder", ["-", "/w/a\nb", "/w/\x1b[201~", "/w/a\\'b", "C:\\w"])
def test_a_folder_that_cannot_be_quoted_is_left_out(folder):
    assert reach_command(*pi_in(folder)) == "pi --session s1"


@pytest.mark.parametrize("id", ["--yolo", "a b", "a\n"])
def test_an_id_that_could_be_more_than_an_id_gives_no_command(id):
    assert reach_command(*pi_in("/w", id)) == ""


@pytest.mark.parametrize(
    ("pane", "writer", "opening"),
    [
        ("my work:@1.%16", Liveness.ALIVE, "tmux attach -t %16 || tmux switch-client -t %16"),
        ("work:2.1", Liveness.ALIVE, "tmux attach -t work:2.1 ||"),
        ("x; kill-server", Liveness.ALIVE, "cd /w &&"),
        ("work:@1.%16", Liveness.NOT_VISIBLE, "cd /w &&"),
    ],
)
def test_a_live_process_is_reached_in_its_pane(pane, writer, opening):
    subject, read = pi_in("/w")
    read = replace(read, pane=pane, activity=replace(read.activity, writer=writer))
    assert reach_command(subject, read).startswith(opening)
