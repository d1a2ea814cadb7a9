"""Find the files of a repository that a task starts, and all that those import."""

import re
from collections.abc import Collection, Sequence
from posixpath import basename, dirname, join, normpath

from tfresolve.scan.documents.commands import LAUNCHERS
from tfresolve.scan.documents.readme import scripts_named
from tfresolve.scan.facts import Repository
from tfresolve.scan.import_graph import ImportGraph
from tfresolve.scan.listing import text_or_empty
from tfresolve.tasks.table import Task


def files_started(words: Sequence[str]) -> list[str]:
    """Return the file that a command starts, from its working folder. It is one of these."""
    program, *arguments = words
    operands = [word for word in arguments if not word.startswith("-")]
    if re.fullmatch(r"python[\d.]*", program):
        if "-m" in arguments[:2] and operands:
            module = operands[0].replace(".", "/")
            # A launcher such as torch.distributed.launch takes the script as an argument.
            launched = [word for word in operands[1:] if word.endswith(".py")]
            return [f"{module}.py", f"{module}/__main__.py", *launched[:1]]
        return [] if "-c" in arguments[:1] else operands[:1]
    if program in LAUNCHERS:
        return [word for word in operands if word.endswith(".py")][:1]
    if program == "make":
        return ["Makefile", "makefile"]
    return operands[:1] if program in ("sh", "bash") else [program]


def python_files_of(task: Task, repository: Repository) -> set[str]:
    """Return the Python files that a task starts, directly or from a shell script or Makefile."""
    known = {file.path for file in repository.files}
    names = [task.notebook, *scripts_named(task.cmd)]
    folders = [task.cwd]
    started = files_started(task.words()) if task.cmd else []
    scripts = [normpath(join(task.cwd, name)) for name in started]
    names += started
    for path in scripts:
        if path not in known and is_file_of(repository, path):
            text = re.sub(r"(?m)^\s*#.*", "", text_or_empty(repository.root, path))
            names += scripts_named(text)
            folders.append(dirname(path))
            inner = (
                normpath(join(f, n)) for f in folders for n in re.findall(r"[\w./-]+\.sh\b", text)
            )
            scripts += [
                other
                for other in dict.fromkeys(inner)
                if other not in scripts and is_file_of(repository, other)
            ]
    found = known.intersection(normpath(join(f, name)) for f in folders for name in names)
    if len(folders) > 1:  # The script may change its folder first.
        lost = set(map(basename, names)) - set(map(basename, found))
        found |= {path for path in known if basename(path) in lost}
    return found


def files_reached(tasks: Collection[Task], repository: Repository) -> set[str]:
    """Return the files that these tasks need. If the last starts none that is known, all count."""
    started = [python_files_of(task, repository) for task in tasks]
    if not started or not started[-1]:
        return {file.path for file in repository.files}
    scripts = {normpath(join(t.cwd, f)) for t in tasks if t.cmd for f in files_started(t.words())}
    present = {path for path in scripts if is_file_of(repository, path)}
    return ImportGraph(repository).with_imported(set().union(*started)) | present


def is_file_of(repository: Repository, path: str) -> bool:
    is_inside = not path.startswith(("/", "..")) and path.isprintable() and len(path) < 250
    return is_inside and (repository.root / path).is_file()
