"""Findings particular to a stream. The shared rules find the rest."""

from collections.abc import Iterator
from itertools import chain

from diagtui_core.activity import Outlook
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import finding_of
from diagtui_core.formats.stream.ending import CUT_OFF
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.integrity import StreamIntegrity
from diagtui_core.formats.stream.notices import MANUAL_RECOVERY, ServerNotice
from diagtui_core.formats.stream.response import OPEN, Response
from diagtui_core.snapshot import Finding, Severity, Trouble
from diagtui_core.wording.phrases import Phrase, counted, phrase

_HARMLESS = ("frame_unknown", "stream_resumed")
_STOPS = ("content_filtered", "empty_reply")


def frame_findings(response: Response) -> Iterator[Finding]:
    for episode in chain(response.episodes.open.values(), *response.episodes.resolved.values()):
        severity = Severity.INFO if episode.code in _HARMLESS else Severity.WARNING
        yield finding_of(episode, (severity, _message_of(episode)))


def ending_finding(
    response: Response, ending: str, last_line: int | None, trouble: Trouble | None
) -> Finding | None:
    line, calls = response.outcome.line if response.outcome else None, response.open_calls
    tools = tuple(dict.fromkeys(call.tool for call in calls))
    if pause := response.pause:
        return ServerNotice(ending, pause.note).trouble.added_to([], pause.line)[0]
    if ending == "interrupted" and response.closed:
        return Finding(ending, Severity.WARNING, phrase("The response finished as interrupted."), line)
    if ending == "stopped_after_tools":
        return Finding(ending, Severity.WARNING, _stopped_after_tools(response, tools), line)
    if ending == "finished" and calls:
        message = counted(
            "The response finished with no result for {count} call ({tools}).",
            "The response finished with no result for {count} calls ({tools}).",
            len(calls),
            tools=tools,
        )
        return Finding("tool_result_missing", Severity.INFO, message, calls[0].began.line, len(calls))
    if ending == OPEN and last_line is None:
        return Finding("no_frames", Severity.INFO, phrase("No event has arrived yet."))
    # Where the source or the server says why the frames stop, that is the finding.
    if ending == CUT_OFF and not trouble and not response.total(TRUNCATED):
        return Finding(ending, Severity.ERROR, _cut_off(response, tools, last_line), last_line)
    return None


def record_findings(integrity: StreamIntegrity, last_line: int | None) -> Iterator[Finding]:
    if count := integrity.receipt["unreadable_lines"]:
        line, cause = integrity.bad_lines[0]
        message = counted(
            "{count} line could not be read: {cause}.",
            "{count} lines could not be read; the first: {cause}.",
            count,
            cause=cause,
        )
        yield Finding("frame_unreadable", Severity.WARNING, message, line, count, page="integrity")
    if "done_missing" in integrity.reasons:
        message = phrase("The response ended, but the closing [DONE] is missing, so later events may be too.")
        yield Finding("done_missing", Severity.WARNING, message, last_line, page="integrity")


def outlook_of(
    response: Response, ending: str, findings: list[Finding], trouble: Trouble | None
) -> tuple[Outlook, Finding | None]:
    """Without a cause, the shared rules decide."""
    if response.closed:
        outlook, causes = Outlook.STOPPED, [ending, *_STOPS]
    elif response.pause and response.pause.note == MANUAL_RECOVERY:
        outlook, causes = Outlook.NEEDS_YOU, [ending]
    else:
        outlook, causes = Outlook.CANNOT_TELL, [ending, trouble.code if trouble else "no_frames", TRUNCATED]
    return outlook, next((f for code in causes for f in findings if f.code == code and not f.resolved), None)


def _stopped_after_tools(response: Response, tools: tuple[str, ...]) -> Phrase:
    if tools:
        return phrase(
            "The response ended with no result for {tools}, as when the client runs the tool.", tools=tools
        )
    return phrase("The response ended on tool calls with no answer after them, as at a step limit.")


def _cut_off(response: Response, tools: tuple[str, ...], last_line: int | None) -> Phrase:
    if last_line is None:
        return phrase("The source holds no event: that is missing evidence, not an empty reply.")
    if response.done:
        return phrase("[DONE] came before the response had ended, so how the run went is unknown.")
    if tools:
        return phrase(
            "The stream stops with no result for {tools};"
            " a broken model stream and a cut connection look the same.",
            tools=tools,
        )
    return phrase("The stream stops early; a broken model stream and a cut connection look the same.")


def _message_of(episode: Episode) -> Phrase:
    match episode.code, episode.subject:
        case "content_filtered", "guardrail":
            return phrase("A guardrail stopped the response.")
        case "content_filtered", _:
            return phrase("The provider's content filter ended the response.")
        case "empty_reply", _:
            return phrase("The response finished with no reply in its last step.")
        case "run_start_missing", _:
            return phrase("The stream opens in the middle of a response, so what went before is unknown.")
        case "stream_resumed", "recovering":
            return phrase("Events went on after a recovery.")
        case "stream_resumed", _:
            return phrase("Events went on after an interruption.")
        case "stream_gap", _:
            return counted(
                "After a reconnect the server did not go on where it had stopped, so events may be missing.",
                "After {count} reconnects the server did not go on where it had stopped,"
                " so events may be missing.",
                episode.count,
            )
        case "tool_denied", tool:
            return counted(
                "A call of {tool} was denied and did not run.",
                "{count} tool calls were denied and did not run, the last of {tool}.",
                episode.count,
                tool=tool,
            )
        case "frame_unknown", kind:
            return counted(
                "Skipped {count} event of the unknown type {kind}.",
                "Skipped {count} events of unknown type, such as {kind}.",
                episode.count,
                kind=kind,
            )
    return phrase("{cause}.", cause=ServerNotice(TRUNCATED, "").trouble.message)
