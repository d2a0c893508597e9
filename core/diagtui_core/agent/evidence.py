"""What every format with an agent in it shares: the rules, and its Turns and Tools pages."""

from abc import abstractmethod
from collections.abc import Set

from diagtui_core.agent.assessment import Assessment, with_assessments
from diagtui_core.agent.assessment_cache import AssessmentCache
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.pages.tools import tools_table
from diagtui_core.agent.pages.turns import turns_table
from diagtui_core.evidence import Evidence, Options
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.tables import Table


class AgentEvidence(Evidence):
    """A format gives its own answer and its agents; the shared model judges them."""

    # Said under the Tools page, where the format's figures need it.
    tools_note = ""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._cache = AssessmentCache()

    @abstractmethod
    def record(self, view: View) -> Snapshot:
        """The snapshot less what the rules say."""

    @abstractmethod
    def agents(self, view: View) -> list[Agent]:
        """Those that the user has not left out by picking another."""

    def agent_named(self, name: str | None, view: View) -> Agent | None:
        """None names the one on show. A format with several sessions overrides this."""
        return next(iter(self.agents(view)), None)

    def moment(self, view: View) -> Moment:
        return Moment(view.as_of.micros, view.wall, view.live)

    def assessments(self, view: View, without: Set[str] = frozenset()) -> list[Assessment]:
        """What the rules say of each session, but for those named in `without`."""
        agents = (agent for agent in self.agents(view) if agent.name not in without)
        return self._cache.assess(agents, self.moment(view))

    def snapshot(self, view: View) -> Snapshot:
        return with_assessments(self.record(view), self.assessments(view))

    def table(self, page: str, view: View) -> Table:
        agent = self.agent_named(None, view)
        state = agent.state if agent else None
        if page == "turns":
            return turns_table(state, view.zone)
        return tools_table(state, view.as_of.micros, self.tools_note)
