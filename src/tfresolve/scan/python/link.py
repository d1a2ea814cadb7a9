"""Turns one file's references into facts, now that the repository's other modules are known."""

import builtins
from collections.abc import Iterator
from functools import cache, partial
from posixpath import dirname

from packaging.specifiers import SpecifierSet

from tfresolve.knowledge.modules import is_under
from tfresolve.knowledge.system_packages import package_with
from tfresolve.scan import known
from tfresolve.scan.facts import (
    Alternatives,
    Call,
    ClueKind,
    MissingImport,
    PythonClue,
    SourceFile,
    SystemNeed,
    Usage,
)
from tfresolve.scan.python import stdlib
from tfresolve.scan.python.module import DottedName, Module, Reference, VariableSetting
from tfresolve.scan.python.resolve import Origin, Resolver

_BUILTINS = {*dir(builtins), "exit", "quit", "WindowsError", "get_ipython", "display", "In", "Out"}
_STARTERS = ("subprocess", "os.system", "os.popen", "os.exec", "commands")


def link(module: Module, resolver: Resolver) -> SourceFile:
    """Return the facts about a file, but for its role in the repository."""
    return _Linker(module, resolver).link()


class _Linker:
    def __init__(self, module: Module, resolver: Resolver) -> None:
        self._module = module
        self._resolver = resolver
        self._origin = cache(partial(resolver.resolve, module))
        self._assigned = set(resolver.assigned(module.path))
        self._usages: list[Usage] = []
        self._alternatives: list[Alternatives] = []
        self._missing: list[MissingImport] = []
        self._local_imports: list[str] = []
        self._search_path: list[str] = []
        self._clues = {clue.detail: clue for clue in module.clues}

    def link(self) -> SourceFile:
        module = self._module
        for reference in module.references:
            self._add(reference)
        for name, python in known.python_names("method").items():
            if (call := module.methods.get(name)) and name not in module.names:
                self._add_clue(python, "method", name, call)
        usages = dict.fromkeys(self._usages)
        return SourceFile(
            path=module.path,
            usages=tuple(u for u in usages if not stdlib.is_stdlib(u.top_level)),
            stdlib_usages=tuple(u for u in usages if stdlib.is_stdlib(u.top_level)),
            local_imports=tuple(p for p in dict.fromkeys(self._local_imports) if p != module.path),
            python=tuple(sorted(self._clues.values(), key=_position)),
            is_notebook=module.path.endswith(".ipynb"),
            methods_called=frozenset(module.methods),
            alternatives=(*self._fallbacks(), *dict.fromkeys(self._alternatives)),
            missing_imports=tuple(dict.fromkeys(self._missing)),
            sys_path=tuple(folder or "." for folder in module.sys_path),
            search_path=tuple(folder or "." for folder in dict.fromkeys(self._search_path)),
            environment=tuple((v.name, v.value) for v in module.variables if self._is_in_time(v)),
            programs=tuple(self._programs()),
        )

    def _programs(self) -> Iterator[SystemNeed]:
        starts_any = any(usage.name.startswith(_STARTERS) for usage in self._usages)
        for name, location in self._module.programs.items():
            if (row := package_with("program", name)) and (starts_any or not row.ambiguous):
                yield SystemNeed("program", name, location)

    def _add(self, reference: Reference) -> None:
        target = reference.target
        origin = self._origin(target)
        is_own = bool(origin.entries) or origin.is_missing
        if reference.is_import and is_own:
            self._add_own_import(reference, origin)
            return
        for found in origin.external:
            if reference.is_import or not self._is_assigned(found):
                self._add_usage(_usage(reference, found), reference)
        if reference.call and not target.optional and (origin.external or origin.is_undefined):
            self._add_call_clue(reference, reference.call)
        if origin.is_undefined and target.parts[0] in known.python_names("builtin"):
            self._add_builtin(reference, origin)
        elif origin.candidates and not (target.is_unbound and _is_builtin(target.parts[0])):
            options = tuple((_usage(reference, found),) for found in origin.candidates)
            if not all(stdlib.is_stdlib(found.parts[0]) for found in origin.candidates):
                self._alternatives.append(Alternatives("star", options))

    def _add_own_import(self, reference: Reference, origin: Origin) -> None:
        target = reference.target
        for path in filter(None, (entry.source for entry in origin.entries)):
            self._local_imports.append(path)
            self._assigned |= self._resolver.assigned(path)
        if origin.entries and not target.level:
            place = origin.entries[0].place
            self._search_path.append(dirname(place) if place else "..")
        built_from = next((entry.built_from for entry in origin.entries if entry.built_from), "")
        if origin.is_missing or built_from:
            name = "." * target.level + ".".join(target.parts)
            missing = MissingImport(name, reference.location, target.optional, built_from)
            self._missing.append(missing)

    def _add_usage(self, usage: Usage, reference: Reference) -> None:
        self._usages.append(usage)
        if not usage.optional and (found := stdlib.pythons_with(usage.name)):
            self._add_clue(found[1], "stdlib", found[0], reference)

    def _add_builtin(self, reference: Reference, origin: Origin) -> None:
        name, *attributes = reference.target.parts
        # `file.close()` is a slip of the pen, and `from past.builtins import *` brings them back.
        is_supplied = any(c.parts[0] in ("past", "six", "functools") for c in origin.candidates)
        if not (attributes or is_supplied or reference.target.optional):
            self._add_clue(known.python_names("builtin")[name], "builtin", name, reference)

    def _add_call_clue(self, reference: Reference, call: Call) -> None:
        """Add a clue for a call such as `super()` or `open(path, encoding=...)`."""
        name = ".".join(reference.target.parts)
        forms = [f"{name}()"] if call == Call(0) else [f"{name}({k}=)" for k in call.keywords]
        for form in forms:
            if python := known.python_names("call").get(form):
                self._add_clue(python, "stdlib" if "." in name else "builtin", form, reference)

    def _add_clue(self, python: SpecifierSet, kind: ClueKind, name: str, at: Reference) -> None:
        earlier = self._clues.get(name)
        if earlier is None or (at.at_import_time and not earlier.at_import_time):
            backport = known.backports().get(name, "") if kind == "stdlib" else ""
            self._clues[name] = PythonClue(
                python, kind, name, at.location, at.at_import_time, backport
            )

    def _is_in_time(self, setting: VariableSetting) -> bool:
        """Return whether a variable is set before the file loads a module that reads it."""
        readers = known.import_variables().get(setting.name, ())
        place = (setting.location.cell, setting.location.line)
        return not readers or not any(
            usage.at_import_time and (usage.location.cell, usage.location.line) < place
            for usage in self._usages
            if is_under(usage.name, readers)
        )

    def _is_assigned(self, target: DottedName) -> bool:
        return any(target.parts[: end + 1] in self._assigned for end in range(len(target.parts)))

    def _fallbacks(self) -> Iterator[Alternatives]:
        """Yield the fallbacks whose every branch needs a package. Any other can always be met."""
        for branches in self._module.fallbacks:
            options = tuple(
                tuple(
                    _usage(reference, reference.target)
                    for reference in branch
                    if not (origin := self._origin(reference.target)).entries and origin.external
                    if not stdlib.is_stdlib(reference.target.parts[0])
                )
                for branch in branches
            )
            if all(options):
                yield Alternatives("fallback", options)


def _usage(reference: Reference, target: DottedName) -> Usage:
    return Usage(
        name=".".join(target.parts),
        location=reference.location,
        module=".".join(target.module),
        is_import=reference.is_import,
        optional=target.optional,
        at_import_time=reference.at_import_time,
        call=reference.call,
        is_conditional=reference.is_conditional,
    )


def _is_builtin(name: str) -> bool:
    return name in _BUILTINS or name.startswith("_")


def _position(clue: PythonClue) -> tuple[int, int, str]:
    return clue.location.cell, clue.location.line, clue.detail
