"""An invented run stream: an agent looks into a failed deploy, and stops to ask before rolling back."""

import json


class StreamWriter:
    """Writes frames as the AI SDK would, on a clock that moves only when told to."""

    def __init__(self) -> None:
        self.frames: list[tuple[float, bytes]] = []
        self._elapsed = 0.0
        self._calls = 0

    def start(self) -> None:
        self._write("start", messageId="msg-demo")

    def start_step(self) -> None:
        self._write("start-step", after=0.6)

    def finish_step(self) -> None:
        self._write("finish-step")

    def say(self, text: str, kind: str = "text") -> None:
        self._write(f"{kind}-start", id="0")
        for word in text.split():
            self._write(f"{kind}-delta", after=0.1, id="0", delta=f"{word} ")
        self._write(f"{kind}-end", id="0")

    def call(self, tool: str, **arguments: object) -> str:
        self._calls += 1
        call, text = f"call-{self._calls}", json.dumps(arguments)
        self._write("tool-input-start", toolCallId=call, toolName=tool)
        for piece in (text[: len(text) // 2], text[len(text) // 2 :]):
            self._write("tool-input-delta", after=0.1, toolCallId=call, inputTextDelta=piece)
        self._write("tool-input-available", toolCallId=call, toolName=tool, input=arguments)
        return call

    def answer(self, call: str, seconds: float, **output: object) -> None:
        self._write("tool-output-available", after=seconds, toolCallId=call, output=output)

    def fail(self, call: str, seconds: float, error: str) -> None:
        self._write("tool-output-error", after=seconds, toolCallId=call, errorText=f"Error: {error}")

    def ask_approval(self, call: str) -> None:
        self._write("tool-approval-request", approvalId=f"approval-{call}", toolCallId=call)

    def finish(self, reason: str) -> None:
        self._write("finish", finishReason=reason)
        self.frames.append((self._elapsed, b"data: [DONE]\n\n"))

    def _write(self, kind: str, after: float = 0.02, **fields: object) -> None:
        self._elapsed += after
        frame = json.dumps({"type": kind, **fields}, separators=(",", ":"))
        self.frames.append((self._elapsed, f"data: {frame}\n\n".encode()))


def script(start_micros: int) -> list[tuple[float, bytes]]:
    """Each frame, with the seconds from the start at which to append it. Frames hold no times."""
    writer = StreamWriter()
    writer.start()

    writer.start_step()
    writer.say("The alert began after a deploy, so compare the two timelines first.", "reasoning")
    writer.say("I will check the recent deploys and the error rate.")
    deploys = writer.call("list_deploys", service="checkout", limit=5)
    rate = writer.call("query_metrics", service="checkout", metric="error_rate")
    writer.answer(deploys, 0.7, latest="v142", previous="v141")
    writer.answer(rate, 0.9, before=0.002, after=0.11)
    writer.finish_step()

    writer.start_step()
    writer.say("Errors rose with v142. The logs should say why.")
    writer.fail(writer.call("search_logs", service="checkout", hours=24), 4.0, "the query timed out")
    writer.finish_step()

    writer.start_step()
    writer.say("A day of logs is too much; try the last hour.", "reasoning")
    writer.answer(writer.call("search_logs", service="checkout", hours=1), 2.2, matches=312)
    writer.finish_step()

    writer.start_step()
    writer.say("Version v142 reads a setting that production lacks. I suggest rolling back to v141.")
    writer.ask_approval(writer.call("roll_back", service="checkout", to="v141"))
    writer.finish_step()
    writer.finish("tool-calls")
    return writer.frames
