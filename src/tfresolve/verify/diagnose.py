"""Reading a log: what went wrong, and which changes to the request would mend it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tfresolve.knowledge import messages
from tfresolve.knowledge.messages import Fault, Meaning
from tfresolve.knowledge.repairs import Repair
from tfresolve.verify.availability import explain_missing, known_package
from tfresolve.verify.missing import Missing, find_missing, public_name
from tfresolve.verify.tracebacks import LogLine, read_log


@dataclass(frozen=True)
class Finding:
    """A line of a log, and what it means."""

    line: str
    cause: str
    fix: str
    harmless: bool
    repairs: tuple[Repair, ...] = ()
    """Alternatives, the best first. One that the lock already meets is to be passed over."""
    fault: Fault = "packages"
    missing_name: str = ""
    """The full dotted name of the module or attribute that wasn't found."""
    raised_in: str = ""
    """The installed top module that raised the error, or that asked for the missing name."""
    is_fatal: bool = False
    """It belongs to the log's last traceback, or the log has none."""


def diagnose(lines: Iterable[str]) -> list[Finding]:
    """Return each cause once, in the order of the log, but the harmless ones last."""
    findings: dict[str, Finding] = {}
    for finding in _findings(lines):
        if finding.cause not in findings or finding.is_fatal > findings[finding.cause].is_fatal:
            findings[finding.cause] = finding
    return sorted(findings.values(), key=lambda finding: finding.harmless)


def fault_in(lines: Iterable[str]) -> Fault:
    """Return the kind of fault that ended a program. Warnings on the way don't count."""
    faults = [f.fault for f in _findings(lines) if f.is_fatal and not f.harmless]
    return faults[-1] if faults else "packages"


def missing_name_in(lines: Iterable[str]) -> str:
    """Return the last module or attribute that a log says is missing, if any."""
    names = [_full_name(find_missing(line)) for line in read_log(lines)]
    return next(filter(None, reversed(names)), "")


def _findings(lines: Iterable[str]) -> Iterator[Finding]:
    found = []
    last_traceback = 0
    for line in read_log(lines):
        last_traceback = line.traceback
        if finding := _finding(line):
            found.append((line.traceback, finding))
    return (replace(finding, is_fatal=traceback == last_traceback) for traceback, finding in found)


def _finding(line: LogLine) -> Finding | None:
    missing = find_missing(line)
    name = _full_name(missing)
    raised_in = _raised_in(line, name)
    by_row = messages.explain(line.text, line.earlier, known_package)
    by_tables = explain_missing(missing, raised_in) if missing else None
    found = _combine(by_row, by_tables) if by_row and by_tables else by_row or by_tables
    if found is None:
        return None
    return Finding(
        line.text,
        found.cause,
        found.fix,
        not found.fix,
        found.repairs,
        found.fault,
        name,
        raised_in,
    )


def _combine(by_row: Meaning, by_tables: Meaning) -> Meaning:
    """Keep the row's words and its repairs first. The tables add the exact releases."""
    known = {repair.requirement for repair in by_row.repairs}
    more = tuple(repair for repair in by_tables.repairs if repair.requirement not in known)
    cause = by_row.cause if by_row.repairs or not more else f"{by_row.cause}; {by_tables.cause}"
    return replace(by_row, cause=cause, repairs=by_row.repairs + more)


def _full_name(missing: Missing | None) -> str:
    return missing.name if missing and missing.kind in ("package", "name") else ""


def _raised_in(line: LogLine, missing_name: str) -> str:
    """Return the innermost library, passing over one that only says that it lacks the name."""
    libraries = [public_name(frame.library) for frame in line.frames if frame.library]
    askers = [library for library in libraries if library != missing_name.partition(".")[0]]
    return (askers or libraries or [""])[-1]
