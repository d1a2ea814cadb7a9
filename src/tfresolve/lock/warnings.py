"""The three kinds of warning that are read back from a lock.

Format 1 holds warnings only as text, so these phrases are part of the format.
"""

from packaging.version import Version

from tfresolve.lock.model import Lock

MAY_COMPILE = "so installing it may need a compiler"
ENVIRONMENT_FILE = "environment.yml"


def works_only_with(release: str, limit: str) -> str:
    """Return the words for a known bound: "tensorflow 2.10.1 works only with numpy<2"."""
    return f"{release} works only with {limit}"


def locked_though(name: str, version: Version, bound: str) -> str:
    """Return the warning for a package that is locked beyond a known bound."""
    return f"{name} {version} is locked, though {bound}"


def needs_compiler(lock: Lock) -> bool:
    return any(warning.endswith(MAY_COMPILE) for warning in lock.warnings)


def about_environment_file(lock: Lock) -> list[str]:
    return [warning for warning in lock.warnings if ENVIRONMENT_FILE in warning]


def accepts_break(lock: Lock, name: str, version: Version, by: str) -> bool:
    """Whether the lock was made with a warning that this package breaks a bound of release `by`."""
    opening = locked_though(name, version, works_only_with(by, ""))
    return any(warning.startswith(opening) for warning in lock.warnings)
