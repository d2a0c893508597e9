"""Replay's keys and timeline, as a layer of the goal screen."""

from textual.timer import Timer

from diagtui.actions import REPLAY
from diagtui.ui.frame import Viewer
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.widgets.events import problem_positions
from diagtui.ui.widgets.timeline import Timeline
from diagtui.ui.widgets.toasts import say
from diagtui_core.timeline.history import Mark
from diagtui_core.timeline.replay import Replay

_FRAME_SECONDS = 0.05
_REPLAY_ACTIONS = {action.id for action in REPLAY}


class ReplayingScreen(ListScreen):
    BINDINGS = bindings_for(REPLAY)

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self._player: Timer | None = None
        self._problems: tuple[int, list[int]] = (-1, [])

    @property
    def replay(self) -> Replay:
        assert self.viewer.replay is not None
        return self.viewer.replay

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.viewer.replay is not None or action not in _REPLAY_ACTIONS

    def problems(self) -> list[int]:
        """Findings of the whole record, so that the timeline shows those ahead of the cursor too."""
        if self._problems[0] != self.viewer.subject.revision:
            self._problems = (self.viewer.subject.revision, problem_positions(self.viewer.live()))
        return self._problems[1]

    def keep_playing(self) -> None:
        """A timer runs only while playing, so that a paused replay costs nothing."""
        playing = self.viewer.replay is not None and self.replay.playing
        if playing and self._player is None:
            self._player = self.set_interval(_FRAME_SECONDS, self.redraw)
        elif self._player and not playing:
            self._player.stop()
            self._player = None

    def replay_hints(self) -> list[tuple[str, str]]:
        silences = "Keep silences" if self.replay.skip_silence else "Skip silences"
        return [
            ("pause", "Pause" if self.replay.playing else "Play"),
            ("replay", "Live"),
            ("previous_event next_event", "Event"),
            ("seek", "Seek"),
            ("slower faster", "Speed"),
            ("next_problem", "Problem"),
            ("previous_turn next_turn", self.viewer.subject.evidence.turn_word.capitalize()),
            *([("skip_silence", silences)] if self.replay.history.timed else []),
        ]

    def moved_in_time(self) -> None:
        self.redraw()

    def jump(self, what: str, marks: tuple[Mark, ...], direction: int) -> None:
        if self.replay.jump(marks, direction, self.problems() if Mark.ERROR in marks else ()):
            self.moved_in_time()
        else:
            self.say_none_further(what, direction)

    def say_none_further(self, what: str, direction: int) -> None:
        say(self.app, f"No {'later' if direction > 0 else 'earlier'} {what}.")

    def on_timeline_sought(self, message: Timeline.Sought) -> None:
        if replay := self.viewer.replay:
            replay.seek(replay.start + round((replay.end - replay.start) * message.share))
            self.moved_in_time()

    def action_top(self) -> None:
        if self.viewer.replay is None:
            return super().action_top()
        self.replay.seek_event(0)
        return self.moved_in_time()

    def action_bottom(self) -> None:
        if self.viewer.replay is None:
            return super().action_bottom()
        self.replay.seek(self.replay.end)
        return self.moved_in_time()

    def action_next_event(self) -> None:
        self.replay.step(1)
        self.moved_in_time()

    def action_previous_event(self) -> None:
        self.replay.step(-1)
        self.moved_in_time()

    def action_next_turn(self) -> None:
        self.jump(self.viewer.subject.evidence.turn_word, (Mark.TURN,), 1)

    def action_previous_turn(self) -> None:
        self.jump(self.viewer.subject.evidence.turn_word, (Mark.TURN,), -1)

    async def action_seek(self) -> None:
        replay = self.replay

        def seek(text: str) -> None:
            replay.seek_typed(text, self.viewer.clock.zone)
            self.moved_in_time()

        hint = "14:32, +5m, -30s or 2026-09-01T14:32:05Z" if replay.history.timed else "120, +10 or -10"
        await self.ask("Seek to", hint, seek, live=False)

    def action_faster(self) -> None:
        self.replay.change_speed(1)
        self.redraw()

    def action_slower(self) -> None:
        self.replay.change_speed(-1)
        self.redraw()

    def action_skip_silence(self) -> None:
        self.replay.skip_silence = not self.replay.skip_silence
        self.redraw()
