"""History that proves to be a copy is not the session's work."""

from diagtui_core.agent import acts
from tests.acting import Actor


def test_what_was_inherited_is_forgotten_but_for_the_file_s_flaws():
    actor = Actor().do(acts.DamageFound, "sequence_gap")
    for _ in range(8):
        actor.run("make", "broken", failed=True)
    assert len(actor.state.episodes.open) > 1
    state = actor.do(acts.Inherited).prompt().read().state
    assert (list(state.episodes.open), state.spent.calls, state.turn.number) == (["sequence_gap"], 1, 1)
