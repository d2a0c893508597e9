"""Generates session logs under a home folder, and knows what each holds."""

import random
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from diagtui.demo.agent import timestamp
from diagtui_core.instants import SECOND, parse_instant
from diagtui_core.sources.zstandard import zstd
from tests.recorded_agents import log_of, row_named

# With this, 30,000 of Claude Code's calls come to 195 MB.
_RESULT_BYTES = 2_600
_START = 1_750_000_000 * SECOND
_TOOLS = {"Bash": "command", "Read": "file_path", "Edit": "file_path", "Grep": "pattern"}
_WORDS = 'def return self value = if not in for ( ) : , "name" src/cart.py passed test_total import'
# What differs between two plays of a recording, and where a result's text begins.
_TIME = re.compile(rb'(?<=time":)[0-9]{13}|(?<=timestamp":")[^"]+|(?<=createdAt":)[0-9]+')
_NUMBER = re.compile(rb'"(seq|ordinal)":[0-9]+')
_ID = re.compile(rb'"(call|toolu|resp)_(?=[0-9a-f]{2})')
_RESULT = re.compile(rb'"aggregated_output":"|Output:\\n"},.*?"text":"|"role":"tool(?:Result)?".*?"text":"')


class Log(NamedTuple):
    path: Path
    calls: int
    tokens: int
    lines: int
    # Unpacked.
    size: int


class ClaudeWriter:
    """A seeded agent. As Claude Code does, it writes each result twice."""

    def __init__(self, session: str, start: int = _START) -> None:
        self.calls = self.tokens = 0
        self._session, self._time, self._last = session, start, None
        self._random = random.Random(f"{session} {start}")

    def turn(self, only_tool: str | None = None) -> list[bytes]:
        chance, lines = self._random, [self._line("user", {"content": "Go on."})]
        for tool in [only_tool] if only_tool else chance.choices(list(_TOOLS), k=chance.randint(5, 55)):
            self.calls += 1
            call, failed = f"toolu_{chance.getrandbits(96):024x}", chance.random() < 0.02
            arguments = {_TOOLS.get(tool, "query"): f"module_{self.calls}"}
            lines.append(self._reply({"type": "tool_use", "name": tool, "id": call, "input": arguments}))
            text = _text(chance)
            result = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed}
            lines.append(self._line("user", {"content": [result]}, toolUseResult={"stdout": text}))
        return [*lines, self._reply({"type": "text", "text": "Done."})]

    def _reply(self, block: dict[str, Any]) -> bytes:
        name = f"{self._random.getrandbits(96):024x}"
        usage = {"input_tokens": 700, "cache_read_input_tokens": 30_000, "output_tokens": 200}
        self.tokens += sum(usage.values())
        stop = "tool_use" if block["type"] == "tool_use" else "end_turn"
        message = {"content": [block], "id": f"msg_{name}", "model": "claude-sonnet-4-5", "usage": usage}
        return self._line("assistant", message | {"stop_reason": stop}, requestId=f"req_{name}")

    def _line(self, kind: str, message: dict[str, Any], **more: Any) -> bytes:
        self._time += self._random.randint(200, 3_000) * 1000
        parent, self._last = self._last, UUID(int=self._random.getrandbits(128))
        where = {"isSidechain": False, "cwd": "/project", "sessionId": self._session, "version": "2.0.37"}
        when = {"parentUuid": parent, "uuid": self._last, "timestamp": timestamp(self._time)}
        record = {"message": message | {"role": kind}, "type": kind, **where, **more, **when}
        return msgspec.json.encode(record) + b"\n"


def write(host: str, home: Path, size: float, *, number: int = 0) -> Log:
    """Writes whole turns until there are that many bytes, unpacked. Each `number` is another session."""
    (row, session), path = _recording(host, number), _path_of(host, home, number)
    log = Log(path, 0, 0, 0, 0)
    pack = partial(zstd.ZstdCompressor().compress, mode=zstd.ZstdCompressor.FLUSH_FRAME)
    with path.open("wb") as file:
        for lines, calls, tokens in _turns(session) if host == "claude" else _plays(row, session):
            if host == "dsh":
                # The harness ends a frame at each flush: in the recording, after every other event.
                file.writelines(pack(b"".join(lines[i : i + 2])) for i in range(0, len(lines), 2))
            else:
                file.writelines(lines)
            log = Log(path, calls, tokens, log.lines + len(lines), log.size + sum(map(len, lines)))
            if log.size >= size:
                break
    return log


def _path_of(host: str, home: Path, number: int) -> Path:
    """Where the host would put it, in one of 50 projects. The folder is made."""
    row, session = _recording(host, number)
    place = row["log"].replace(row["session_id"], session).replace("user-project", f"project-{number % 50}")
    path = home / place.removeprefix("home/")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _recording(host: str, number: int) -> tuple[dict[str, Any], str]:
    """What is known of it, and a session id like its own."""
    row = row_named(f"{host}/long-healthy")
    return row, f"{row['session_id'][:-8]}{number:08x}"


def _turns(session: str) -> Iterator[tuple[list[bytes], int, int]]:
    writer = ClaudeWriter(session)
    while True:
        yield writer.turn(), writer.calls, writer.tokens


def _plays(row: dict[str, Any], session: str) -> Iterator[tuple[list[bytes], int, int]]:
    """A recording of the real host, again and again, each time later and with other ids and results."""
    data = log_of(row).read_bytes()
    data = zstd.decompress(data) if row["host"] == "dsh" else data
    data = data.replace(row["session_id"].encode(), session.encode())
    times = [_micros(time) for time in _TIME.findall(data)]
    chance, numbers, usage = random.Random(session), count(), row["usage"]
    tokens = usage["input_tokens"] + usage["cached_tokens"] + usage["output_tokens"]
    for play in count(1):
        shift = _START - min(times) + play * (max(times) - min(times) + 10 * SECOND)
        text = _TIME.sub(lambda time, shift=shift: _later(time[0], shift), data)
        text = _ID.sub(rb'"\1_%d_' % play, text)
        text = _NUMBER.sub(lambda key: b'"%b":%d' % (key[1], next(numbers)), text)
        text = _RESULT.sub(lambda start: start[0] + msgspec.json.encode(_text(chance))[1:-1], text)
        yield text.splitlines(keepends=True), play * usage["tool_calls"], play * tokens
        if play == 1:
            # The header is written once.
            data = data.partition(b"\n")[2]


def _micros(time: bytes) -> int:
    return int(time) * 1000 if time.isdigit() else parse_instant(time.decode()).micros


def _later(time: bytes, shift: int) -> bytes:
    micros = _micros(time) + shift
    return b"%d" % (micros // 1000) if time.isdigit() else timestamp(micros).encode()


def _text(chance: random.Random) -> str:
    start = chance.randrange(len(_listing()) - _RESULT_BYTES)
    return _listing()[start : start + _RESULT_BYTES]


@cache
def _listing() -> str:
    """Like a tool's output in what makes that slow to read: line ends, quotes and numbers."""
    chance, words = random.Random(0), _WORDS.split()
    return "".join(f"{line % 900}: {' '.join(chance.choices(words, k=9))}\n" for line in range(50_000))
