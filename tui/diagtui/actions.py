"""Every action and its default keys. Bindings, help, the key bar and the palette are all made from this."""

from typing import NamedTuple

from diagtui_core.wording.language import N_


class Action(NamedTuple):
    # Its name in the config's [keys] table, and in the `action_` method that does it.
    id: str
    keys: str
    description: str


GENERAL = (
    Action("help", "question_mark,f1", N_("Show or close this help")),
    Action("command_palette", "ctrl+p", N_("Search every action and goal")),
    Action("next_theme", "t", N_("Switch to the next theme")),
    Action("toggle_bell", "b", N_("Ring the bell for new problems and finished turns, or not")),
    Action("agents", "a", N_("Read the agents' own session logs too")),
    Action("reveal", "v", N_("Show titles, commands, errors and answers, or hide them")),
    Action("save_settings", "ctrl+s", N_("Save the four choices above to the config file")),
    Action("copy", "y", N_("Copy the command that reaches the session's pane, or resumes it")),
    Action("suspend", "ctrl+z", N_("Suspend; fg in the shell resumes")),
    Action("quit", "q,ctrl+c", N_("Quit (Ctrl+C always does)")),
)
MOVING = (
    Action("down", "down,j", N_("Move down")),
    Action("up", "up,k", N_("Move up; in a live list, stop following")),
    Action("page_down", "pagedown", N_("Move a page down")),
    Action("page_up", "pageup", N_("Move a page up")),
    Action("top", "g,home", N_("Go to the top; in replay, to the start")),
    Action("bottom", "G,end", N_("Go to the bottom and follow; in replay, to the end")),
    Action("open", "enter", N_("Open the row or its evidence; among events, expand or collapse them")),
    Action("back", "escape", N_("Go back, leave a session, or clear the filter")),
)
_FILTER = Action("filter", "slash", N_("Filter by words; -word leaves out, turn:3 keeps one turn"))
TABLE = (
    _FILTER._replace(description=N_("Filter by words; -word leaves out")),
    Action("dismiss_row", "d", N_("Dismiss the row until something changes")),
    Action("restore_rows", "D", N_("Bring the dismissed rows back")),
    Action("report", "R", N_("Report on every row: what went wrong, and what it cost")),
    Action("sort", "o", N_("Sort by the next column")),
    Action("reverse", "O", N_("Reverse the order")),
    Action("mark", "m", N_("Mark the row for comparing, or unmark it")),
    Action("compare", "c", N_("Compare the two marked rows, or the marked one with this one")),
)
TABS = tuple(Action(f"tab_{number}", str(number), "") for number in range(1, 10))
GOAL = (
    Action("next_tab", "tab,right,l", N_("Show the next tab (or press its number)")),
    Action("previous_tab", "shift+tab,left,h", N_("Show the previous tab")),
    Action("pause", "space", N_("Pause the view while reading goes on; in replay, play or pause")),
    Action("explain", "i", N_("Show the row in full, and what its codes mean")),
    Action("next_problem", "e", N_("Go to the next problem")),
    Action("previous_problem", "E", N_("Go to the previous problem")),
    Action("trouble", "w", N_("Replay from where it went wrong")),
    _FILTER,
    Action("routine", "u", N_("Show routine events too, or hide them")),
    Action("session", "s", N_("Enter a session, a subagent or the ledger")),
    Action("replay", "r", N_("Replay the history, or return to live")),
)
REPLAY = (
    Action("next_event", "right_square_bracket", N_("Step to the next event")),
    Action("previous_event", "left_square_bracket", N_("Step to the previous event")),
    Action("next_turn", "right_curly_bracket", N_("Go to the next turn")),
    Action("previous_turn", "left_curly_bracket", N_("Go to the previous turn")),
    Action("seek", "S", N_("Seek to a typed time: 14:32, +5m, -30s or ISO")),
    Action("faster", "plus,equals_sign", N_("Play faster, up to 1000x")),
    Action("slower", "minus", N_("Play slower, down to 0.5x")),
    Action("skip_silence", "z", N_("Skip long silences, or sit through them")),
)

DEFAULT_KEYS = {action.id: action.keys for action in (*GENERAL, *MOVING, *TABLE, *TABS, *GOAL, *REPLAY)}
