"""Replay's keys and timeline, as a layer of the goal screen."""

from textual.timer import Timer

from diagtui.actions import REPLAY
from diagtui.ui.frame import Viewer
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.toasts import Toasts
from diagtui.ui.widgets.events import PROBLEM_MARKS, problem_positions
from diagtui.ui.widgets.timeline import Timeline
from diagtui_core.timeline.history import Mark
from diagtui_core.timeline.replay import Replay
from diagtui_core.wording.language import _

_FRAME_SECONDS = 0.05
_REPLAY_ACTIONS = {action.id for action in REPLAY}


class ReplayingScreen(ListScreen):
    BINDINGS = bindings_for(REPLAY)

    def __init__(self, viewer: Viewer, toasts: Toasts) -> None:
        super().__init__()
        self.viewer, self.toasts = viewer, toasts
        self._player: Timer | None = None

    @property
    def replay(self) -> Replay:
        assert self.viewer.replay is not None
        return self.viewer.replay

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.viewer.replay is not None or action not in _REPLAY_ACTIONS

    def keep_playing(self) -> None:
        """Starts or stops the frame timer, so that a paused replay costs nothing."""
        playing = self.viewer.replay is not None and self.replay.playing
        if playing and self._player is None:
            self._player = self.set_interval(_FRAME_SECONDS, self.redraw)
        elif self._player and not playing:
            self._player.stop()
            self._player = None

    def replay_hints(self) -> list[tuple[str, str]]:
        silences = _("Keep silences") if self.replay.skip_silence else _("Skip silences")
        return [
            ("pause", _("Pause") if self.replay.playing else _("Play")),
            ("replay", _("Live")),
            ("previous_event next_event", _("Event")),
            ("seek", _("Seek")),
            ("slower faster", _("Speed")),
            ("next_problem", _("Problem")),
            ("previous_turn next_turn", _(self.viewer.selection.evidence.turn_word).capitalize()),
            *([("skip_silence", silences)] if self.replay.history.timed else []),
        ]

    def moved_in_time(self) -> None:
        self.redraw()

    def jump_to_problem(self, direction: int) -> bool:
        """Seeks to the next or previous problem, among the findings of the whole run."""
        found = self.replay.jump(PROBLEM_MARKS, direction, problem_positions(self.viewer.live()))
        self.moved_in_time()
        return found

    def on_timeline_sought(self, message: Timeline.Sought) -> None:
        self.viewer.replaying().seek(message.micros)
        self.moved_in_time()

    def action_trouble(self) -> None:
        live = self.viewer.live()
        if live.trouble is None:
            self.toasts.answer(_("No problem was found that has a place in the run."))
            return
        self.viewer.replay_from(live.trouble)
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
        self._jump_to_turn(1, _("No later {turn}."))

    def action_previous_turn(self) -> None:
        self._jump_to_turn(-1, _("No earlier {turn}."))

    def _jump_to_turn(self, direction: int, otherwise: str) -> None:
        if self.replay.jump((Mark.TURN,), direction):
            self.moved_in_time()
        else:
            self.toasts.answer(otherwise.format(turn=_(self.viewer.selection.evidence.turn_word)))

    async def action_seek(self) -> None:
        replay = self.replay

        def seek(text: str) -> None:
            replay.seek_typed(text, self.viewer.clock.zone)
            self.moved_in_time()

        hint = _("14:32, +5m, -30s or 2026-09-01T14:32:05Z") if replay.history.timed else _("120, +10 or -10")
        await self.ask(_("Seek to"), hint, seek, live=False)

    def action_faster(self) -> None:
        self.replay.change_speed(1)
        self.redraw()

    def action_slower(self) -> None:
        self.replay.change_speed(-1)
        self.redraw()

    def action_skip_silence(self) -> None:
        self.replay.skip_silence = not self.replay.skip_silence
        self.redraw()
