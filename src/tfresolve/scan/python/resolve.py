"""Follows a dotted name through the repository's own modules, to where it comes from."""

from dataclasses import dataclass, field
from posixpath import dirname

from tfresolve.scan.listing import parents
from tfresolve.scan.python.index import Entry, ModuleIndex
from tfresolve.scan.python.locate import Locator
from tfresolve.scan.python.module import DottedName, Module

_MOST_STEPS = 64  # Modules can import a name from each other in a circle.


@dataclass
class Origin:
    """Where a name leads."""

    external: list[DottedName] = field(default_factory=list)
    """The names outside the repository that it stands for."""
    candidates: list[DottedName] = field(default_factory=list)
    """Its readings in each outside module that is imported with `*`."""
    entries: list[Entry] = field(default_factory=list)
    """The own modules that importing it loads, outermost first."""
    is_missing: bool = False
    is_undefined: bool = False
    """No own module defines it, so it is a builtin, one of the candidates, or a mistake."""


@dataclass(frozen=True)
class Stars:
    """What a module gets by `import *`, also through the modules that it imports so."""

    own: tuple[tuple[Module, bool], ...]
    """The last import first, each with whether the import is optional."""
    external: tuple[DottedName, ...]
    is_complete: bool
    """Every own module among them could be read."""


class Resolver:
    def __init__(self, index: ModuleIndex, locator: Locator) -> None:
        self._index = index
        self._locator = locator
        self._stars: dict[str, Stars] = {}
        self._assigned: dict[str, set[tuple[str, ...]]] = {}
        self._steps = 0

    def resolve(self, module: Module, target: DottedName) -> Origin:
        self._steps = _MOST_STEPS
        return self._resolve(module, target)

    def stars(self, module: Module) -> Stars:
        if module.path not in self._stars:
            self._stars[module.path] = self._collect_stars(module)
        return self._stars[module.path]

    def assigned(self, path: str) -> set[tuple[str, ...]]:
        """Return the outside names that a file sets, as `np.float = float` does."""
        if path not in self._assigned and (module := self._index.module(path)):
            origins = (self.resolve(module, target) for target in module.assigned)
            self._assigned[path] = {t.parts for origin in origins for t in origin.external}
        return self._assigned.get(path, set())

    def _resolve(self, module: Module, target: DottedName) -> Origin:
        self._steps -= 1
        if self._steps < 0:
            return Origin()
        if target.is_unbound:
            return self._through_stars(module, target)
        entries, rest = self._descend(module, target)
        if not entries:
            is_own = bool(target.level) or target.parts[0].endswith(("_pb2", "_pb2_grpc"))
            return Origin(is_missing=True) if is_own else Origin(external=[target])
        if not rest or not (entries[-1].source or entries[-1].is_namespace):
            return Origin(entries=entries)
        owner = self._index.module(entries[-1].source)
        is_statement_unmet = len(target.parts) - len(rest) < len(target.module) and (
            target.parts[: len(target.module)] == target.module
        )
        if owner is None:
            return Origin(entries=entries, is_missing=entries[-1].is_namespace)
        if is_statement_unmet:
            return Origin(entries=entries, is_missing=not owner.has_hidden_names)
        found = self._global(owner, DottedName(rest, optional=target.optional))
        may_exist = found.candidates or owner.has_hidden_names or rest[0].startswith("__")
        is_missing = found.is_undefined and not may_exist
        return Origin(found.external, found.candidates, entries, is_missing)

    def _descend(self, module: Module, target: DottedName) -> tuple[list[Entry], tuple[str, ...]]:
        """Return the own modules along a dotted name, and the parts that are left."""
        if target.level:
            folders = list(parents(module.path))[target.level - 1 :]
            entry, rest = self._index.entry(folders[0]) if folders else None, target.parts
        else:
            entry, rest = self._locator.locate(module, target.parts[0]), target.parts[1:]
        entries = []
        while entry:
            entries.append(entry)
            if entry := self._index.entry(entry.place, rest[0]) if rest else None:
                rest = rest[1:]
        return entries, rest

    def _global(self, module: Module, name: DottedName) -> Origin:
        """Return the origin of a dotted name that starts at one of a module's global names."""
        if name.parts[0] not in module.names:
            return self._through_stars(module, name)
        origin = Origin()
        for target in module.names[name.parts[0]]:
            found = self._resolve(module, target.extended(name.parts[1:], name.optional))
            origin.external += found.external
            origin.candidates += found.candidates
        return origin

    def _through_stars(self, module: Module, name: DottedName) -> Origin:
        stars, first = self.stars(module), name.parts[0]
        for owner, optional in stars.own:
            if first in owner.names and (owner.exports is None or first in owner.exports):
                return self._global(owner, name.extended((), optional))
        # Importing a submodule also binds its name in the package.
        is_submodule = any(
            self._index.entry(dirname(o.path), first)
            for o, _ in stars.own
            if o.path.endswith("__init__.py")
        )
        if is_submodule or not stars.is_complete:
            return Origin()
        candidates = [star.extended(name.parts, name.optional) for star in stars.external]
        return Origin(candidates=candidates, is_undefined=True)

    def _collect_stars(self, module: Module) -> Stars:
        own: dict[str, tuple[Module, bool]] = {}
        external: dict[tuple[str, ...], DottedName] = {}
        is_complete = True
        pending = [(module, star) for star in module.stars]
        while pending:
            importer, star = pending.pop()
            entries, rest = self._descend(importer, star)
            if not entries and not star.level:
                external.setdefault(star.parts, star)
            elif rest or not entries or not (owner := self._index.module(entries[-1].source)):
                is_complete = False
            elif owner.path not in own and owner is not module:
                own[owner.path] = owner, star.optional
                pending += ((owner, inner.extended((), star.optional)) for inner in owner.stars)
        return Stars(tuple(own.values()), tuple(external.values()), is_complete)
