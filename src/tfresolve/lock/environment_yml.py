"""`environment.yml`, for `conda env create` and `micromamba create`."""

from typing import Any

import yaml

from tfresolve.lock.model import Lock

FILE_NAME = "environment.yml"

_HEADER = "# Written by tfresolve for {platform}. To change it, lock again.\n"


def render(lock: Lock) -> str:
    dependencies: list[Any] = [f"{p.name}={p.version}={p.build}" for p in lock.conda]
    indexes = [f"--extra-index-url {index}" for index in lock.request.extra_indexes]
    dependencies.append({"pip": [*indexes, *(f"{p.name}=={p.version}" for p in lock.pip)]})
    document: dict[str, Any] = {
        "name": lock.name,
        # Without `nodefaults`, conda appends the user's own channels.
        "channels": [*lock.request.channels, "nodefaults"],
        "dependencies": dependencies,
    }
    if folders := _library_folders(lock):
        document["variables"] = {"LD_LIBRARY_PATH": ":".join(folders)}
    return _HEADER.format(platform=lock.platform) + yaml.safe_dump(
        document, sort_keys=False, allow_unicode=True, width=1 << 16
    )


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
