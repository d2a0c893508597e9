"""Puts a host's own figure for a whole run in the place of what its requests came to at list prices."""

from msgspec import Struct

from diagtui_core.agent import acts
from diagtui_core.agent.state import AgentState
from diagtui_core.prices import DOLLAR


class LastBill(Struct):
    """The cost and the unpriced tokens of an agent and its subagents, as the last bill left them."""

    cost: int = 0
    unpriced: int = 0

    def copy(self) -> "LastBill":
        return LastBill(self.cost, self.unpriced)


def settle(state: AgentState, act: acts.Billed) -> None:
    last, family = state.memory(LastBill), [state, *(state.inline.states.values() if state.inline else ())]
    cost = sum(member.spent.cost for member in family)
    unpriced = sum(member.spent.unpriced for member in family)
    if act.cost is None:
        last.cost, last.unpriced = cost, unpriced
    else:
        last.cost += round(act.cost * DOLLAR)
        state.accounts.correct_cost(last.cost - cost, last.unpriced - unpriced, act.time or state.stamp)
