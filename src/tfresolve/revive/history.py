"""When a package's releases were published, as its index tells."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.model.target import Target
from tfresolve.model.versions import ANY, is_exact
from tfresolve.parsers import lenient
from tfresolve.parsers.index_page import File
from tfresolve.sources.gateway import Sources


@dataclass(frozen=True)
class History:
    sources: Sources

    def first_day(
        self,
        name: str,
        specifier: SpecifierSet = ANY,
        target: Target | None = None,
        wheels_only: bool = False,
    ) -> datetime.date | None:
        """Return the day from which a range had a file, for `target` if that is given."""
        days = (
            file.uploaded[:10]
            for _, file in self._files(name, specifier)
            if file.is_wheel or not wheels_only
            if not target or _fits(file, target)
        )
        day = min(days, default="")
        return datetime.date.fromisoformat(day) if day else None

    def newest_on(self, name: str, day: datetime.date, specifier: SpecifierSet) -> Version | None:
        """Return the newest version in a range that had been published by a day."""
        files = self._files(name, specifier)
        return max((v for v, file in files if file.uploaded[:10] <= str(day)), default=None)

    def first_with_wheel(
        self, name: str, specifier: SpecifierSet, target: Target
    ) -> Version | None:
        files = self._files(name, specifier)
        return min((v for v, file in files if file.is_wheel and _fits(file, target)), default=None)

    def _files(self, name: str, specifier: SpecifierSet) -> Iterator[tuple[Version, File]]:
        releases = self.sources.index.project(name).releases
        for version in specifier.filter(releases):
            files = (file for file in releases[version] if is_exact(specifier) or not file.yanked)
            yield from ((version, file) for file in files if file.uploaded)


def _fits(file: File, target: Target) -> bool:
    has_tag = not file.is_wheel or target.rank(file.tags) is not None
    return has_tag and target.runs(lenient.specifier(file.requires_python))
