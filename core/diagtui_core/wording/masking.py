"""Makes a text from a file fit to show: no escapes, no credentials that we know, and a bounded length.

Every pattern either consumes what it scans or scans a bounded stretch, so hostile text takes linear time.
"""

import re
from functools import lru_cache

MASK = "•••"
# No more of a text than this is looked at.
_WINDOW = 32 * 1024
_ESCAPE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*+|\x1b[ -/]*+[0-~]?",
)
_WORD = r"""(?:[^\s"']|["'](?=\w))++"""
_VALUE = rf"""(?:\\?"(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?|{_WORD})"""
_SECRET = (
    r"(?:secrets?|token|passw(?:or)?d|passphrase|credentials?"
    r"|(?:api|access|account|secret|private|signing|encryption|master|license)[_-]?key)"
)
# These are ordinary words too, as in "PASS: test_x", so they count only before an equals sign.
_MAYBE_SECRET = r"(?<![a-z])(?:key|pass|pw|(?<=_)pwd|(?<=_)pat|auth|sig|signature|dsn)"
# What announces a credential, and the credential.
_CREDENTIALS = (
    (r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----", r"(?s:.*?)(?=-----END |\Z)"),
    # A key's body whose first line is out of sight.
    (r"^", r"(?![0-9a-f]++$)[a-z0-9+/]{64,76}$|[a-z0-9+/=]++(?=\n-----END [A-Z ]{0,30}PRIVATE)"),
    (r"""(?:authorization|cookie)\\?["']? {0,8}[:=] {0,8}\\?["']?""", r"""[^\n"']++"""),
    (r"\bbearer {1,8}", rf"(?=\S{{6}}){_WORD}"),
    (r"\bbasic {1,8}", r"(?-i:(?=[A-Za-z]{1,40}[0-9A-Z+/=]))[a-z0-9+/=]{8,}+"),
    (r"://[^\s/:@]{0,200}+:", r"[^\s/]+(?=@)|(?!\d++/)[^\s@]{1,200}+(?=@)"),
    (r"://", r"[\w-]{20,}+(?=@)"),
    (rf"""{_SECRET}\\?["']?\]? {{0,40}}(?::=|=>|={{1,3}}|:(?!:)) {{0,40}}""", _VALUE),
    (rf"(?:{_SECRET}|{_MAYBE_SECRET})(?:[_-][a-z0-9]{{1,20}}+){{0,3}}=", _VALUE),
    (rf"(?<![\w-])--?[a-z-]{{0,30}}?(?:{_SECRET}|pass|auth) {{1,8}}(?!-)", _VALUE),
    (r"""(?<!\S)(?:-u|--user)[ =]?["']?[^\s:]{0,100}+:(?!//)""", _WORD),
    (r"\b(?:sshpass|mysql\w{0,8}|login)\b[^\n|;&]{0,100}? (?-i:-p) ?", _VALUE),
    (r"\b(?:_authToken|aws_secret_access_key|login \S{1,100}+ password) {1,8}", _VALUE),
    (r"hooks\.slack\.com/services/|discord\.com/api/webhooks/", _WORD),
    (
        r"(?<![a-z0-9])",
        r"(?-i:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|pypi-Ag"
        r"|(?:npm|hf|gsk)_(?=[A-Za-z0-9]{20})|AIza|ya29\.|A[KS]IA|SG\.|eyJ)[\w.+/=-]{10,}+",
    ),
)
_CREDENTIAL = "|".join(f"({opening})(?:{secret})" for opening, secret in _CREDENTIALS)


def masked(text: str, most: int = 2_000, *, end: bool = False, one_line: bool = False) -> str:
    """The first `most` characters of a text, or the last. It is masked first, so a cut exposes no half."""
    whole = len(text) <= _WINDOW
    if not whole:
        # What announces a credential stands before it, and on its line.
        last_gap = max(0, *(text.rfind(gap, 0, _WINDOW) for gap in " \n"))
        text = text[-_WINDOW:].partition("\n")[2] if end else text[:last_gap]
    text = "\n".join(map(_printable, _ESCAPE.sub("", text).splitlines()))
    text = re.sub(_CREDENTIAL, _mask, text, flags=re.IGNORECASE | re.MULTILINE | re.ASCII)
    text = " ".join(text.split()) if one_line else text.strip("\n").rstrip()
    if whole and len(text) <= most:
        return text
    return "…" + text[1 - most :] if end else text[: most - 1] + "…"


def _printable(line: str) -> str:
    """Without control, direction and zero-width characters, which could also hide a credential from us."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else " " * c.isspace() for c in line)


def _mask(found: re.Match[str]) -> str:
    return found[found.lastindex or 0] + MASK


@lru_cache(maxsize=1024)
def shown_name(name: str | None) -> str | None:
    """A project, a branch or a pane, made fit to show."""
    return masked(name or "", 100, one_line=True) or None
