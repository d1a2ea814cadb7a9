"""Reading a log: what went wrong, and which changes to the request would mend it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tfresolve.diagnose.availability import explain_missing, known_package
from tfresolve.diagnose.missing import Missing, find_missing, public_name
from tfresolve.diagnose.tracebacks import LogLine, read_log
from tfresolve.knowledge import frameworks, messages
from tfresolve.knowledge.messages import CONTEXT_LINES, Fault, Meaning, WholeLog
from tfresolve.knowledge.repairs import Repair

_NOT_THE_CAUSE = "it only says that no GPU is used, which doesn't stop code from running on the CPU"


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


def diagnose(lines: Iterable[str], *, wants_gpu: bool = True) -> list[Finding]:
    """Return each cause once, in the order of the log, but the harmless ones last.

    A build with CUDA warns of the driver and the libraries that it lacks, and goes on. Those
    warnings are harmless in a run that didn't want a GPU, or that ended for another reason.
    """
    findings: dict[str, Finding] = {}
    for finding in _findings(lines, wants_gpu):
        if finding.cause not in findings or finding.is_fatal > findings[finding.cause].is_fatal:
            findings[finding.cause] = finding
    return sorted(findings.values(), key=lambda finding: finding.harmless)


def causes_of(error: str, output: Iterable[str], wants_gpu: bool) -> tuple[Finding, ...]:
    """Return the findings that explain a failure, without the harmless ones."""
    findings = diagnose([*output, error], wants_gpu=wants_gpu)
    return tuple(finding for finding in findings if not finding.harmless)


def fault_in(lines: Iterable[str]) -> Fault:
    """Return the kind of fault that ended a program. Warnings on the way don't count."""
    faults = [f.fault for f in _findings(lines, True) if f.is_fatal and not f.harmless]
    return faults[-1] if faults else "packages"


def missing_name_in(lines: Iterable[str]) -> str:
    """Return the last module or attribute that a log says is missing, if any."""
    names = [_full_name(find_missing(line)) for line in read_log(lines)]
    return next(filter(None, reversed(names)), "")


def _findings(lines: Iterable[str], wants_gpu: bool) -> Iterator[Finding]:
    texts = list(lines)
    run = WholeLog("\n".join(texts), wants_gpu)
    explained, ending = [], list[LogLine]()
    for line in read_log(texts):
        if not line.traceback or (ending and ending[-1].traceback != line.traceback):
            ending = []
        if len(ending) < CONTEXT_LINES:
            ending.append(line)
        if meaning := _meaning(line, run):
            explained.append((line, meaning))
    gpu_matters = wants_gpu and _may_end_on_gpu(ending)
    for line, meaning in explained:
        is_fatal = line.traceback == ending[0].traceback
        if meaning.is_about_gpu and not gpu_matters and not (is_fatal and line.is_exception):
            yield Finding(line.text, _NOT_THE_CAUSE, "", harmless=True)
        else:
            yield _finding(line, meaning, is_fatal)


def _may_end_on_gpu(ending: Sequence[LogLine]) -> bool:
    """Return whether the GPU may have to do with the error that ends a log, or none does.

    `ending` is what follows the frames of the last traceback, or else the log's last line.
    """
    if not ending or not (ending[0].traceback or ending[0].is_exception):
        return True
    error = ending[0]
    if find_missing(error):
        return False
    texts = [*(frame.statement for frame in error.frames), *(line.text for line in ending)]
    return any(map(messages.speaks_of_gpu, texts))


def _meaning(line: LogLine, run: WholeLog) -> Meaning | None:
    missing = find_missing(line)
    by_row = messages.explain(line.text, line.earlier, run, known_package)
    if by_row and by_row.fault == "data" and (library := _library_that_lacks_its_file(line)):
        cause = f"{library} looks for a file of its own in the folder in which it was built"
        return Meaning(cause, f"lock another release of {library}")
    by_tables = explain_missing(missing, _raised_in(line, _full_name(missing))) if missing else None
    return _combine(by_row, by_tables) if by_row and by_tables else by_row or by_tables


def _library_that_lacks_its_file(line: LogLine) -> str:
    """Return the library that failed to open an absolute path with a folder of its own name.

    People name their own folders after a framework, and may have to fill one in site-packages.
    """
    library = line.frames[-1].library if line.frames else ""
    if not library or frameworks.owner_of(library) or "-packages/" in line.text:
        return ""
    return library if re.search(rf"'(/[^']*)?/{library}/", line.text, re.IGNORECASE) else ""


def _finding(line: LogLine, meaning: Meaning, is_fatal: bool) -> Finding:
    name = _full_name(find_missing(line))
    return Finding(
        line.text,
        meaning.cause,
        meaning.fix,
        not meaning.fix,
        meaning.repairs,
        meaning.fault,
        name,
        _raised_in(line, name),
        is_fatal,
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
