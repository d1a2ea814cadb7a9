"""Where the cache, environments and kernels go on this machine."""

import os
import platform
from pathlib import Path

import platformdirs

from tfresolve.errors import InputError
from tfresolve.files import is_plain_name
from tfresolve.host import configuration
from tfresolve.lock.model import Lock
from tfresolve.sources.cache import Cache, digest


def cache_dir() -> Path:
    folder = os.environ.get("TFRESOLVE_CACHE_DIR") or platformdirs.user_cache_dir(
        "tfresolve", False
    )
    return Path(folder).expanduser().resolve()


def own_prefix(lock: Lock, folder: Path) -> Path:
    """One for each lock folder, so that installing again finds it and applies the difference."""
    return Cache(cache_dir()).environments / f"{lock.name[:40]}-{digest(str(folder.resolve()))[:8]}"


def project_name(lock_folder: Path) -> str:
    """That of the repository, or else of the folder that holds `lockfiles`."""
    parents = lock_folder.resolve().parents
    repository = next((parent for parent in parents if (parent / ".git").exists()), None)
    return (repository or parents[:3][-1]).name


def jupyter_data() -> Path:
    """Where Jupyter looks for the user's own kernels."""
    if folder := os.environ.get("JUPYTER_DATA_DIR"):
        return Path(folder)
    if platform.system() == "Darwin":
        return Path.home() / "Library/Jupyter"
    return platformdirs.user_data_path("jupyter", False, roaming=True)


def named_prefix(name: str) -> Path:
    """Where `conda activate NAME` will look, whether or not conda is here yet."""
    if not is_plain_name(name) or name in ("base", "root"):
        raise InputError(
            f"{name!r} can't name a conda environment",
            hint="use letters, digits, '-', '_' and '.', or give a folder with --prefix",
        )
    variables = (os.environ.get(key, "") for key in ("CONDA_ENVS_DIRS", "CONDA_ENVS_PATH"))
    listed = [folder for value in variables for folder in value.split(os.pathsep) if folder]
    chosen = [
        Path(os.path.expandvars(folder)).expanduser()
        for folder in (*listed, *configuration.values(configuration.condarc()).get("envs_dirs", ()))
    ]
    roots = [
        Path(os.environ[key]).parents[1]
        for key in ["CONDA_EXE"]
        if len(os.environ.get(key, "")) > 2
    ]
    roots += [Path(os.environ[key]) for key in ["MAMBA_ROOT_PREFIX"] if os.environ.get(key)]
    own = Path.home() / ".conda/envs"
    # One of that name that conda would find first must not be shadowed in silence.
    searched = [*chosen, *(root / "envs" for root in roots), own]
    existing = (folder for folder in searched if (folder / name).exists())
    return (next(existing, chosen[0] if chosen else own) / name).resolve()
