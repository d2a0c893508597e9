"""A translator at work in a helper: it parses the next chunks while the rules take the last."""

from diagtui_core.agent.act_history import pack_acts, unpack_acts
from diagtui_core.agent.acts import Act
from diagtui_core.agent.log_decoder import LogDecoder
from diagtui_core.sources.helper import LONGEST_REQUEST, Helper

# On a busy machine either side may wait long for a core. The other goes on while it has chunks in hand.
_AT_ONCE = 16


class Lent:
    def __init__(self, helper: Helper) -> None:
        self._helper = helper

    @classmethod
    def of(cls, translator: LogDecoder) -> "Lent | None":
        def work(data: bytes) -> bytes | LogDecoder:
            return pack_acts(translator.feed(data)) if data else translator

        helper = Helper.forked(work, _AT_ONCE)
        return cls(helper) if helper else None

    def feed(self, data: bytes) -> list[Act]:
        """The acts of earlier chunks."""
        helper, answers = self._helper, []
        for start in range(0, len(data), LONGEST_REQUEST):
            if helper.unanswered == _AT_ONCE:
                answers.append(helper.answer())
            helper.ask(data[start : start + LONGEST_REQUEST])
        return _acts_in(answers)

    def returned(self) -> tuple[list[Act], LogDecoder]:
        """The acts that were still to come, and the translator as it stands after them."""
        helper = self._helper
        answers = [helper.answer() for _ in range(helper.unanswered)]
        helper.ask(b"")
        translator = helper.answer()
        helper.close()
        return _acts_in(answers), translator


def _acts_in(answers: list[bytes]) -> list[Act]:
    return [act for packed in answers for act in unpack_acts(packed)]
