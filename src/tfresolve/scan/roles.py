"""Tells what each source file is for: an entry point, a test, or the project's own tooling."""

import re
from collections.abc import Iterable
from posixpath import basename, dirname, join, normpath

from tfresolve.scan.facts import EntryPoint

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


def is_test(path: str, names_used: Iterable[str], defined: Iterable[str]) -> bool:
    """Return whether it is a unit test. In research code, `test_model.py` often scores a model."""
    if _TEST_FOLDER.fullmatch(path) or basename(path) == "conftest.py":
        return True
    if not (_TEST.fullmatch(path) or "test" in path.removesuffix(".py").split("/")):
        return False
    modules = {".".join(name.split(".")[:length]) for name in names_used for length in (1, 2)}
    return bool(modules & _TEST_MODULES) or any(name.startswith("test_") for name in defined)


def is_tooling(path: str) -> bool:
    return bool(_TOOLING.fullmatch(path))


def entry_point_reasons(
    path: str, *, is_in_readme: bool, has_main_guard: bool, is_imported: bool
) -> tuple[EntryPoint, ...]:
    """Return why a file looks as if it is run. One that is imported needs a main guard."""
    may_be_run = has_main_guard or not is_imported
    reasons: dict[EntryPoint, bool] = {
        "readme": is_in_readme and may_be_run,
        "name": may_be_run and bool(_ENTRY_NAME.fullmatch(basename(path))),
        "main-guard": has_main_guard,
        "notebook": path.endswith(".ipynb"),
    }
    return tuple(reason for reason, holds in reasons.items() if holds)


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
