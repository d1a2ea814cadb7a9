"""Keeps the answers about a library for as long as nothing changes that it has tried to import."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tfresolve.install import manifest
from tfresolve.install.environment import Environment, scripts_folder
from tfresolve.install.file_state import Files, is_bytecode
from tfresolve.model.target import Target
from tfresolve.verify.names.checker import ByLibrary

Variables = frozenset[tuple[str, str]]


@dataclass
class EarlierAnswers:
    """What the checks of one repository have found in an environment that changes between them."""

    _by_variables: dict[Variables, ByLibrary] = field(default_factory=dict)
    _prefix: Path | None = None
    _files: Files = field(default_factory=dict)

    def under(self, variables: Variables) -> ByLibrary:
        """Return the answers that hold with these variables set. A check adds its own to them."""
        return self._by_variables.setdefault(variables, {})

    def forget_what_changed(self, environment: Environment) -> None:
        """Drop each answer that may be different in the environment as it is now."""
        recorded = manifest.read(environment.prefix)
        before, self._files = self._files, manifest.visible_files(recorded[1] if recorded else ())
        changed = (path for path, _ in before.items() ^ self._files.items())
        modules = _modules_at(changed, environment.target)
        is_same_place, self._prefix = self._prefix == environment.prefix, environment.prefix
        if modules is None or not recorded or not is_same_place:
            self._by_variables.clear()
            return
        for libraries in self._by_variables.values():
            for library, answers in list(libraries.items()):
                if any(answer.imported & modules for answer in answers.values()):
                    del libraries[library]


def _modules_at(paths: Iterable[str], target: Target) -> set[str] | None:
    """Return the top modules of these files, or None if one of them can affect any library.

    That is a `.pth` file, or a file outside site-packages. Each conda package has one of those.
    """
    site, modules = f"{target.site_packages}/", set()
    for path in paths:
        if is_bytecode(path) or path.startswith(f"{scripts_folder(target)}/"):
            continue
        if path.endswith(".pth") or not path.startswith(site):
            return None
        modules.add(path.removeprefix(site).partition("/")[0].partition(".")[0])
    return modules
