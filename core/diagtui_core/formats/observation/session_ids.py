"""The hash by which a run's records name a Pi session."""

import json
from hashlib import sha256


def session_hash(pi_id: str) -> str:
    text = json.dumps(
        ["pi-openviking/observation-session", 1, pi_id], separators=(",", ":"), ensure_ascii=False
    )
    return sha256(text.encode(errors="backslashreplace")).hexdigest()
