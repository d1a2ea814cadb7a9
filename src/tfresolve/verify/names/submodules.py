"""Checking that a file which uses `scipy.misc.imread` gets `scipy.misc` imported somehow.

All names are looked up in one process, where one file's imports serve every other. The few that
lean on a submodule which their own file doesn't import are looked up again, in a new process.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tfresolve.knowledge.modules import is_under
from tfresolve.scan.facts import Repository, Usage
from tfresolve.scan.import_graph import ImportGraph
from tfresolve.verify.names.checker import Answer, Lookup, NameChecker

Verdict = tuple[Usage, Answer]
Imports = frozenset[Lookup]


class SubmoduleCheck:
    def __init__(self, checker: NameChecker, repository: Repository) -> None:
        self._checker = checker
        self._files = {file.path: file for file in repository.files}
        self._graph = ImportGraph(repository)
        self._known_imports: dict[tuple[str, bool], Imports] = {}

    def apply(self, verdicts: Sequence[Verdict]) -> list[Verdict]:
        """Return the verdicts, with those corrected that only another file's imports made good."""
        # A package that is still absent may be the one that imports the submodule.
        absent_packages = {
            Lookup(usage.name, usage.module)
            for usage, answer in verdicts
            if usage.is_import and answer.status == "no-module"
        }
        doubts = {
            usage: self._imports_around(usage)
            for usage, answer in verdicts
            if answer.submodules and not self._is_imported(usage, answer.submodules)
            if absent_packages.isdisjoint(self._imports_around(usage))
        }
        # The package's own modules nearly always settle it, and spare a slow import of the rest.
        nearest = {
            usage: frozenset(i for i in imports if is_under(i.name, [usage.top_level]))
            for usage, imports in doubts.items()
        }
        absent = self._absent(nearest)
        absent = self._absent({usage: doubts[usage] for usage in absent})
        return [(usage, absent.get(usage, answer)) for usage, answer in verdicts]

    def _is_imported(self, usage: Usage, submodules: Iterable[str]) -> bool:
        imports = self._imports_around(usage)
        return all(any(is_under(i.name, [submodule]) for i in imports) for submodule in submodules)

    def _imports_around(self, usage: Usage) -> Imports:
        """Return the imports that may have run first. Before a function, its callers' have."""
        path, at_import_time = key = usage.location.path, usage.at_import_time
        if key not in self._known_imports:
            starts = {path} if at_import_time else self._graph.with_importers({path})
            paths = self._graph.with_imported(starts) & self._files.keys()
            self._known_imports[key] = frozenset(
                Lookup(other.name, other.module)
                for file in map(self._files.__getitem__, paths)
                for other in (*file.usages, *file.stdlib_usages)
                if other.is_import
            )
        return self._known_imports[key]

    def _absent(self, doubts: Mapping[Usage, Imports]) -> dict[Usage, Answer]:
        """Return the usages whose name is absent after just the imports given for each."""
        groups: dict[Imports, list[Usage]] = defaultdict(list)
        for usage, imports in doubts.items():
            groups[imports].append(usage)
        absent = {}
        for imports, usages in groups.items():
            lookups = [Lookup(usage.name, usage.module, is_strict=True) for usage in usages]
            answers = self._checker.run([*sorted(imports, key=repr), *lookups])[len(imports) :]
            for usage, answer in zip(usages, answers, strict=False):
                if answer.status == "no-name":
                    absent[usage] = replace(answer, is_unimported=True)
        return absent
