"""Find the nearest release of a library with which names resolve, by trying real ones."""

import importlib.metadata
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.files import scratch_folder
from tfresolve.install.environment import Environment
from tfresolve.progress import Progress
from tfresolve.resolve.dependencies import Candidate
from tfresolve.resolve.pip.finder import Finder
from tfresolve.scan.facts import Repository
from tfresolve.sources.gateway import Sources
from tfresolve.sources.remote_wheel import BROKEN_ZIP
from tfresolve.verify.names import check_names

MOST_RELEASES = 16
LARGEST_FILE = 60 << 20


def nearest_passing(
    versions: Sequence[Version], current: Version, passes: Callable[[Version], bool]
) -> Version | None:
    """Step away from `current` in strides that double, both ways, and then halve the last one."""
    older = sorted((version for version in versions if version < current), reverse=True)
    newer = sorted(version for version in versions if version > current)
    sides = ([(side, *stride) for stride in _strides(len(side))] for side in (older, newer))
    steps = [step for pair in zip_longest(*sides) for step in pair if step]
    for side, failing, passing in steps[:MOST_RELEASES]:
        if passes(side[passing]):
            while passing - failing > 1:
                middle = (failing + passing) // 2
                failing, passing = (failing, middle) if passes(side[middle]) else (middle, passing)
            return side[passing]
    return None


def _strides(length: int) -> list[tuple[int, int]]:
    ends = sorted({min(2**power, length) - 1 for power in range(length.bit_length() + 1)} - {-1})
    return list(zip([-1, *ends], ends, strict=False))


@dataclass
class Bisector:
    """Lays one release at a time over an environment, which stays as it is."""

    install: Callable[[], Environment]
    """Returns the environment. A later round may have changed it, so it is installed again."""
    repository: Repository
    sources: Sources
    progress: Progress
    time_limit: int

    @cached_property
    def environment(self) -> Environment:
        return self.install()

    @cached_property
    def distributions(self) -> dict[str, tuple[str, str]]:
        """The name and the version of what installed each top module."""
        found = importlib.metadata.distributions(path=[str(self.environment.site_packages)])
        return {
            path.parts[0].partition(".")[0]: (canonicalize_name(each.name), each.version)
            for each in found
            for path in each.files or ()
        }

    def search(self, module: str, used: Collection[str], failing: int) -> Version | None:
        """Return a release of `module` with which fewer names below the modules in `used` fail."""
        name, installed = self.distributions[module]
        finder = Finder(self.sources, self.environment.target)
        picks = (finder.pick(name, version) for version in finder.matching(name, []))
        candidates = {pick.version: pick for pick in picks if isinstance(pick, Candidate)}
        usable = [v for v, c in candidates.items() if not c.needs_compiler and _is_small(c)]
        code = self._code_that_uses(used)

        def passes(version: Version) -> bool:
            self.progress.brief_stage(f"trying {name} {version}")
            return self._failures_with(candidates[version], code, failing) < failing

        return nearest_passing(usable, Version(installed), passes)

    def _code_that_uses(self, modules: Collection[str]) -> Repository:
        files = (
            replace(file, usages=usages, stdlib_usages=(), alternatives=())
            for file in self.repository.files
            if not file.is_tooling
            if (usages := tuple(usage for usage in file.usages if usage.top_level in modules))
        )
        return replace(self.repository, files=tuple(files))

    def _failures_with(self, candidate: Candidate, code: Repository, if_damaged: int) -> int:
        file = candidate.file
        assert file
        sha256 = self.sources.metadata.sha256(file)
        archive = self.sources.downloads.fetch(file.name, sha256, lambda: file.url)
        with scratch_folder() as folder:
            try:
                roots = _unpacked(archive, folder, file.is_wheel)
            except (tarfile.TarError, shutil.ReadError, *BROKEN_ZIP):
                return if_damaged
            python = self.environment.interpreter
            variables = {**python.variables, "PYTHONPATH": os.pathsep.join(map(str, roots))}
            results = check_names(replace(python, variables=variables), code, self.time_limit)
        return len({r.name for r in results if r.status not in ("resolved", "syntax-error")})


def _is_small(candidate: Candidate) -> bool:
    return candidate.file is not None and (candidate.file.size or 0) <= LARGEST_FILE


def _unpacked(archive: Path, folder: Path, is_wheel: bool) -> list[Path]:
    """Unpack a wheel or an sdist, and return the folders from which its code can be imported."""
    if zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return [folder] if is_wheel else [*folder.glob("*/src"), *folder.glob("*")]
