"""Has a helper sift two blocks in three of a long ledger. All come back in the file's order."""

from collections import deque

from diagtui_core.formats.loopx.sifting import BlockDecoder, Presifted
from diagtui_core.sources.helper import LONGEST_REQUEST, Helper
from diagtui_core.sources.lines import OVERLONG, Block, lines_in

# Every third stays here, where all are also stored.
_OWN_SHARE = 3
# Each block is held here until its answer comes, so more would cost memory.
_AT_ONCE = 3
Ready = list[tuple[Block, Presifted | None]]


class Sharing:
    def __init__(self, helper: Helper) -> None:
        self._helper, self._count = helper, 0
        # Each block, and whether the helper has it.
        self._line: deque[tuple[Block, bool]] = deque()

    @classmethod
    def of(cls, sifter: BlockDecoder) -> "Sharing | None":
        def work(request: bytes) -> Presifted:
            first, *lines = lines_in(request, by_cr=b"\r" in request)
            events, others = sifter.sift(Block(lines, int(first), 0), explain=False)
            return Presifted(events, [line for line, _record in others])

        helper = Helper.forked(work, _AT_ONCE)
        return cls(helper) if helper else None

    def feed(self, block: Block) -> Ready:
        """Earlier blocks. One that comes unsifted is the caller's share."""
        self._count += 1
        request = b""
        if self._count % _OWN_SHARE and OVERLONG not in block.lines:
            request = b"".join([b"%d\n" % block.first, *block.lines])
        is_lent = 0 < len(request) <= LONGEST_REQUEST
        ready = self._take_until(_AT_ONCE - is_lent)
        if is_lent:
            self._helper.ask(request)
        self._line.append((block, is_lent))
        return ready

    def finish(self) -> Ready:
        ready = self._take_until(0)
        self._helper.close()
        return ready

    def _take_until(self, unanswered: int) -> Ready:
        """Also whatever need not wait, and enough to keep few blocks held behind one that does."""
        ready: Ready = []
        line = self._line
        while line and (self._helper.unanswered > unanswered or not line[0][1] or len(line) > 2 * _AT_ONCE):
            block, is_lent = line.popleft()
            ready.append((block, self._helper.answer() if is_lent else None))
        return ready
