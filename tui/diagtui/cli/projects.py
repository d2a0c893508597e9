"""`--project`: keeps the sessions that work in a folder of a given name."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from diagtui.cli.output import note
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.wording.language import _

_note_once = cache(note)


def project_names(words: Sequence[str]) -> set[str]:
    """A path such as `.` stands for its folder's name."""
    return {Path(os.path.normpath(Path(word).absolute())).name for word in words}


def in_projects(row: SubjectSummary, projects: Sequence[str]) -> bool:
    """A goal comes whole, if it or any session of it is there."""
    if not projects:
        return True
    if row.condition == "unreadable":
        _note_once(_("{why}; it may belong to the project").format(why=row.explanation))
    named = (*row.snapshot.sessions_read, row.goal_state) if row.snapshot else ()
    return not project_names(projects).isdisjoint(each.project for each in named if each)
