"""`--project` and a goal that has no session to name its folder."""

import json
from pathlib import Path

from tests.recorded_goals import only, unpack_goal


def test_a_goal_at_a_gate_belongs_to_its_registered_project(diagtui, home):
    unpack_goal("gate-open", home)
    (goal,) = json.loads(only(home, ".loopx/registry.global.json").read_text())["goals"]
    project = Path(goal["repo"]).name

    def listed(name):
        return [
            row["outlook"] for row in diagtui("list", "--project", name, "--format", "json").json["goals"]
        ]

    assert (listed(project), listed("another")) == (["needs_you"], [])
    report = diagtui("report", "--project", project, "--as-of", "2027-01-01T00:00:00Z")
    assert "needs you" in report.out
