"""Finds the line of a command's output that says what went wrong."""

import re

# A runner's last lines only count its failures. A line like this one names the failure.
NAMES_ERROR = re.compile(r"\w(Error|Exception)\b|^\s*(?i:error|fatal)\b.*:|: error\b|^E  |panicked at")


def split_at_error(output: str) -> tuple[list[str], list[str]]:
    """The lines with words, split before the last that names an error, or else before the last."""
    lines = [line for line in output.splitlines() if any(map(str.isalnum, line))]
    at = max((index for index, line in enumerate(lines) if NAMES_ERROR.search(line)), default=-1)
    return lines[:at], lines[at:]


def from_error(output: str) -> str:
    return "\n".join(split_at_error(output)[1])
