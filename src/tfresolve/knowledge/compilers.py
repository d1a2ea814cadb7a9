"""Which conda packages give a compiler of a certain age, and an nvcc that goes with it."""

from collections.abc import Mapping
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from tfresolve.knowledge import tables
from tfresolve.model.target import Target
from tfresolve.model.versions import minor_of

GCC = "gxx"
NVCC = "cuda-nvcc-impl"


class _Gcc(NamedTuple):
    since: str
    version: int


class _Nvcc(NamedTuple):
    since: Version
    newest_gcc: int


class _OldAbi(NamedTuple):
    wheels: tuple[Requirement, ...]
    source: str


class Sign(NamedTuple):
    """Text in native code that only some versions suit. `compilers.toml` explains the keys."""

    pattern: str
    needs: Requirement
    source: str
    when: Requirement | None = None
    unless: str = ""


class _Compilers(NamedTuple):
    platforms: tuple[str, ...]
    with_gcc: tuple[str, ...]
    with_nvcc: tuple[str, ...]
    architectures: Mapping[str, str]
    gcc: tuple[_Gcc, ...]
    nvcc: tuple[_Nvcc, ...]
    oldest_locked_nvcc: Version
    source: str
    compile_when_run: tuple[str, ...]
    old_abi: tuple[_OldAbi, ...]
    sign: tuple[Sign, ...]


def compiler_specs(platform: str, day: str = "", cuda: str = "") -> list[str]:
    """Return the conda specs that compile code of that day, or none if the platform has none.

    An empty `day` is today. With `cuda`, they suit its nvcc, and include it if it can be locked.
    """
    table = _table()
    if platform not in table.platforms:
        return []
    version = max(row.version for row in table.gcc if not day or row.since <= day)
    accepted = [row.newest_gcc for row in table.nvcc if cuda and row.since <= Version(cuda)]
    version = max(min([version, *accepted[-1:]]), table.gcc[0].version)
    specs = [f"{GCC}={version}", *(spec.replace("linux-64", platform) for spec in table.with_gcc)]
    if cuda and Version(cuda) >= table.oldest_locked_nvcc:
        specs += [f"{NVCC}={minor_of(Version(cuda))}", *table.with_nvcc]
    return specs


def architectures_variable(framework: str) -> str | None:
    return _table().architectures.get(framework)


def compiles_when_run(dotted_name: str) -> bool:
    return any(f"{dotted_name}.".startswith(f"{name}.") for name in _table().compile_when_run)


def has_old_abi(framework: str, release: Version, target: Target) -> bool:
    """Return whether a framework's wheel has the C++ strings of before gcc 5."""
    wheels = (wheel for row in _table().old_abi for wheel in row.wheels if wheel.name == framework)
    return any(release in wheel.specifier and target.holds(wheel.marker) for wheel in wheels)


def signs() -> tuple[Sign, ...]:
    return _table().sign


def _table() -> _Compilers:
    return tables.read(_Compilers, "compilers")
