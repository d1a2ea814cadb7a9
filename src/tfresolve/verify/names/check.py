"""Checks that a repository's own code can run in an environment."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tfresolve.files import scratch_folder
from tfresolve.install.runner import Runner, read_result
from tfresolve.knowledge import compat_v1
from tfresolve.scan.facts import MissingImport, Repository
from tfresolve.verify.names.earlier import EarlierAnswers
from tfresolve.verify.names.lookups import NameResult, check_names
from tfresolve.verify.names.side_scripts import python_2_side_scripts


@dataclass(frozen=True)
class CodeCheck:
    total: int
    """How many names were checked. A file that doesn't compile counts as one."""
    failures: list[NameResult]
    spared: Sequence[NameResult] = ()
    """What fails under `--compat-v1` only if the code gets there, which it may never do."""

    @property
    def resolved(self) -> int:
        """Return how many names work everywhere. One name may have several failures."""
        return self.total - len({failure.name for failure in (*self.failures, *self.spared)})


def unresolved(
    runner: Runner, repository: Repository, time_limit: int, earlier: EarlierAnswers | None = None
) -> CodeCheck:
    """Return what the code needs and the environment lacks. Tooling is left out."""
    code = replace(repository, files=tuple(f for f in repository.files if not f.is_tooling))
    results = [*check_names(runner, code, time_limit, earlier), *_missing_local_modules(code)]
    failures = [result for result in results if result.status != "resolved"]
    failures, spared = _sort_failures(runner, code, failures, time_limit)
    return CodeCheck(len({result.name for result in (*results, *failures)}), failures, spared)


def _missing_local_modules(repository: Repository) -> list[NameResult]:
    imports: dict[tuple[str, str], list[MissingImport]] = defaultdict(list)
    for file in repository.files:
        for missing in file.missing_imports:
            if not missing.optional and not missing.is_compiled:  # A task builds that.
                imports[missing.name, missing.built_from].append(missing)
    return [
        NameResult(
            name,
            tuple(sorted({missing.location for missing in same})),
            "no-local-module",
            _describe_missing(name, built_from),
            failed_at=name,
            fault="data",
        )
        for (name, built_from), same in sorted(imports.items())
    ]


def _describe_missing(name: str, built_from: str) -> str:
    absent = f"the repository has no module {name}"
    if built_from == ".gitmodules":
        return f"{absent}: it is in a git submodule that is not checked out"
    return f"{absent}: it has to be built from {built_from}" if built_from else absent


def _sort_failures(
    runner: Runner,
    repository: Repository,
    failures: Sequence[NameResult],
    time_limit: int,
) -> tuple[list[NameResult], list[NameResult]]:
    """Return the failures that stop the code, and those that it may never reach.

    Under the hook, a name with no successor resolves and fails on use, which an `if` may prevent.
    And since the hook needs Python 3, a side script for Python 2 can't count against it.
    """
    usages = [
        usage
        for file in repository.files
        for usage in file.usages
        if not (usage.is_import or usage.optional) and usage.top_level in compat_v1.MODULES
        if compat_v1.may_be_missing(usage.name)
    ]
    side = python_2_side_scripts(repository, compat_v1.MODULES) if failures else {}
    names = sorted({usage.name for usage in usages})
    job = {"root": runner.wine_path(repository.root.resolve()), "names": names}
    errors = _ask_hook(runner, job, time_limit) if names or side else None
    if errors is None:
        return list(failures), []
    stopping: list[NameResult] = []
    spared: list[NameResult] = []
    for usage in (usage for usage in usages if usage.name in errors):
        found = NameResult(usage.name, (usage.location,), "no-name", errors[usage.name])
        is_spared = usage.is_conditional or usage.location.path in side
        (spared if is_spared else stopping).append(replace(found, failed_at=usage.name))
    for failure in failures:
        for group, is_side in ((stopping, False), (spared, True)):
            if places := tuple(p for p in failure.locations if (p.path in side) == is_side):
                group.append(replace(failure, locations=places))
    return stopping, spared


def _ask_hook(runner: Runner, job: object, limit: int) -> dict[str, str] | None:
    """Return the error of each name that fails on use, or None if the hook doesn't answer."""
    with scratch_folder() as scratch:
        runner.run_script("check_successors.py", job, scratch, limit, flags="-BS")
        answer = read_result(scratch / "errors.json")
    return dict(json.loads(answer)) if answer else None
