"""`conda-lock.yml` (CEP 37), for `conda-lock install` and `micromamba create`."""

from collections.abc import Callable, Container
from typing import Any

import yaml
from packaging.utils import canonicalize_name

from tfresolve.lock import environment_yml, truth
from tfresolve.lock.model import Lock
from tfresolve.packages import CondaPackage, Package, PipPackage

FILE_NAME = "conda-lock.yml"

_HEADER = "# Written by tfresolve. It holds the addresses of the sources that were in use.\n"
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def render(lock: Lock, url_of: Callable[[Package], str]) -> str:
    conda_names = {package.name for package in lock.conda}
    pip_names = {package.name for package in lock.pip}
    packages: list[Package] = [*lock.conda, *lock.pip]
    document = {
        "version": 1,
        "metadata": {
            "content_hash": {lock.platform: truth.fingerprint(lock)},
            "channels": [{"url": name, "used_env_vars": []} for name in lock.request.channels],
            "platforms": [lock.platform],
            "sources": [environment_yml.FILE_NAME],
        },
        "package": [
            {
                "name": package.name,
                "version": package.version,
                "manager": "conda" if isinstance(package, CondaPackage) else "pip",
                "platform": lock.platform,
                "dependencies": (
                    _conda_dependencies(package, conda_names)
                    if isinstance(package, CondaPackage)
                    else _pip_dependencies(package, lock, pip_names)
                ),
                "url": url_of(package),
                **_identity(package),
                "category": "main",
                "optional": False,
            }
            for package in packages
        ],
    }
    text = yaml.dump(document, Dumper=_DUMPER, sort_keys=False, allow_unicode=True, width=1 << 16)
    return _HEADER + text


def _identity(package: Package) -> dict[str, Any]:
    if isinstance(package, CondaPackage):
        return {"hash": {"md5": package.md5, "sha256": package.sha256}}
    if package.sha256:
        return {"hash": {"sha256": package.sha256}}
    commit = package.url.partition("#")[0].rpartition("@")[2]
    return {"hash": {"sha256": commit}, "source": {"type": "url", "url": package.url}}


def _conda_dependencies(package: CondaPackage, locked: Container[str]) -> dict[str, str]:
    parts = (dependency.partition(" ") for dependency in package.depends)
    return {name: limits for name, _, limits in parts if name in locked}


def _pip_dependencies(package: PipPackage, lock: Lock, locked: Container[str]) -> dict[str, str]:
    found: dict[str, str] = {
        canonicalize_name(requirement.name): str(requirement.specifier) or "*"
        for requirement in lock.requirements_of(package)
    }
    return {name: found[name] for name in sorted(found) if name in locked}
