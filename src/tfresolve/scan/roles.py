"""Tells what each source file is for: an entry point, a test, or the project's own tooling."""

import re
from collections.abc import Iterable
from dataclasses import replace
from posixpath import basename, dirname, join, normpath

from tfresolve.knowledge.modules import is_under
from tfresolve.scan.facts import EntryPoint, SourceFile
from tfresolve.scan.python.module import Module

_TEST = re.compile(r"(.*/)?(conftest|test_[^/]*|[^/]*_tests?)\.py")
_TEST_FOLDER = re.compile(r"(.*/)?(tests|unit_?tests?)/.*")
_TEST_MODULES = {"unittest", "pytest", "nose", "absl.testing", "tensorflow.test"}
_TOOLING = re.compile(
    r"(.*/)?(setup|ez_setup|noxfile|versioneer|fabfile|docs?/(.*/)?conf)\.py|docs?/.*\.py|\.github/.*"
)
_ENTRY_NAME = re.compile(
    r"(__main__|(\w+[_-])?(main|train|demo)|(main|train|run|demo|eval|predict|infer|test)([_-]\w+)?"
    r"|training|evaluate|inference|sample|generate|app)\.py",
    re.IGNORECASE,
)


def with_role(
    file: SourceFile, module: Module, *, is_in_readme: bool, is_imported: bool, is_vendored: bool
) -> SourceFile:
    """Return a file with what it is for. One that is imported needs a main guard to be run."""
    file = replace(
        file,
        is_test=_is_test(file, module),
        is_tooling=is_tooling(file.path) and not is_imported,
        is_vendored=is_vendored,
    )
    if file.is_test or file.is_tooling or file.is_vendored:
        return file
    may_be_run = module.has_main_guard or not is_imported
    signs: dict[EntryPoint, bool] = {
        "readme": may_be_run and is_in_readme,
        "name": may_be_run and bool(_ENTRY_NAME.fullmatch(basename(file.path))),
        "main-guard": module.has_main_guard,
        "notebook": file.is_notebook,
    }
    reasons = tuple(reason for reason, holds in signs.items() if holds)
    return replace(file, is_entry_point=bool(reasons), entry_point_reasons=reasons)


def is_tooling(path: str) -> bool:
    return bool(_TOOLING.fullmatch(path))


def files_named(scripts: Iterable[tuple[str, str]], sources: Iterable[str]) -> set[str]:
    """Return the files that READMEs name: by their path, or by a name that only one file has."""
    present = set(sources)
    by_name: dict[str, list[str]] = {}
    for path in present:
        by_name.setdefault(basename(path), []).append(path)
    found = set()
    for readme, script in scripts:
        exact = [p for f in (dirname(readme), "") if (p := normpath(join(f, script))) in present]
        namesakes = by_name.get(basename(script), [])
        found.update(exact[:1] or (namesakes if len(namesakes) == 1 else []))
    return found


def _is_test(file: SourceFile, module: Module) -> bool:
    """Return whether it is a unit test. In research code, `test_model.py` often scores a model."""
    if _TEST_FOLDER.fullmatch(file.path) or basename(file.path) == "conftest.py":
        return True
    if not (_TEST.fullmatch(file.path) or "test" in file.path.removesuffix(".py").split("/")):
        return False
    uses_runner = any(is_under(u.name, _TEST_MODULES) for u in (*file.usages, *file.stdlib_usages))
    return uses_runner or any(name.startswith("test_") for name in module.names)
