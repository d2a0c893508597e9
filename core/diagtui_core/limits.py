"""Bounds on what one source may make diagtui hold. docs/limits.md says what happens past each."""

MIB = 1024 * 1024

LINE_BYTES = 16 * MIB
RECOGNITION_LINES = 1_000
RETAINED_PROBLEMS = 1_000
WRITERS = 10_000
DISTINCT_LABELS = 100_000
TOOLS_PER_SESSION = 500
OPEN_CALLS = 1_000
FILES = 5_000
FOLDERS = 100_000
SUBAGENTS = 1_000
# A session log holds images and whole files.
LOG_LINE_BYTES = 64 * MIB

# Of each of a server's health endpoints.
ANSWER_BYTES = 4 * MIB
ANSWER_TOOLS = 5_000
METRIC_LINES = 5_000
METRIC_LINE_BYTES = 4_096

# Of an observation run. Past the last three, reading goes on and counts stay right, but less is kept.
OPEN_OPERATIONS = 10_000
SIDE_FILE_BYTES = 4 * MIB
ERRORS_PER_GROUP = 100_000
DISTINCT_PROBLEMS = 200
KEPT_LINE_BYTES = 4_096

# Pipes, URLs and compressed files cannot be read twice, so their bytes are kept, compressed.
HELD_BYTES = 128 * MIB
STREAMED_BYTES = 1024 * MIB
STREAMED_LINE_BYTES = 128 * MIB
STREAMED_LINES = 3_000_000
