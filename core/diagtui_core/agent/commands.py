"""What a shell command is for, and how a test, lint or build ended. The hosts' parsers share this."""

import re
from typing import NamedTuple

from diagtui_core.agent.acts import Role

_SEARCHED = 2_000
_SLEEPS = re.compile(r"(?:^|[\s;&|(])(?:sleep|Start-Sleep(?: -\w+)?)\s+[0-9$]")
_READS = re.compile(r"\s*(?:cd\s+\S+\s*&&\s*)?(?:cat|head|tail|nl|ls|tree|find|rg|grep|wc|sed\s+-n)\b[^>]*")
_WRITES_WHOLE = re.compile(
    r"""\s*+(?:(?:cd|mkdir -p) [^\s&;]++ *+(?:&&|;|\n)\s*+)*+"""
    r"""(?:cat *+(?:<<-? *+[^\s>]++ *+)?>|tee (?=.*<<)(?!-)) *+["']?(?:\./)?([^\s>&<"']+)"""
)
_EDITS_IN_PLACE = re.compile(
    r"""\s*+(?:cd \S++ && )?(?:sed|perl)(?: -\w++)*? -[0pnrE]{0,2}i(?:'[^']*+'|"[^"]*+"|[^'"|;&\n])*+"""
)
_WRITES_DOCUMENT = re.compile(r"""(?=.*\b(?:cat|tee)\b)(?=.*(?:>|\btee\b)).*?(?<!<)<<-? ?['"\\]?([\w.-]+)""")
_PREAMBLE = re.compile(r"""(?:\w++=[^\s$`"';&|]*+ |cd [^\s$`"';&|]++ && )*+""")
_QUOTED = re.compile(r"""'[^']*'?|"(?:[^"\\]|\\.)*+"?""", re.DOTALL)
_CHECK = re.compile(
    r"""
    (?: ^ | && | [;\n(] ) [ \t]*+
    (?: (?: \w+=\S*+ | env | time | timeout\ \w+ | npx | bunx | (?:npm|pnpm|bundle)\ exec
          | (?:uv|poetry|pdm|hatch|pipenv)\ run (?:\ --(?:extra|group|with|python)\ \S++ | \ -\S++)*+
          | (?:pnpm|yarn) (?=\ (?:tsc|eslint|jest|vitest|playwright)\b) ) \ ++ )*+
    (?: [\w.~/-]*/ )? (?: python[\d.]*\ -m\ )?
    (?P<runner>
        pytest | unittest | tox | mypy | pyright | flake8 | pylint | ruff(?!\ format(?!\ --check))
      | tsc | eslint | jest | vitest | mocha | playwright\ test | rspec | phpunit | ctest | golangci-lint
      | node\ --test | cargo\ nextest
      | mvnw? | gradlew? | make(?!\ (?:clean|install|run|dev|serve|start|deploy|format|fmt|help)\b)
      | (?:npm|pnpm|yarn|bun|deno|cargo|go|dotnet|swift|mix|mise|just)
        (?: \ (?:--filter|-F|-C|--prefix|-w)\ \S+ | \ (?:-r|-s|--silent|run|\+\S+) )*
        \ (?:test|build|check|lint|typecheck|type-check|clippy|vet)
    )
    (?P<arguments> (?: [\ :] (?: [^|;&\n)] | (?<=>)& )*+ )? ) (?! [^|;&\n)] )
    """,
    re.VERBOSE,
)
_ONLY_ASKS = re.compile(r" --(?:help|version|watch|collect-only)\b")
_REDIRECTION = re.compile(r" \d?>.*")
_HIDES_EXIT_CODE = re.compile(r"[|;\n]\s*\S|(?<![&>])&(?![&>])")
_OPTIONS = re.compile(r" (?:--filter|-F|-C|--prefix|-w) \S+| (?:-r|-s|--silent|run|\+\S+)\b")

