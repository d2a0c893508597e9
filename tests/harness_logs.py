"""Writes harness logs for tests."""

import json

from diagtui_core.sources.zstandard import zstd
from tests.ledgers import START_MICROS

SESSION = "team:run.1"


def log_path(home, version=4, suffix=".zstd", folder="team~003Arun.1", project="--work--"):
    path = home / "sessions" / project / folder / f"session.v{version}.jsonl{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def plain(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def frame(*records):
    return zstd.compress(plain(*records), options={zstd.CompressionParameter.checksum_flag: 1})


def header(version=4, session=SESSION):
    return {"type": "session", "version": version, "id": session, "cwd": "/PRIVATE/app"}


def entry(seq, kind, start=START_MICROS, second=None, **data):
    return {
        "type": kind,
        "seq": seq,
        "time": start // 1000 + (second or seq) * 1000,
        "data": {"turn": 1, **data},
    }


def call(seq, name="bash", arguments="PRIVATE", **more):
    return entry(seq, "tool/call", callId=f"call-{seq}", name=name, arguments=arguments, **more)


def result(seq, of, **more):
    message = {"source": {"callId": f"call-{of}"}, "content": [{"text": "PRIVATE"}]}
    return entry(seq, "tool/result", message=message, **more)
