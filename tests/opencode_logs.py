"""Writes OpenCode's database as OpenCode does: each change to a row, and to the events where it keeps any."""

import json
import sqlite3
from contextlib import closing
from itertools import count

from diagtui_core import read
from diagtui_core.evidence import Options
from diagtui_core.instants import Instant
from diagtui_core.snapshot import View
from tests.recorded_agents import log_of, row_named

START = 1_788_264_000_000
MESSAGE, PART = "message.updated.1", "message.part.updated.1"


def rows_in(database, sql, *values):
    with closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as connection:
        return connection.execute(sql, values).fetchall()


def recorded_events(row):
    found = rows_in(log_of(row).parent, "SELECT aggregate_id, type, data FROM event ORDER BY rowid")
    return [(session, kind, json.loads(data)) for session, kind, data in found]


class Writer:
    def __init__(self, path, *, events=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.events, self._ids, self._seqs = path, events, count(), {}
        self.sql = sqlite3.connect(path, isolation_level=None)
        self.sql.executescript("PRAGMA journal_mode=wal; PRAGMA synchronous=off")
        schema = "SELECT sql FROM sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite%'"
        self.sql.executescript(
            ";".join(s for (s,) in rows_in(log_of(row_named("opencode/loop")).parent, schema))
        )

    def write(self, session, kind, data):
        info, part, run = data.get("info"), data.get("part"), self.sql.execute
        run("SAVEPOINT one")
        if kind.startswith("session.") and info:
            run(
                "INSERT OR REPLACE INTO session (id, project_id, parent_id, slug, directory, title, version,"
                " share_url, time_created, time_updated)"
                " VALUES (?, '', ?, '', ?, ?, '1.19.5', 'PRIVATE', ?, ?)",
                (session, info.get("parentID"), info["directory"], info["title"], *_times(info["time"])),
            )
        elif kind == MESSAGE:
            times = (info["time"]["created"], info["time"].get("completed", info["time"]["created"]))
            run(
                "INSERT OR REPLACE INTO message VALUES (?, ?, ?, ?, ?)",
                (info["id"], session, *times, _own(info)),
            )
        elif kind == PART:
            run(
                "INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5)"
                " ON CONFLICT DO UPDATE SET time_updated = ?4, data = ?5",
                (part["id"], part["messageID"], session, data["time"], _own(part)),
            )
        elif kind == "message.removed.1":
            run("DELETE FROM message WHERE id = ?", [data["messageID"]])
            run("DELETE FROM part WHERE message_id = ?", [data["messageID"]])
        if self.events:
            seq = self._seqs[session] = self._seqs.get(session, -1) + 1
            values = (f"evt_{next(self._ids)}", session, seq, kind, json.dumps(data))
            run("INSERT INTO event VALUES (?, ?, ?, ?, ?)", values)
        run("RELEASE one")


def _times(time):
    return time["created"], time["updated"]


def _own(row):
    return json.dumps(
        {key: value for key, value in row.items() if key not in ("id", "sessionID", "messageID")}
    )


class Talk:
    """A session whose first prompt has been given. Each row comes a second after the last."""

    def __init__(self, writer, id="ses_one", time=START, **more):
        self.writer, self.id, self.time, self._ids = writer, id, time, count()
        info = {
            "directory": "/work/shop",
            "title": "Mend the till",
            "time": {"created": time, "updated": time},
        }
        writer.write(id, "session.created.1", {"info": info | more})
        self.prompt()

    def prompt(self, type="text", **more):
        id = self._message({"role": "user"})["id"]
        return self.part({"type": type, "text": "PRIVATE", "messageID": id} | more)

    def ask(self, **more):
        self._reply = self._message({"role": "assistant", "modelID": "small"} | more)
        return self

    def part(self, fields):
        self.time += 1000
        self._part = {"id": self._id("prt"), "messageID": getattr(self, "_reply", {}).get("id")} | fields
        self.writer.write(self.id, PART, {"part": self._part, "time": self.time})
        return self

    def say(self, text):
        return self.part(
            {"type": "text", "text": text, "time": {"start": self.time, "end": self.time + 1000}}
        )

    def call(self, tool, **arguments):
        state = {"status": "running", "input": arguments, "time": {"start": self.time + 1000}}
        return self.part({"type": "tool", "tool": tool, "state": state})._keep_call()

    def update(self, **state):
        if state.get("status"):
            state["time"] = self._call["state"]["time"] | {"end": self.time + 1000}
        return self.part(self._call | {"state": self._call["state"] | state})._keep_call()

    def run(self, command, printed, exit=0):
        self.ask().call("bash", command=command)
        return self.update(status="completed", output=printed, metadata={"exit": exit}).end("tool-calls")

    def end(self, finish="stop", cost=0.25, **more):
        if finish:
            tokens = {"input": 10, "output": 200, "reasoning": 5, "cache": {"read": 30, "write": 4}}
            self.part({"type": "step-finish", "tokens": tokens, "cost": cost})
        time = self._reply["time"] | {"completed": self.time}
        self.writer.write(self.id, MESSAGE, {"info": self._reply | {"finish": finish, "time": time} | more})
        return self

    def subject(self):
        return read(self.writer.path, Options(session_id=self.id))

    def view(self, later=20):
        return View(Instant((self.time + later * 1000) * 1000))

    def snapshot(self, later=20):
        return self.subject().snapshot(self.view(later))

    def alarms(self, later=20):
        return {finding.code for finding in self.snapshot(later).findings if finding.severity != "info"}

    def _keep_call(self):
        self._call = self._part
        return self

    def _id(self, kind):
        return f"{kind}_{self.id}_{next(self._ids):08}"

    def _message(self, fields):
        self.time += 1000
        info = {"id": self._id("msg"), "time": {"created": self.time}} | fields
        self.writer.write(self.id, MESSAGE, {"info": info})
        return info
