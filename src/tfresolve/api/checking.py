"""The API's `check`, in a module of its own so that it loads no solver."""

from pathlib import Path

from tfresolve.lock.folder import Reference
from tfresolve.workflows.check import Verdict, verdict_on
from tfresolve.workflows.on_disk import LockOnDisk


def check(*locks: Reference) -> list[Verdict]:
    """Compare locks with their inputs. By default, every lock under `lockfiles/`."""
    return list(map(verdict_on, LockOnDisk.find_all(locks, Path())))
