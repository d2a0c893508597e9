"""What people call a session: its project and branch, with the end of its id where twins need it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from diagtui_core.snapshot import SessionRead, Snapshot
from diagtui_core.subjects.summary import SubjectSummary


def short_id(id: str) -> str:
    """Ids that are made from the time differ only at their ends."""
    return id[-6:]


def session_name(session: SessionRead) -> str:
    """Such as "invoicing · fix/vat". A session whose log names no folder goes by its id."""
    return " · ".join(filter(None, (session.project or session.id, session.branch)))


def session_names(sessions: Iterable[SessionRead]) -> dict[str, str]:
    """By id: the names of sessions that are shown together."""
    names = {session.id: session_name(session) for session in sessions}
    uses = Counter(names.values())
    return {id: f"{name} · {short_id(id)}" if uses[name] > 1 else name for id, name in names.items()}


def subject_name(snapshot: Snapshot | None, own_name: str) -> str:
    """A goal, or a file that is no session's log, keeps its own name."""
    session = snapshot.plain_session if snapshot else None
    return session_name(session) if session and session.project else own_name


def subject_names(rows: Sequence[SubjectSummary]) -> list[str]:
    """The same for rows that are shown together."""
    sessions = [row.snapshot.plain_session if row.snapshot else None for row in rows]
    names = session_names(filter(None, sessions))
    return [
        names[session.id] if session and session.project else row.name
        for row, session in zip(rows, sessions, strict=True)
    ]
