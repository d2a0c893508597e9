"""The command palette's entries: every action that works here, every theme and every goal."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from diagtui.actions import GENERAL
from diagtui.screens import ListScreen
from diagtui.screens.goal import GoalScreen
from diagtui_core.wording.text import visible

if TYPE_CHECKING:
    from diagtui.app import Dashboard


class Commands(Provider):
    async def discover(self) -> Hits:
        for title, command in self._entries():
            yield DiscoveryHit(Content(title), command, title)

    async def search(self, query: str) -> Hits:
        # Textual's own highlighter would parse a goal's name as markup.
        matcher = self.matcher(query)
        for title, command in self._entries():
            if score := matcher.match(title):
                yield Hit(score, Content(title), command, title)

    def _entries(self) -> Iterator[tuple[str, Callable[[], object]]]:
        app, screen = cast("Dashboard", self.app), cast(ListScreen, self.screen)
        for group in (*screen.ACTIONS.values(), GENERAL):
            for action in group:
                if action.id != "command_palette" and screen.check_action(action.id, ()):
                    yield f"{action.description}  [{app.key_for(action.id)}]", partial(app.perform, action.id)
        if isinstance(screen, GoalScreen):
            for index, name in enumerate(screen.tab_names):
                yield f"Tab: {name.capitalize()}", partial(screen.open_tab, index)
        for name in app.launch.library.themes:
            yield visible(f"Theme: {name}"), partial(app.use_theme, name)
        for reading, standing in app.monitor.standings.items() if app.launch.with_table else ():
            yield visible(f"Goal: {standing.name}"), partial(app.open_goal, reading)
