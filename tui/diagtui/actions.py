"""Every action and its default keys. Bindings, help, the key bar and the palette are all made from this."""

from typing import NamedTuple


class Action(NamedTuple):
    # Its name in the config's [keys] table, and in the `action_` method that does it.
    id: str
    keys: str
    description: str


GENERAL = (
    Action("help", "question_mark,f1", "Show or close this help"),
    Action("command_palette", "ctrl+p", "Search every action and goal"),
    Action("next_theme", "t", "Switch to the next theme"),
    Action("toggle_bell", "b", "Ring the bell for new problems, or not"),
    Action("save_settings", "ctrl+s", "Save the theme and the bell to the config file"),
    Action("suspend", "ctrl+z", "Suspend; fg in the shell resumes"),
    Action("quit", "q,ctrl+c", "Quit (Ctrl+C always does)"),
)
MOVING = (
    Action("down", "down,j", "Move down"),
    Action("up", "up,k", "Move up; in a live list, stop following"),
    Action("page_down", "pagedown", "Move a page down"),
    Action("page_up", "pageup", "Move a page up"),
    Action("top", "g,home", "Go to the top; in replay, to the start"),
    Action("bottom", "G,end", "Go to the bottom and follow; in replay, to the end"),
    Action("open", "enter", "Open the goal, or go to the row's evidence"),
    Action("back", "escape", "Go back, or clear the filter"),
)
_FILTER = Action("filter", "slash", "Filter by words; -word leaves out, turn:3 keeps one turn")
TABLE = (
    _FILTER._replace(description="Filter by words; -word leaves out"),
    Action("sort", "o", "Sort by the next column"),
    Action("reverse", "O", "Reverse the order"),
)
TABS = tuple(Action(f"tab_{number}", str(number), f"Show tab {number}") for number in range(1, 7))
GOAL = (
    Action("next_tab", "tab,right,l", "Show the next tab (or press its number)"),
    Action("previous_tab", "shift+tab,left,h", "Show the previous tab"),
    Action("pause", "space", "Pause the view while reading goes on; in replay, play or pause"),
    Action("explain", "i", "Show the row in full, and what its codes mean"),
    Action("next_problem", "e", "Go to the next problem"),
    Action("previous_problem", "E", "Go to the previous problem"),
    _FILTER,
    Action("routine", "u", "Unfold or fold routine events"),
    Action("session", "s", "Pick a session"),
    Action("replay", "r", "Replay the history, or return to live"),
)
REPLAY = (
    Action("next_event", "right_square_bracket", "Step to the next event"),
    Action("previous_event", "left_square_bracket", "Step to the previous event"),
    Action("next_turn", "right_curly_bracket", "Go to the next turn"),
    Action("previous_turn", "left_curly_bracket", "Go to the previous turn"),
    Action("seek", "S", "Seek to a typed time: 14:32, +5m, -30s or ISO"),
    Action("faster", "plus,equals_sign", "Play faster, up to 1000x"),
    Action("slower", "minus", "Play slower, down to 0.5x"),
    Action("skip_silence", "z", "Skip long silences, or sit through them"),
)

DEFAULT_KEYS = {action.id: action.keys for action in (*GENERAL, *MOVING, *TABLE, *TABS, *GOAL, *REPLAY)}
