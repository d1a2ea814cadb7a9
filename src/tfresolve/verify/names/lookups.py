"""Checking that a repository's files compile, and that the names they use exist."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from tfresolve.diagnose.findings import fault_in, missing_name_in
from tfresolve.install.runner import Runner
from tfresolve.knowledge.messages import Fault
from tfresolve.scan.facts import Alternatives, Call, Location, Repository, SourceFile, Usage
from tfresolve.scan.import_graph import ImportGraph
from tfresolve.scan.known import import_variables
from tfresolve.scan.notebook import read_notebook
from tfresolve.verify.names.checker import Answer, Lookup, NameChecker, Source, Status, Task
from tfresolve.verify.names.earlier import EarlierAnswers, Variables
from tfresolve.verify.names.submodules import SubmoduleCheck, Verdict


@dataclass(frozen=True)
class NameResult:
    """What became of a dotted name, or of a file that doesn't compile, whose path is the name."""

    name: str
    locations: tuple[Location, ...]
    status: Status
    error: str = ""
    output: tuple[str, ...] = ()
    """The traceback of an "import-error", or the last that was printed before a crash or a hang."""
    call: Call | None = None
    parameter: str = ""
    """For a "bad-call", the keyword that was refused or the argument that is missing."""
    failed_at: str = ""
    """The first part of the name that fails: `tensorflow.contrib` for anything below that."""
    exception: str = ""
    """The name of the exception's type."""
    libraries: tuple[str, ...] = ()
    """For an "import-error", the top modules in the traceback, the outermost first."""
    missing_name: str = ""
    """For an "import-error", the dotted name that a library wanted and didn't find."""
    fault: Fault = "packages"
    """Anything else, such as "display", is not mended by other versions."""
    is_unimported: bool = False
    """A "no-name" is a submodule that is installed, but nothing that the file imports loads it."""


def check_names(
    runner: Runner, repository: Repository, time_limit: int, earlier: EarlierAnswers | None = None
) -> list[NameResult]:
    """Return a result for each name and call that the code needs, and each file that won't compile.

    A name has two results if it works in some files only. Optional usages are not tried. A
    library that hangs costs `time_limit` seconds. A variable such as KERAS_BACKEND is set for the
    files whose code sets it.
    """
    verdicts: list[Verdict] = []
    failures: list[tuple[str, Answer]] = []
    for variables, files in files_by_variables(repository).items():
        python = runner.with_variables(**dict(variables))
        sources = [_source(f, repository, python) for f in files if not f.path.endswith(".pyx")]
        lookups = [lookup for file in files for lookup in _lookups(file)]
        known = earlier.under(variables) if earlier else {}
        checker = NameChecker(python, repository.root.resolve(), time_limit, known)
        answers = checker.answer_all([*sources, *lookups])
        verdicts += SubmoduleCheck(checker, repository).apply(
            [verdict for file in files for verdict in _verdicts(file, answers)]
        )
        failures += [(s.name, answers[s]) for s in sources if answers[s].status != "resolved"]
    places: dict[tuple[str, Call | None, Answer], set[Location]] = defaultdict(set)
    for usage, answer in verdicts:
        places[usage.name, usage.call, replace(answer, submodules=())].add(usage.location)
    results = [_result(*key, locations) for key, locations in places.items()]
    return [
        *(_result(path, None, a, [Location(path, a.line, a.cell)]) for path, a in failures),
        *sorted(results, key=lambda result: (result.name, result.locations)),
    ]


def _source(file: SourceFile, repository: Repository, runner: Runner) -> Source:
    path = repository.root.resolve() / file.path
    cells = tuple(read_notebook(file.path, path.read_bytes()).cells) if file.is_notebook else None
    return Source(file.path, runner.wine_path(path), cells)


def _required(file: SourceFile) -> list[Usage]:
    return [usage for usage in (*file.usages, *file.stdlib_usages) if not usage.optional]


def _lookup(usage: Usage, alternatives: Alternatives | None = None) -> Lookup:
    is_star = alternatives is not None and alternatives.kind == "star"
    return Lookup(usage.name, usage.module, usage.call, is_star)


def _choices(file: SourceFile) -> list[Alternatives]:
    """Return the alternatives of which one must work. A fallback's imports are always optional."""
    return [
        choice
        for choice in file.alternatives
        if choice.kind == "fallback" or not any(u.optional for o in choice.options for u in o)
    ]


def _lookups(file: SourceFile) -> Iterator[Lookup]:
    yield from map(_lookup, _required(file))
    for choice in _choices(file):
        yield from (_lookup(usage, choice) for option in choice.options for usage in option)


def _verdicts(file: SourceFile, answers: Mapping[Task, Answer]) -> Iterator[tuple[Usage, Answer]]:
    for usage in _required(file):
        yield usage, answers[_lookup(usage)]
    for choice in _choices(file):
        options = [[(u, answers[_lookup(u, choice)]) for u in option] for option in choice.options]
        yield from min(options, key=_distance_from_working, default=())


def _distance_from_working(option: list[tuple[Usage, Answer]]) -> int:
    """Rank an alternative: it works, or its names are there, or they may be, or they are not."""
    ranks = {"resolved": 0, "bad-call": 0, "no-name": 3, "no-module": 2}
    return max((ranks.get(answer.status, 1) for _, answer in option), default=0)


def _result(
    name: str, call: Call | None, answer: Answer, locations: Iterable[Location]
) -> NameResult:
    tops = [module.partition(".")[0] for module in reversed(answer.modules)]
    innermost_first = [top for top in dict.fromkeys(tops) if _is_library(top)]
    return NameResult(
        name,
        tuple(sorted(locations)),
        answer.status,
        answer.error,
        answer.output,
        call,
        answer.parameter,
        answer.at,
        answer.exception,
        libraries=tuple(reversed(innermost_first)),
        missing_name=missing_name_in(answer.output) if answer.status == "import-error" else "",
        fault=fault_in(answer.output),
        is_unimported=answer.is_unimported,
    )


def _is_library(top: str) -> bool:
    return top not in ("", "__main__") and top not in sys.stdlib_module_names


def files_by_variables(repository: Repository) -> dict[Variables, list[SourceFile]]:
    """Group the files by the variables, of those that decide an import, which hold for them.

    A file's own setting counts most, then that of a module that it imports, and then that of a
    program which imports it.
    """
    setters: dict[tuple[str, str], set[str]] = defaultdict(set)
    for file in repository.files:
        for name, value in dict(file.environment).items():
            if name in import_variables() and value.isprintable():
                setters[name, value].add(file.path)
    graph = ImportGraph(repository)
    importers = {setting: graph.with_importers(paths) for setting, paths in setters.items()}
    programs = {setting: graph.with_imported(paths) for setting, paths in importers.items()}
    settings: dict[str, dict[str, str]] = defaultdict(dict)
    for (name, value), paths in (*programs.items(), *importers.items(), *setters.items()):
        for path in paths:
            settings[path][name] = value
    groups: dict[Variables, list[SourceFile]] = defaultdict(list)
    for file in repository.files:
        groups[frozenset(settings[file.path].items())].append(file)
    return groups
