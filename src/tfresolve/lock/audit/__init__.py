"""Check that a lock is consistent. It shares no logic with the solver, so as to catch its bugs."""

from dataclasses import replace

from tfresolve.errors import InputError
from tfresolve.lock.audit import dependencies, files, recorded_input, request, stack
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec

_HINT = "restore it from version control, or lock again"


def faults(lock: Lock) -> list[str]:
    """Return every inconsistency, in words."""
    require_readable(lock)
    lock = replace(lock, editable=()) if lock.editable else lock  # Those are no part of the file.
    parts = (stack, dependencies, request, recorded_input, files)
    return list(dict.fromkeys(fault for part in parts for fault in part.faults(lock)))


def require_readable(lock: Lock) -> None:
    """Raise an InputError if a lock has a conda package that can't be parsed."""
    try:
        matchspec.validate(lock.conda)
    except ValueError as error:
        raise InputError(
            f"the lock {lock.label} is damaged", details=str(error).splitlines()[:1], hint=_HINT
        ) from None


def require_consistent(lock: Lock) -> None:
    """Raise an InputError if a lock that was read from disk contradicts itself."""
    if found := faults(lock):
        raise InputError(
            f"the lock {lock.label} contradicts itself",
            details=found[:10],
            hint=_HINT,
        )
