"""Check that a lock is consistent. It shares no logic with the solver, so as to catch its bugs."""

from dataclasses import replace

from tfresolve.errors import InputError
from tfresolve.lock.audit import dependencies, files, recorded_input, request, stack
from tfresolve.lock.model import Lock
from tfresolve.model import matchspec


def faults(lock: Lock) -> list[str]:
    """Return every inconsistency, in words."""
    try:
        matchspec.validate(lock.conda)
    except ValueError as error:
        return str(error).splitlines()[:1]
    lock = replace(lock, editable=()) if lock.editable else lock  # Those are no part of the file.
    parts = (stack, dependencies, request, recorded_input, files)
    return list(dict.fromkeys(fault for part in parts for fault in part.faults(lock)))


def require_consistent(lock: Lock) -> None:
    """Raise an InputError if a lock that was read from disk contradicts itself."""
    if found := faults(lock):
        raise InputError(
            f"the lock {lock.label} contradicts itself",
            details=found[:10],
            hint="restore it from version control, or lock again",
        )
