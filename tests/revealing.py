"""Reads back the texts of a log's calls, as its parser gives them."""

from diagtui_core.agent.parsing import TextKind
from tests.support import read


def texts_of_calls(data):
    log, lines = read(data), [b"", *data.splitlines()]
    return [
        (
            log.parser.text_of(lines[call.began.line], TextKind.CALL, call.key),
            log.parser.text_of(lines[call.result_line], TextKind.OUTPUT, call.key)
            if call.result_line
            else "",
        )
        for call in log.head.calls.requested()
    ]


def text_on(data, line, kind):
    return read(data).parser.text_of(data.splitlines()[line - 1], kind)
