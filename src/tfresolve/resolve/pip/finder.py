"""Find the file of a release that a target can use, or the reason why there is none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import compat_v1, frameworks, suppliers, tools
from tfresolve.model.metadata import Metadata
from tfresolve.model.packages import PipPackage
from tfresolve.model.target import Target
from tfresolve.model.versions import is_exact
from tfresolve.parsers import lenient
from tfresolve.parsers.index_page import File
from tfresolve.resolve.conflicts import Rejection
from tfresolve.resolve.dependencies import Candidate
from tfresolve.resolve.pip.build_tools import with_needs_of_its_build, with_old_build_tools
from tfresolve.resolve.pip.index_rules import NO_RULES, IndexRules
from tfresolve.resolve.previous import NO_PREFERENCES, Preferences
from tfresolve.sources.gateway import Sources
from tfresolve.sources.index import IndexProject


@dataclass
class Finder:
    """Looks at the index on behalf of one target. The files of `locked` come before others."""

    sources: Sources
    target: Target
    as_of: str = ""
    locked: Iterable[PipPackage] = ()
    rules: IndexRules = NO_RULES
    may_build: bool = True
    """False for looking ahead, which must not run the build code of what may never be chosen."""
    has_standalone_keras: bool = False
    """Whether `--compat-v1` puts that where the framework's own Keras would be."""

    def __post_init__(self) -> None:
        self._locked_files = {package.file for package in self.locked}
        self._picks = cache(self._pick)

    def project(self, name: str) -> IndexProject:
        return self.sources.index.project(name, self.rules.index_of(name))

    def prefetch(self, name: str) -> None:
        self.sources.prefetch(self.project, name)

    def pick(self, name: str, version: Version, pinned: bool = False) -> Candidate | Rejection:
        """Return a release with its best file.

        A yanked file counts only if it is `pinned`. So does a release with no file as old as the
        date: its files may have been deleted and uploaded again, as jaxlib's were.
        """
        return self._picks(name, version, pinned)

    def metadata(self, candidate: Candidate) -> Metadata:
        if candidate.file is None:
            return Metadata()
        reader = self.sources.metadata
        metadata = (reader.read if self.may_build else reader.read_statically)(candidate.file)
        if self.has_standalone_keras and frameworks.default().goes_by(candidate.name):
            requires_left = compat_v1.keras().making_room(metadata.requires)
            metadata = replace(metadata, requires=tuple(requires_left))
        if candidate.is_wheel:
            return metadata
        if not self.may_build and metadata.unreadable:
            return Metadata()  # Its build may yet tell, so nothing is known against it.
        date = candidate.file.uploaded[:10] or self.as_of
        metadata = with_old_build_tools(with_needs_of_its_build(metadata), date, self.target)
        requires = tools.corrected_requires(candidate.name, candidate.version)
        if requires is None:
            return metadata
        return replace(metadata, requires=requires, unreadable=None)

    def requirements(self, candidate: Candidate, extra: str) -> list[Requirement]:
        """Return what a candidate needs on this target; with an extra, only what the extra adds."""
        declared = filter(None, map(lenient.requirement, self.metadata(candidate).requires))
        needed = [r for r in declared if self.target.holds(r.marker, extra)]
        return [r for r in needed if not self.target.holds(r.marker)] if extra else needed

    def rejection_by_metadata(self, candidate: Candidate) -> Rejection | None:
        """Return what is wrong with a candidate that its index page doesn't show."""
        metadata = self.metadata(candidate)
        if metadata.unreadable:
            return Rejection("unreadable", self.target, metadata.unreadable)
        if not self.target.runs(lenient.specifier(metadata.requires_python)):
            return Rejection("needs-python", self.target, metadata.requires_python)
        return None

    def matching(self, name: str, specifiers: Sequence[SpecifierSet]) -> list[Version]:
        """Return the versions in a range, newest first.

        Without `--pre`, pre-releases come last, and only if one is named or nothing else matches.
        """
        versions: Iterable[Version] = self.project(name).releases
        for specifier in filter(None, specifiers):
            versions = specifier.filter(versions, prereleases=True)
        found = list(versions)
        if self.rules.prereleases:
            return found
        finals = [version for version in found if not version.is_prerelease]
        named = any(c.prereleases and c.operator != "<" for s in specifiers for c in s)
        return finals + [v for v in found if v.is_prerelease and (named or not finals)]

    def ranked(
        self,
        name: str,
        specifiers: Sequence[SpecifierSet],
        preferences: Preferences = NO_PREFERENCES,
    ) -> Iterator[Candidate]:
        """Yield the candidates in a range, best first, without reading their metadata."""
        locked = self._locked(name, preferences.locked.get(name), specifiers)
        yield from filter(None, [locked])
        versions = preferences.ordered(name, self.matching(name, specifiers))
        pinned = any(map(is_exact, specifiers))
        picks = (self.pick(name, version, pinned) for version in versions)
        for candidate in _compilers_last(pick for pick in picks if isinstance(pick, Candidate)):
            if not locked or candidate.version != locked.version:
                yield candidate

    def is_locked(self, candidate: Candidate) -> bool:
        """Whether the previous lock has this very file."""
        return candidate.file is not None and candidate.file.name in self._locked_files

    def is_too_new(self, name: str, file: File) -> bool:
        """Whether a file was uploaded after `--as-of`, and that date holds for its package."""
        is_later = bool(self.as_of) and file.uploaded[:10] > self.as_of
        return is_later and not ignores_dates(name) and not self.project(name).url

    def has_wheel_for_another_python(self, candidate: Candidate) -> bool:
        files = self.project(candidate.name).releases[candidate.version]
        return any(self.target.accepts_platform(t.platform) for file in files for t in file.tags)

    def _locked(
        self, name: str, version: Version | None, specifiers: Sequence[SpecifierSet]
    ) -> Candidate | None:
        """Return the locked version, even if yanked since, unless it newly needs a compiler."""
        if not version or not all(s.contains(version, prereleases=True) for s in specifiers):
            return None
        pick = self.pick(name, version, pinned=True)
        if isinstance(pick, Rejection) or (pick.needs_compiler and not self.is_locked(pick)):
            return None
        return None if pick.file and self.is_too_new(name, pick.file) else pick

    def _pick(self, name: str, version: Version, pinned: bool) -> Candidate | Rejection:
        project, target = self.project(name), self.target
        everything = project.releases.get(version, [])
        fitting = [f for f in everything if not f.is_wheel or target.rank(f.tags) is not None]
        if not (sound := [f for f in fitting if f.is_sound]):
            return Rejection("no-file", target)
        if not (files := [f for f in sound if self.rules.allows(name, f.is_wheel)]):
            return Rejection("no-sdist" if sound[0].is_wheel else "no-wheel", target)
        if not (files := [f for f in files if pinned or not f.yanked]):
            return Rejection("yanked", target)
        outlives_date = pinned and all(self.is_too_new(name, file) for file in everything)
        if not (files := [f for f in files if outlives_date or not self.is_too_new(name, f)]):
            return Rejection("too-new", target, self.as_of)
        runnable = [f for f in files if target.runs(lenient.specifier(f.requires_python))]
        if not runnable:
            return Rejection("needs-python", target, files[0].requires_python)
        best = min(runnable, key=self._file_order)
        is_compiled = any(tag.platform != "any" for file in everything for tag in file.tags)
        return Candidate(name, version, best, project.index, is_compiled and not best.is_wheel)

    def _file_order(self, file: File) -> tuple[bool, bool, bool, int, int, bool, str]:
        parts = file.name.split("-")
        build_number = int(parts[2]) if len(parts) == 6 and parts[2].isdecimal() else 0
        rank = self.target.rank(file.tags) or 0
        is_tar = file.name.endswith(".tar.gz")
        is_new = file.name not in self._locked_files
        return is_new, file.yanked, not file.is_wheel, rank, -build_number, not is_tar, file.name


def _compilers_last(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    to_compile: list[Candidate] = []
    newest_compiled = Version("0")
    for candidate in candidates:
        if candidate.is_wheel:
            if candidate.file and any(tag.platform != "any" for tag in candidate.file.tags):
                newest_compiled = max(newest_compiled, candidate.version)
            yield candidate
        elif candidate.version < newest_compiled:
            continue  # It predates its project's wheels for this Python, and would hardly build.
        elif candidate.needs_compiler or to_compile:
            # An sdist from before a compiled project had any wheels needs a compiler too.
            to_compile.append(replace(candidate, needs_compiler=True))
        else:
            yield candidate
    yield from to_compile


def ignores_dates(name: str) -> bool:
    """`--as-of` leaves out the install tools, and CUDA, which is a system library in a wheel."""
    is_cuda = suppliers.is_nvidia_wheel(name) and not frameworks.framework_of(name)
    return is_cuda or name in tools.install_tools()
