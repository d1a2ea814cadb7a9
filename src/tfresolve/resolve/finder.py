"""Which file of which release a target can use, and why not the others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge import tools
from tfresolve.model.packages import PipPackage
from tfresolve.model.target import Target
from tfresolve.model.versions import is_exact
from tfresolve.parsers import lenient
from tfresolve.resolve.preferences import NO_PREFERENCES, Preferences
from tfresolve.sources.gateway import Sources
from tfresolve.sources.metadata import Metadata
from tfresolve.sources.pages import File


@dataclass(frozen=True)
class Candidate:
    name: str
    version: Version
    file: File | None = field(default=None, compare=False)
    """None where conda supplies it."""
    index: str = ""
    needs_compiler: bool = False

    @property
    def is_wheel(self) -> bool:
        return self.file is not None and self.file.is_wheel


class Finder:
    def __init__(
        self,
        sources: Sources,
        target: Target,
        as_of: str = "",
        kept: Iterable[PipPackage] = (),
        wheels_only: bool = False,
    ) -> None:
        self.sources = sources
        self.target = target
        self.as_of = as_of
        self._kept_files = {package.file for package in kept}
        self._wheels_only = wheels_only
        self._picks: dict[tuple[str, Version, bool], Candidate | str] = {}

    def pick(self, name: str, version: Version, pinned: bool = False) -> Candidate | str:
        """The release's best file, or words to follow "NAME VERSION" that say why it has none."""
        key = (name, version, pinned)
        if key not in self._picks:
            self._picks[key] = self._pick(name, version, pinned)
        return self._picks[key]

    def metadata(self, candidate: Candidate) -> Metadata:
        if candidate.file is None:
            return Metadata()
        metadata = self.sources.metadata.read(candidate.file)
        if candidate.is_wheel:
            return metadata
        repair = tools.repaired_requires(candidate.name, candidate.version)
        return metadata if repair is None else replace(metadata, requires=repair, unreadable="")

    def flaw(self, candidate: Candidate) -> str:
        """What only its metadata shows to be wrong with it."""
        metadata = self.metadata(candidate)
        if metadata.unreadable:
            return f"can't be locked: {metadata.unreadable}"
        if not self.target.runs(lenient.specifier(metadata.requires_python)):
            return f"needs Python {metadata.requires_python}"
        return ""

    def matching(self, name: str, specifiers: Sequence[SpecifierSet]) -> list[Version]:
        """Newest first. Pre-releases come last, and only if named or if nothing else matches."""
        versions: Iterable[Version] = self.sources.index.project(name).releases
        for specifier in filter(None, specifiers):
            versions = specifier.filter(versions, prereleases=True)
        found = list(versions)
        finals = [version for version in found if not version.is_prerelease]
        named = any(c.prereleases and c.operator != "<" for s in specifiers for c in s)
        return finals + [v for v in found if v.is_prerelease and (named or not finals)]

    def ranked(
        self,
        name: str,
        specifiers: Sequence[SpecifierSet],
        preferences: Preferences = NO_PREFERENCES,
    ) -> Iterator[Candidate]:
        """Best first, going by the page alone."""
        kept = self._kept(name, preferences.kept.get(name), specifiers)
        yield from filter(None, [kept])
        versions = preferences.ordered(name, self.matching(name, specifiers))
        pinned = any(map(is_exact, specifiers))
        picks = (self.pick(name, version, pinned) for version in versions)
        for candidate in _compilers_last(pick for pick in picks if isinstance(pick, Candidate)):
            if not kept or candidate.version != kept.version:
                yield candidate

    def is_kept(self, candidate: Candidate) -> bool:
        """Whether the earlier lock has this very file."""
        return candidate.file is not None and candidate.file.name in self._kept_files

    def _kept(
        self, name: str, version: Version | None, specifiers: Sequence[SpecifierSet]
    ) -> Candidate | None:
        """It may have been yanked since, but it mustn't newly need a compiler."""
        if not version or not all(s.contains(version, prereleases=True) for s in specifiers):
            return None
        pick = self.pick(name, version, pinned=True)
        if isinstance(pick, str) or (pick.needs_compiler and not self.is_kept(pick)):
            return None
        return pick

    def has_wheel_for_another_python(self, candidate: Candidate) -> bool:
        files = self.sources.index.project(candidate.name).releases[candidate.version]
        return any(self.target.accepts_platform(t.platform) for file in files for t in file.tags)

    def _pick(self, name: str, version: Version, pinned: bool) -> Candidate | str:
        project = self.sources.index.project(name)
        everything = project.releases.get(version, [])
        fitting = [f for f in everything if not f.is_wheel or self.target.rank(f.tags) is not None]
        files = [
            file for file in fitting if file.is_sound and (file.is_wheel or not self._wheels_only)
        ]
        if not files:
            python, platform = self.target.python_minor, self.target.platform.name
            return f"has no file for Python {python} on {platform}"
        if not (files := [f for f in files if pinned or not f.yanked]):
            return "was yanked"
        if self.as_of and not _is_timeless(name) and not project.url:
            files = [file for file in files if file.uploaded[:10] <= self.as_of]
            if not files:
                return f"came out after {self.as_of}"
        runnable = [f for f in files if self.target.runs(lenient.specifier(f.requires_python))]
        if not runnable:
            return f"needs Python {files[0].requires_python}"
        best = min(runnable, key=self._file_order)
        compiled = any(tag.platform != "any" for file in everything for tag in file.tags)
        return Candidate(name, version, best, project.index, compiled and not best.is_wheel)

    def _file_order(self, file: File) -> tuple[bool, bool, bool, int, int, bool, str]:
        parts = file.name.split("-")
        build_number = int(parts[2]) if len(parts) == 6 and parts[2].isdecimal() else 0
        rank = self.target.rank(file.tags) or 0
        is_tar = file.name.endswith(".tar.gz")
        is_new = file.name not in self._kept_files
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


def _is_timeless(name: str) -> bool:
    """`--as-of` leaves out the install tools, and CUDA, which is a system library in a wheel."""
    return name in tools.install_tools() or name.startswith("nvidia-")
