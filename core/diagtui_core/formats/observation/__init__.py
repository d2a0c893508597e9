"""Observation runs, as the pi-openviking extension of the Pi agent writes them."""

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.observation.run import Run


def open_evidence(options: Options) -> Evidence:
    return Run(options)
