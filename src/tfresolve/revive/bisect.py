"""Find the nearest release of a library with which names resolve, by trying real ones."""

import importlib.metadata
import os
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfresolve.errors import InstallError
from tfresolve.files import scratch_folder
from tfresolve.install import builds
from tfresolve.install.environment import Environment
from tfresolve.progress import Progress
from tfresolve.resolve.dependencies import Candidate
from tfresolve.resolve.pip.finder import Finder
from tfresolve.scan.facts import Repository
from tfresolve.sources.gateway import Sources
from tfresolve.tasks.judging import Run
from tfresolve.verify.names.lookups import NameResult, check_names

MOST_SEARCHES = 6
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
class OverlayBisector:
    """Lays one release at a time over an environment, which stays as it is."""

    install: Callable[[], Environment]
    """Returns the environment. A later round may have changed it, so it is installed again."""
    repository: Repository
    sources: Sources
    progress: Progress
    try_main: Callable[[Environment, Sequence[Path]], Run]
    """Runs the main task, with some folders before the installed packages."""
    import_time_limit: int
    searched: set[tuple[str, Hashable]]
    """The modules that were bisected in any round, each with the error that it was for."""

    @cached_property
    def environment(self) -> Environment:
        return self.install()

    @cached_property
    def distributions(self) -> dict[str, tuple[str, str]]:
        found = importlib.metadata.distributions(path=[str(self.environment.site_packages)])
        return {
            path.parts[0].partition(".")[0]: (canonicalize_name(each.name), each.version)
            for each in found
            for path in each.files or ()
        }

    def for_names(self, module: str, failure: NameResult, fewer_than: int) -> Version | None:
        code = self._code_that_uses(failure.name.partition(".")[0])

        def passes(folders: Sequence[Path]) -> bool:
            python = self.environment.interpreter.reading(*folders)
            python = python.with_variables(PYTHONPATH=os.pathsep.join(map(str, folders)))
            results = check_names(python, code, self.import_time_limit)
            failed = {r.name for r in results if r.status not in ("resolved", "syntax-error")}
            return len(failed) < fewer_than

        return self._search(module, failure.error, passes)

    def for_command(self, module: str, failed: Run) -> Version | None:
        def passes(folders: Sequence[Path]) -> bool:
            run = self.try_main(self.environment, folders)
            return run.passed or any(found.fault != "packages" for found in run.findings)

        return self._search(module, failed.output[-1:], passes)

    def defines(self, module: str, name: str) -> bool:
        definition = re.compile(rf"^\s*(class|def) {re.escape(name)}\b".encode(), re.MULTILINE)
        site = self.environment.site_packages
        files = chain(site.glob(f"{module}.py"), site.glob(f"{module}/**/*.py"))
        return any(definition.search(file.read_bytes()) for file in files)

    def _search(
        self, module: str, error: Hashable, passes: Callable[[Sequence[Path]], bool]
    ) -> Version | None:
        if (module, error) in self.searched or len(self.searched) >= MOST_SEARCHES:
            return None
        self.searched.add((module, error))
        name, installed = self.distributions[module]
        finder = Finder(self.sources, self.environment.target)
        picks = (finder.pick(name, version) for version in finder.matching(name, []))
        files = {
            pick.version: pick.file
            for pick in picks
            if isinstance(pick, Candidate) and pick.file and not pick.needs_compiler
            if (pick.file.size or 0) <= LARGEST_FILE
        }

        def passes_with(version: Version) -> bool:
            self.progress.brief_stage(f"trying {name} {version}")
            file = files[version]
            sha256 = self.sources.metadata.sha256(file)
            archive = self.sources.downloads.fetch(file.name, sha256, lambda: file.url)
            with scratch_folder() as scratch:
                folder = scratch / "site-packages"  # So a traceback shows it as a library.
                try:
                    builds.unpack(archive, folder)
                except InstallError:
                    return False
                in_sdist = [*folder.glob("*/src"), *folder.glob("*")]
                return passes([folder] if file.is_wheel else in_sdist)

        return nearest_passing(list(files), Version(installed), passes_with)

    def _code_that_uses(self, module: str) -> Repository:
        files = (
            replace(file, usages=usages, stdlib_usages=(), alternatives=())
            for file in self.repository.files
            if not file.is_tooling
            if (usages := tuple(usage for usage in file.usages if usage.top_level == module))
        )
        return replace(self.repository, files=tuple(files))
