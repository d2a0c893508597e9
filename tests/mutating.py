"""Seeded damage to records: to their lines, and to the values inside those that are JSON."""

import json
import os
from random import Random

# `make fuzz` raises this.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "2"))
_ODD_VALUES = (
    *(None, True, 0, -1, 0.5, 2**31, 2**48 - 1, 2**70, 1e300),
    *("", "\0", "\ud83d", "\x1b[2J[/b]", "~nobody/..", "x" * 5_000),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.999Z", "2026-09-01T12:00:00"),
    *("PRIVATE text", [], {}, [{}], ["PRIVATE text"], {"type": "PRIVATE text"}),
)
_FRAME = b"data: "


def seeded(name, rounds=ROUNDS):
    return (Random(f"{name}{seed}") for seed in range(rounds))


def mutated(data, random, shown=()):
    """The values under the keys `shown` are names that may be shown, so none becomes a PRIVATE one."""
    lines = data.splitlines(keepends=True) or [b""]
    for _ in range(random.choice((1, 3, 20))):
        index = random.randrange(len(lines))
        line, at = lines[index], random.randrange(len(lines[index]) + 1)
        lines[index] = random.choice(
            (
                b"\n",
                line + line,
                line[:at] + b"\n",
                line[:at] + random.randbytes(2) + line[at:],
                random.choice(lines),
                *[with_an_odd_value(line, random, shown)] * 7,
            )
        )
    return b"".join(lines)[: random.choice((None, None, None, random.randrange(len(data) + 1)))]


def mutated_document(data, random):
    for _ in range(random.choice((1, 2, 5))):
        data = with_an_odd_value(data, random)
    return data if random.random() < 0.9 else mutated(data, random)


def with_an_odd_value(line, random, shown=()):
    try:
        holder = record = json.loads(line.removeprefix(_FRAME))
    except ValueError:
        return line
    while isinstance(holder, dict | list) and holder:
        key = random.choice(list(holder)) if isinstance(holder, dict) else random.randrange(len(holder))
        if not isinstance(holder[key], dict | list) or random.random() < 0.2:
            holder[key] = random.choice(
                [v for v in _ODD_VALUES if key not in shown or "PRIVATE" not in str(v)]
            )
            if random.random() < 0.1:
                del holder[key]
            break
        holder = holder[key]
    return _FRAME * line.startswith(_FRAME) + json.dumps(record).encode() + b"\n"
