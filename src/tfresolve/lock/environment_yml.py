"""`environment.yml`, for `conda env create` and `micromamba create`."""

from typing import Any
from urllib.parse import unquote

import yaml

from tfresolve.lock.model import Lock
from tfresolve.packages import PipPackage

FILE_NAME = "environment.yml"

_HEADER = "# Written by tfresolve for {platform}. To change it, lock again.\n"


def render(lock: Lock) -> str:
    dependencies: list[Any] = [f"{p.name}={p.version}={p.build}" for p in lock.conda]
    indexes = [f"--extra-index-url {index}" for index in lock.request.extra_indexes]
    indexes += [f"--find-links {_place(link, lock)}" for link in lock.request.find_links]
    dependencies.append({"pip": [*indexes, *(_pip_line(package, lock) for package in lock.pip)]})
    document: dict[str, Any] = {
        "name": lock.name,
        # Without `nodefaults`, conda appends the user's own channels.
        "channels": [*lock.request.channels, "nodefaults"],
        "dependencies": dependencies,
    }
    variables = dict(entry.split("=", 1) for entry in lock.request.variables)
    if folders := _library_folders(lock):
        own = filter(None, [variables.get("LD_LIBRARY_PATH")])
        variables["LD_LIBRARY_PATH"] = ":".join([*folders, *own])
    if variables:
        document["variables"] = variables
    return _HEADER.format(platform=lock.platform) + yaml.safe_dump(
        document, sort_keys=False, allow_unicode=True, width=1 << 16
    )


def _pip_line(package: PipPackage, lock: Lock) -> str:
    if package.url.startswith("file:"):
        return _place(unquote(package.url.removeprefix("file:")), lock)
    return (
        f"{package.name} @ {package.url}" if package.url else f"{package.name}=={package.version}"
    )


def _place(place: str, lock: Lock) -> str:
    """conda runs pip in the folder of this file."""
    return place if "://" in place else f"{lock.request.root}/{place}"


def _library_folders(lock: Lock) -> list[str]:
    """conda expands nothing in `variables`, but the loader reads $ORIGIN as Python's folder."""
    cuda = lock.stack.cuda
    if not cuda or cuda.supplier == "system" or not lock.target.platform.linux:
        return []
    if cuda.supplier == "conda":
        return ["$ORIGIN/../lib"]
    wheels = [p.name.split("-")[1:-1] for p in lock.pip if p.name.startswith("nvidia-")]
    site = lock.target.site_packages
    return [f"$ORIGIN/../{site}/nvidia/{'_'.join(words)}/lib" for words in wheels if words]
