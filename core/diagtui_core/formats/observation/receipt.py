"""The receipt: the verifier's answer, with the expected records and the saved hash."""

from typing import Any, NamedTuple

from diagtui_core.formats.observation.faults import Fault
from diagtui_core.formats.observation.javascript import Record, identity, is_integer, is_number, scalar
from diagtui_core.formats.observation.verifier import Verifier
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted


class FileEnd(NamedTuple):
    """How the bytes read so far end."""

    unterminated: bool
    line: int
    # Why the unterminated line does not parse, if it does not.
    cause: str | None
    sha256: str


def receipt_of(verifier: Verifier, ending: FileEnd, *, checked: bool, saved_hash: str | None) -> Record:
    errors = [
        *(["artifact_missing_final_newline"] if ending.unterminated else []),
        *verifier.record_errors.listed,
        *([f"record_{ending.line}_json"] if ending.cause else []),
        *(fault.code for fault in frame_faults(verifier)),
        *verifier.order_errors.listed,
        *(fault.code for fault in end_record_faults(verifier)),
        *verifier.pairing.errors.listed,
        *(f"op_{begin.op}_unfinished" for begin in verifier.pairing.open.values()),
    ]
    groups = (verifier.record_errors, verifier.order_errors, verifier.pairing.errors)
    missed = verifier.expectations.missed()
    hash_matches = None if saved_hash is None else saved_hash == ending.sha256
    return {
        "errors": errors,
        "summary": _summary(verifier, ending, complete=not errors),
        "errors_omitted": sum(group.total - len(group.listed) for group in groups),
        "fields_checked": checked,
        "missed_expectations": missed,
        "evidence_sha256_matches": hash_matches,
        "complete": not errors and not missed and hash_matches is not False,
    }


def frame_faults(verifier: Verifier) -> list[Fault]:
    """What is wrong with the first and the last record."""
    faults = []
    if not verifier.parsed:
        faults.append(Fault("run_empty", None, _("the file holds no record")))
    if not verifier.started:
        faults.append(
            Fault("run_start_missing", verifier.first_line or None, _("the start record is missing"))
        )
    if not verifier.ended:
        faults.append(Fault("run_end_missing", verifier.last_line or None, _("no end record closes the run")))
    return faults


def end_record_faults(verifier: Verifier) -> list[Fault]:
    if not verifier.ended:
        return []
    seq, data, faults = verifier.last.get("seq"), end_data(verifier), []
    if not is_number(seq) or identity(data.get("accepted")) != seq - 1:
        cause = _("the end record's count of accepted records does not fit its seq")
        faults.append(Fault("accepted_mismatch", verifier.last_line, cause))
    if identity(dropped := data.get("dropped")) != 0:
        cause = _("the end record does not say that nothing was dropped")
        if is_integer(dropped) and dropped > 0:
            cause = counted(
                "the writer dropped {count} record", "the writer dropped {count} records", int(dropped)
            ).words()
        faults.append(Fault("dropped_nonzero", verifier.last_line, cause))
    return faults


def end_data(verifier: Verifier) -> Record:
    data = verifier.last.get("data")
    return data if verifier.ended and isinstance(data, dict) else {}


def _summary(verifier: Verifier, ending: FileEnd, *, complete: bool) -> dict[str, Any]:
    data = end_data(verifier)
    accepted = data.get("accepted")
    seq = {"first": verifier.first_seq, "last": scalar(verifier.last.get("seq"))}
    return {
        "schemaVersion": 1,
        "run": verifier.run,
        "seq": seq if verifier.parsed else None,
        **verifier.counts.tables(),
        # The end record does not count itself.
        "accepted": scalar(accepted + 1) if is_number(accepted) else None,
        "dropped": scalar(data.get("dropped")),
        "complete": complete,
        "evidenceSha256": f"sha256:{ending.sha256}",
    }
