"""The integrity status that LoopX has beside those which all formats share."""

from diagtui_core.snapshot import Integrity, Tone

QUARANTINED = Integrity("quarantined", Tone.ERROR, rank=2)
