"""Which differences between two summaries of a subject are announced."""

import pytest
from msgspec.structs import replace

import diagtui_core
from diagtui_core.monitor.changes import ChangeTracker
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.subjects.summary import summary_of
from diagtui_core.wording.phrases import verbatim
from tests.support import RECORDINGS, view_at


def summary_with(severity, count):
    summary = summary_of(diagtui_core.read(RECORDINGS / "loopx/healthy.ndjson"), view_at())
    finding = Finding("tool_loop", severity, verbatim("It goes round."), line=3, count=count, time=1)
    return replace(summary, snapshot=replace(summary.snapshot, findings=(finding,)))


def announced(*severities):
    """What follows the start, as one finding grows and takes each severity in turn."""
    first, *later = (summary_with(severity, count) for count, severity in enumerate(severities, 1))
    tracker = ChangeTracker(first, began=0)
    tracker.start(is_new=False)
    return [(change.kind, change.findings[0].severity) for one in later for change in tracker.advance(one)]


def test_a_warning_that_becomes_an_error_is_announced_again():
    assert announced(Severity.WARNING, Severity.ERROR, Severity.ERROR) == [("opened", Severity.ERROR)]


@pytest.mark.parametrize("first", [Severity.WARNING, Severity.ERROR])
def test_a_finding_that_gets_no_worse_is_not_announced_again(first):
    assert announced(first, Severity.WARNING) == []
