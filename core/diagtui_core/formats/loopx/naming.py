"""How a goal's id becomes the name of its ledger."""

import re
from hashlib import sha256

LEDGER_FOLDER = "reliability_diagnostics"
BY_GOAL = "by-goal"
SUFFIX = ".ndjson"

is_hashed_name = re.compile(r"[0-9a-f]{64}\.ndjson").fullmatch


def current_name(goal: str) -> str:
    return sha256(goal.encode()).hexdigest() + SUFFIX


def older_name(goal: str) -> str:
    return goal.replace(":", "_") + SUFFIX


def is_named_for(file_name: str | None, goal: str) -> bool:
    return file_name in (older_name(goal), current_name(goal))
