"""The floor for session logs: unpacks them if need be, decodes each line whole, and counts."""

import io
import sys
from importlib import import_module
from pathlib import Path

import msgspec

decode, lines = msgspec.json.Decoder(dict).decode, 0
for path in map(Path, sys.argv[1:]):
    if path.suffix == ".zstd":
        zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

        file = io.BufferedReader(zstd.open(path), 1 << 20)
    else:
        file = path.open("rb", buffering=1 << 20)
    with file:
        lines += sum("type" in decode(line) for line in file)
print(lines)
