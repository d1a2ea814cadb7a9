"""Which distribution supplies an imported module.

A row of `modules.toml` decides first. Without one, a much-downloaded distribution of the module's
own name supplies it. The caller still confirms the answer against the package's files.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from packaging.utils import canonicalize_name

from tfresolve.knowledge import names, tables


@dataclass(frozen=True)
class Provider:
    """A distribution that supplies a module, and the evidence that it does."""

    module: str
    """What the package's files must hold: `google.protobuf`, not `google`."""
    distribution: str
    source: str
    conda: str = ""
    """Its name on conda-forge, for the Pythons and platforms on which PyPI has no wheel."""
    alternatives: tuple[str, ...] = ()
    """Other distributions with this module. A request that has one needs no second."""
    only_for: tuple[str, ...] = ()
    """For a module that is often a local one, the names in it that only the package has."""
    headless: str = ""
    """A build that needs no graphics libraries."""
    needs_window: tuple[str, ...] = ()
    """The names in the module that don't work in the headless build."""

    def distribution_for(self, used_names: Iterable[str]) -> str:
        """Return the headless build if there is one, unless a dotted name opens a window."""
        windowed = any(self._is_among(name, self.needs_window) for name in used_names)
        return self.headless if self.headless and not windowed else self.distribution

    def supplies(self, dotted_name: str) -> bool:
        """Return whether a name under `module` is enough to tell that this package is meant."""
        return not self.only_for or self._is_among(dotted_name, self.only_for)

    def _is_among(self, dotted_name: str, members: tuple[str, ...]) -> bool:
        return is_under(dotted_name, (f"{self.module}.{member}" for member in members))


@dataclass(frozen=True)
class _SameNameRules:
    source: str
    usually_local: tuple[str, ...]
    unrelated: tuple[str, ...]
    namespaces: tuple[str, ...]


@dataclass(frozen=True)
class _Modules:
    plain: tuple[Provider, ...]
    special: tuple[Provider, ...]
    suggested: Mapping[str, str]
    same_name: _SameNameRules


def is_under(dotted_name: str, prefixes: Iterable[str]) -> bool:
    """Return whether a name is one of these, or lies below one."""
    return any(f"{dotted_name}.".startswith(f"{prefix}.") for prefix in prefixes)


def provider_of(dotted_module: str) -> Provider | None:
    """Return the provider of a module, or of a name in one, if a source vouches for it.

    Pass the fullest name known: `datasets.load_dataset` has a provider, and `datasets` has none.
    """
    for module in _prefixes(dotted_module):
        if row := sourced_rows().get(module):
            return row if row.supplies(dotted_module) else None
        if module in _table().suggested:
            return None
    provider = _same_named(dotted_module)
    if provider and provider.module.lower() not in _table().same_name.usually_local:
        return provider
    return None


def suggestion_for(module: str) -> str | None:
    """Return a distribution to mention, and never to install, for a module with no provider."""
    if provider_of(module):
        return None
    for prefix in _prefixes(module):
        if row := sourced_rows().get(prefix):
            return row.distribution
        if prefix in _table().suggested:
            return _table().suggested[prefix]
    provider = _same_named(module)
    return provider.distribution if provider else None


def conda_name_of(distribution: str) -> str | None:
    """Return the name under which conda-forge has a distribution, if a table knows it."""
    rows = (row for row in sourced_rows().values() if row.distribution == distribution)
    known = (*(row.conda for row in rows), *names.conda_names(distribution))
    return next(filter(None, known), None)


@cache
def sourced_rows() -> dict[str, Provider]:
    """Return the rows that cite a repository, by module."""
    return {row.module: row for row in (*_table().plain, *_table().special)}


def _same_named(dotted_name: str) -> Provider | None:
    """Return the much-downloaded distribution that is named as the module is.

    Only under a namespace do dots count: `tensorflow.io` is no part of tensorflow-io.
    """
    prefixes = list(_prefixes(dotted_name))
    if any(prefix.lower() in _table().same_name.unrelated for prefix in prefixes):
        return None
    source, ranked = _ranking()
    *dotted, top_level = prefixes
    for module in dotted if top_level in _table().same_name.namespaces else [top_level]:
        distribution = canonicalize_name(module)
        if distribution in ranked:
            return Provider(module, distribution, source)
    return None


def _prefixes(dotted_name: str) -> Iterator[str]:
    """Yield the name and each module above it, longest first."""
    parts = dotted_name.split(".")
    for length in range(len(parts), 0, -1):
        yield ".".join(parts[:length])


def _table() -> _Modules:
    return tables.read(_Modules, "modules")


@cache
def _ranking() -> tuple[str, frozenset[str]]:
    """Return the source of the list of much-downloaded distributions, and their names."""
    text = (tables.FOLDER / "most-downloaded.txt").read_text(encoding="utf-8")
    heading, *ranked = text.splitlines()
    return heading.removeprefix("# "), frozenset(ranked)
