"""The desk: one recorded home with 14 sessions in four projects, and what must be said of each."""

from diagtui_core.evidence import Options
from diagtui_core.reading import Reading
from diagtui_core.sources.opening import path_source
from diagtui_core.subjects.subject import Subject
from tests.recorded_agents import unpacked
from tests.support import RECORDINGS, rows_of

DESK_ROWS = rows_of(RECORDINGS / "agents/desk.truth.jsonl")
DESK_AS_OF = DESK_ROWS[0]["as_of"]


def desk_home():
    """Shared between tests: copy it before changing anything."""
    return unpacked("desk") / "home"


def desk_row(name):
    return next(row for row in DESK_ROWS if row["name"] == name)


def desk_log(name):
    return desk_home().parent / desk_row(name)["log"]


def subject_of(path, follow=False):
    subject = Subject(Reading(path_source(path, follow=follow), Options()))
    subject.read_all()
    return subject
