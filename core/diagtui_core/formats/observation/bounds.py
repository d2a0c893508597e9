"""This format's own bounds, beside those in `diagtui_core.limits`."""

from diagtui_core.limits import MIB

# Past these, reading stops with one message.
OPEN_OPERATIONS = 10_000
SIDE_FILE_BYTES = 4 * MIB

# Past these, reading goes on and counts stay right, but less is kept.
ERRORS_PER_GROUP = 100_000
DISTINCT_PROBLEMS = 200
KEPT_LINE_BYTES = 4_096
