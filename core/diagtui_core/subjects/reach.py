"""The shell command that takes a person to a session. It is theirs to run, and never diagtui's."""

import re
import shlex

from diagtui_core import formats
from diagtui_core.activity import Liveness
from diagtui_core.snapshot import SessionRead
from diagtui_core.subjects.subject import Subject

# Neither can pass for a flag, nor end in the semicolon with which tmux begins a further command.
_ID = re.compile(r"\w[\w.:-]{0,200}", re.ASCII)
_PANE = re.compile(r"%\d+\Z|\A\w[\w.:@-]*\Z", re.ASCII)


def reach_command(subject: Subject, read: SessionRead) -> str:
    """Goes to the pane of a live process, or else resumes the session. Empty if neither can be done."""
    if read.activity.writer is Liveness.ALIVE and (pane := _PANE.search(read.pane or "")):
        # The first refuses inside tmux, where the second works.
        return f"tmux attach -t {pane[0]} || tmux switch-client -t {pane[0]}"
    session = next((session for session in subject.sessions if session.name == read.id), None)
    if session is None:
        return ""
    host, log = formats.named(session.format.output_of or session.format.name).host, session.root.log
    if not (host and host.resume and log and _ID.fullmatch(session.id)):
        return ""
    resume, folder = shlex.join([*host.resume, session.id]), log.parser.info.folder or ""
    # A terminal acts on control characters even between quotes, and fish on a backslash.
    is_safe = folder.startswith("/") and folder.isprintable() and "\\" not in folder
    return f"cd {shlex.quote(folder)} && {resume}" if is_safe else resume
