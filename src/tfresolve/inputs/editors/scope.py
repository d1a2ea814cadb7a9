"""Choose the files that `--edit` may change."""

from collections.abc import Sequence
from pathlib import Path

from tfresolve.inputs.files import InputFile
from tfresolve.model.request import Request

PYPROJECT = "pyproject.toml"


def own_files(read: Sequence[InputFile]) -> list[InputFile]:
    """Return the files of a request, without the projects from outside, such as another clone."""
    homes = [home.resolve() for file in read[:1] for home in (file.root, file.location.parent)]
    return [
        file
        for file in read
        if file.path.name != PYPROJECT or any(map(file.location.resolve().is_relative_to, homes))
    ]


def own_package_first(files: Sequence[InputFile], folder: Path) -> list[InputFile]:
    """Start with the `pyproject.toml` of the monorepo's package that a folder belongs to."""

    def is_own(file: InputFile) -> bool:
        home = file.location.resolve().parent
        is_package = file.path.name == PYPROJECT and home != file.root.resolve()
        return is_package and folder.is_relative_to(home)

    return sorted(files, key=lambda file: not is_own(file))


def with_file_for_groups(
    files: Sequence[InputFile], request: Request, root: Path
) -> list[InputFile]:
    """Add the folder's `pyproject.toml`, which a request reads once it has its first group."""
    own = InputFile(root, Path(PYPROJECT))
    is_read = any(map(own.is_same_as, files))
    is_needed = own.exists and not (is_read or request.groups or request.extras)
    return [*files, own] if is_needed else list(files)
