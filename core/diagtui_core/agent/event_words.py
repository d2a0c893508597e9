"""Each kind of a session log's events in a few words. A ledger's own names for its events stay."""

from diagtui_core.wording.language import N_, _

_WORDS = {
    "turn_started": N_("turn started"),
    "turn_ended": N_("turn ended"),
    "user_message": N_("prompted"),
    "tool_called": N_("call began"),
    "tool_started": N_("call running"),
    "tool_completed": N_("call ended"),
    "tools_running": N_("calls running"),
    "person_asked": N_("asked you"),
    "person_answered": N_("you answered"),
    "model_asked": N_("model asked"),
    "model_answered": N_("model answered"),
    "model_wrote": N_("model wrote"),
    "model_retried": N_("model retried"),
    "agent_error": N_("agent error"),
    "compacted": N_("compacted"),
    "job_started": N_("job started"),
    "job_ended": N_("job ended"),
    "subagent_started": N_("subagent began"),
    "subagent_progress": N_("subagent works"),
    "subagent_ended": N_("subagent ended"),
    "scheduled": N_("scheduled"),
    "wakeup_set": N_("wake-up set"),
    "wakeup_cleared": N_("wake-up off"),
    "goal_changed": N_("goal changed"),
    "session_resumed": N_("was resumed"),
    "history_inherited": N_("history copied"),
    "session_closed": N_("session closed"),
    "unknown_record": N_("unknown record"),
}


def event_words(kind: str) -> str:
    return _(_WORDS[kind]) if kind in _WORDS else kind.replace("_", " ")
