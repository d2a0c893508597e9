"""A credential goes to one origin, and Markdown holds no folder and no link."""

import pytest
from markdown_it import MarkdownIt

from diagtui.cli.output import Section, markdown_lines
from diagtui_core.wording.paths import without_folders
from tests.health_server import HealthServer
from tests.machine import begun, looping, save


@pytest.fixture
def servers():
    with HealthServer() as first, HealthServer() as second:
        yield first, second


def credentials_at(server):
    return {request.headers.get("authorization") for request in server.requests}


@pytest.mark.parametrize("command", ["check", "list", "watch", "compare"])
def test_a_header_for_several_origins_is_refused(diagtui, servers, monkeypatch, command):
    monkeypatch.setenv("DIAGTUI_HEADER", "Authorization: made-up")
    second = [servers[1].url] if command == "compare" else ["--server", servers[1].url]
    outcome = diagtui(command, f"{servers[0].url}/stream", *second)
    assert (outcome.code, "several origins" in outcome.err, "made-up" in outcome.err) == (2, True, False)
    assert [server.requests for server in servers] == [[], []]


def test_each_header_goes_to_the_origin_that_stands_before_it(diagtui, servers, monkeypatch):
    first, second = servers
    named = (
        "check",
        "--server",
        first.url,
        "--server",
        second.url,
        "--header",
        f"{first.url}/ Authorization: one",
    )
    diagtui(*named)
    assert (credentials_at(first), credentials_at(second)) == ({"one"}, {None})
    second.requests.clear()
    monkeypatch.setenv("TOKEN", "two")
    diagtui(*named, "--header-env", f"{second.url} Authorization=TOKEN")
    assert (credentials_at(first), credentials_at(second)) == ({"one"}, {"two"})


def test_two_addresses_of_one_origin_share_a_header(diagtui, servers):
    diagtui("check", f"{servers[0].url}/stream", "--server", servers[0].url, "--header", "Authorization: one")
    assert credentials_at(servers[0]) == {"one"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot read /home/a b/Application Support/x.jsonl: denied", "cannot read …/x.jsonl: denied"),
        ("under /home/me/.dsh/sessions, /srv/logs.", "under …, …"),
        ("/a/b.ndjson and /c/d.ndjson differ", "…/b.ndjson and …/d.ndjson differ"),
        ("clients/acme/run.sse does not exist", "…/run.sse does not exist"),
        ("无法读取 /home/me/x.jsonl：拒绝", "无法读取 …/x.jsonl：拒绝"),
        *(
            (same, same)
            for same in ("3/4 of openai/gpt-5", "https://host/runs/1/a.sse", "/api/work/attention")
        ),
    ],
)
def test_folders_are_left_out(text, shown):
    assert without_folders(text) == shown


@pytest.mark.parametrize(
    "word",
    ["https://example.invalid/a", "WWW.example.invalid", "me@example.invalid", "`|\\ftp://example.invalid`"],
)
def test_no_word_becomes_a_link(word):
    for section in (Section(word, [(word, word)]), Section("", [(f"see {word}.",)], ["column"])):
        html = MarkdownIt("gfm-like").render("\n".join(markdown_lines(section)))
        assert "<a " not in html
        assert all("example.invalid" not in part.partition("<code>")[0] for part in html.split("</code>"))


def test_no_command_s_markdown_names_a_folder(diagtui, home):
    (home / ".loopx").mkdir()
    (home / ".loopx/registry.global.json").write_text("{")
    path = save(begun("claude", 60), home, looping)
    commands = [
        ("explain", "--goal-id", "g", "--agents"),
        ("explain", "--goal-id", "g", "--harness", "--session-id", "abc"),
        ("usage", "--goal-id", "g", "--agents"),
        ("list", path, home / "absent.jsonl"),
        ("list", "--agents", "--since", "1s"),
        ("compare", path, path),
        ("check", path, home / "absent.jsonl"),
        ("check", "--goal-id", "g", "--agents"),
    ]
    for words in commands:
        said = diagtui(*words, "--format", "markdown").out.replace("\\", "")
        assert (bool(said), home.name in said) == (True, False), said
