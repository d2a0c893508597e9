"""What every record of an agent's work shares: its rules, and its Turns and Tools pages."""

from abc import abstractmethod
from collections.abc import Container, Iterable, Sequence

from diagtui_core.agent.acts import Act, CallBegan
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.pages.tools import tools_table
from diagtui_core.agent.pages.turns import turns_table
from diagtui_core.agent.track import Track, Turn
from diagtui_core.agent.verdict import Verdict, judge, with_verdicts
from diagtui_core.evidence import Evidence, Options
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.tables import Table


class AgentEvidence(Evidence):
    """The format gives its record's own word and its agents; the shared model judges them."""

    # Said under the Tools page, where the format's figures need it.
    tools_note = ""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._judged: dict[str, tuple[Track, object, int, Verdict]] = {}

    @abstractmethod
    def record(self, view: View) -> Snapshot:
        """The snapshot less what the rules say."""

    @abstractmethod
    def agents(self, view: View) -> list[Agent]:
        """Those that the user has not left out by picking another."""

    def acts_of(self, track: Track, turn: Turn) -> Iterable[Act]:
        """For a Turns page: the turn's acts once more; of a very long one, only the first few thousand."""
        return ()

    @abstractmethod
    def calls_of(self, names: Sequence[str], view: View) -> Iterable[CallBegan]:
        """Every call of those tracks, one track after another, with digests where there are arguments."""

    def agent_named(self, name: str | None, view: View) -> Agent | None:
        """None names the one on show. A format with several sessions overrides this."""
        return next(iter(self.agents(view)), None)

    def moment(self, view: View) -> Moment:
        return Moment(view.as_of.micros, view.wall, view.live)

    def verdicts(self, view: View, without: Container[str] = ()) -> list[Verdict]:
        """A record may hold thousands of sessions, so only those that have changed are judged again."""
        moment, verdicts = self.moment(view), []
        for agent in self.agents(view):
            if agent.track.name not in without:
                state = (agent.track.serial, agent.track.last_line, agent.presence, moment.silent_since)
                track, judged, since, verdict = self._judged.get(agent.name) or (None, None, 0, None)
                fresh = verdict and since <= moment.as_of < (verdict.stale_at or moment.as_of + 1)
                if not (verdict and fresh and track is agent.track and judged == state):
                    verdict = judge(agent, moment)
                    self._judged[agent.name] = (agent.track, state, moment.as_of, verdict)
                verdicts.append(verdict)
        return verdicts

    def snapshot(self, view: View) -> Snapshot:
        return with_verdicts(self.record(view), self.verdicts(view))

    def table(self, page: str, view: View) -> Table:
        agent = self.agent_named(None, view)
        track = agent.track if agent else None
        if page == "turns":
            return turns_table(track, self.acts_of, view.zone)
        return tools_table(track, view.as_of.micros, self.tools_note)