_SUMMARY_BYTES = 1_500
_COLOUR = re.compile(rb"(?:\\u001[bB]|\x1b)\[[0-9;]*m")
# Output may still be encoded as JSON, where a line ends in a backslash and an n.
_LINE_START = rb'(?:^|\n|\\n|")'
_SAYS_FAILED = re.compile(
    rb"(?<![0-9.])[1-9][0-9]* (?:fail(?:ed|ing|ures?)?\b)|FAILED \((?:failures|errors)=|test result: FAIL"
    rb"|BUILD FAIL|Found [1-9][0-9]* errors?\b(?! \([0-9]+ fixed, 0 )|[1-9][0-9]* errors? in [0-9.]+s"
    rb"|error TS[0-9]|npm (?:ERR!|error)|ELIFECYCLE|problems? \([1-9]| fail [1-9]|Failed!  -"
    rb"|error: could not compile|make(?:\[[0-9]+\])?: \*\*\*|" + _LINE_START + rb"(?:--- )?FAIL\b"
)
_SAYS_PASSED = re.compile(
    rb"[0-9] pass(?:ed|ing)?\b|test result: ok|BUILD SUCCESS|All checks passed|Success: no issues"
    rb"| fail 0\b|, 0 failures|Passed!  -"
    rb"|Ran [0-9]+ tests? in \S+s(?:\\[nr]|\s)+OK|" + _LINE_START + rb"ok  (?:\t|\\t)"
)
# The shell's own: the command could not be run, or a signal ended it.
_NOT_THE_RUNNER_S = range(126, 160)


class CommandPurpose(NamedTuple):
    """These go into `CallRequested` under the same names."""

    role: Role = Role.RUN
    target: int = 0
    runner: str = ""


_RUN, _READ, _WAIT = CommandPurpose(), CommandPurpose(Role.READ), CommandPurpose(Role.WAIT)
_EDIT = CommandPurpose(Role.EDIT)


def purpose_of(command: object) -> CommandPurpose:
    """A shell command may really be a poll, a read, a check or an edit."""
    if not isinstance(command, str):
        return _RUN
    command = command[:_SEARCHED]
    # First, since the file may hold anything.
    if written := _WRITES_WHOLE.match(command):
        return CommandPurpose(Role.RUN, hash(written[1]))
    if "leep" in command and _SLEEPS.search(command):
        return _WAIT
    if check := _check_in(command):
        return check
    return _READ if _READS.fullmatch(command) else _EDIT if _EDITS_IN_PLACE.fullmatch(command) else _RUN


def check_passed(role: Role, output: bytes, *, failed: bool, exit_code: int | None = None) -> bool | None:
    """For `CallEnded.passed`. Where the exit code is hidden, only the runner's own summary can tell."""
    if role is not Role.CHECK:
        return _summary_in(output) if role is Role.PIPED_CHECK else None
    if not failed:
        return True
    # What failed may be a later command, as in `pytest && git commit`.
    return None if exit_code is None or exit_code in _NOT_THE_RUNNER_S or _summary_in(output) else False


def _summary_in(output: bytes) -> bool | None:
    summary = _COLOUR.sub(b"", output[-_SUMMARY_BYTES:])
    return False if _SAYS_FAILED.search(summary) else True if _SAYS_PASSED.search(summary) else None


def _check_in(command: str) -> CommandPurpose | None:
    """The last check in the command. What is quoted, or follows a here-document's start, is not run."""
    if '"' in command or "'" in command:
        command = _QUOTED.sub(lambda quoted: f"q{hash(quoted[0]):x}".replace("-", ""), command)
    command = command.partition("<<")[0]
    checks = [found for found in _CHECK.finditer(command) if not _ONLY_ASKS.search(found["arguments"])]
    if not checks:
        return None
    last = checks[-1]
    role = Role.PIPED_CHECK if _HIDES_EXIT_CODE.search(command, last.end()) else Role.CHECK
    # What comes before it counts, since one command checks other things in another folder.
    words = command[: last.end("runner")] + _REDIRECTION.sub("", last["arguments"])
    return CommandPurpose(role, hash(words.strip()), _OPTIONS.sub("", last["runner"]))


def gist_of(command: str) -> str:
    """For a narrow column: on one line, and less the variables and the `cd` that it opens with."""
    line = " ".join(command.split())
    return _PREAMBLE.sub("", line, count=1)


def without_document(command: str) -> str:
    """Less the contents of any file that it writes from a here-document. What it does afterwards stays."""
    kept, lines = [], iter(command.split("\n"))
    for line in lines:
        kept.append(line)
        if "<<" in line and (document := _WRITES_DOCUMENT.match(line)):
            kept += ["…", next((end for end in lines if end.strip() == document[1]), "")]
    return "\n".join(kept)
