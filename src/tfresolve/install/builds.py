"""Turning an sdist into a wheel, with the environment's Python and the locked build tools."""

import json
import os
import shutil
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfresolve.errors import InstallError
from tfresolve.files import replacing
from tfresolve.install.environment import Environment
from tfresolve.install.interpreter import PAYLOAD, last_lines
from tfresolve.install.wheels import install_wheel
from tfresolve.packages import PipPackage
from tfresolve.sources.cache import Cache
from tfresolve.sources.sdist import BROKEN_ARCHIVE

_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"


def wheel_of(
    package: PipPackage, sdist: Path, tools: Sequence[Path], environment: Environment, cache: Cache
) -> Path:
    # An extension module is tied to the packages that it was compiled beside.
    beside = sorted(path.name for path in environment.site_packages.glob("numpy-*-info"))
    target = environment.target
    key = [package.sha256, target.abi, target.platform.name, *package.built_with, *beside]
    folder = cache.built(" ".join(key))
    if wheel := next(folder.glob("*.whl"), None):
        return wheel
    with tempfile.TemporaryDirectory(prefix="tfresolve-", ignore_cleanup_errors=True) as scratch:
        built = _build(package, sdist, tools, environment, Path(scratch).resolve())
        with replacing(folder / built.name) as copy:
            shutil.copyfile(built, copy)
    return folder / built.name


def _build(
    package: PipPackage, sdist: Path, tools: Sequence[Path], environment: Environment, scratch: Path
) -> Path:
    source = _unpack(sdist, scratch / "source")
    toolbox = replace(environment, prefix=scratch / "tools")
    for tool in tools:
        install_wheel(tool, "", toolbox, environment.spelled(environment.python))
    pyproject = source / "pyproject.toml"
    table = tomllib.loads(pyproject.read_text("utf-8-sig")) if pyproject.exists() else {}
    system = table.get("build-system", {})
    job = {
        "backend": system.get("build-backend", _LEGACY_BACKEND),
        "backend_path": system.get("backend-path", []),
        "tools": environment.spelled(toolbox.site_packages),
        "site_packages": environment.spelled(environment.site_packages),
        "output": environment.spelled(scratch),
    }
    (scratch / "job.json").write_text(json.dumps(job), encoding="ascii")
    script, job_file = (
        environment.spelled(p) for p in (PAYLOAD / "build.py", scratch / "job.json")
    )
    variables = {
        "PYTHONPATH": job["tools"],
        "PATH": f"{toolbox.scripts}{os.pathsep}{environment.interpreter.variables.get('PATH', '')}",
        "PIP_NO_INDEX": "1",  # setuptools would fetch what isn't locked.
    }
    done = environment.interpreter.run(["-S", script, job_file], source, None, **variables)
    wheel = next(scratch.glob("*.whl"), None)
    if done.code != 0 or wheel is None:
        raise InstallError(
            f"building {package.file} failed",
            details=last_lines(done.output),
            hint=f"install the compiler or library that it asks for, or lock a version of "
            f"{package.name} that has a wheel",
        )
    return wheel


def _unpack(sdist: Path, folder: Path) -> Path:
    """Returns its top folder."""
    try:
        if sdist.suffix == ".zip":
            with zipfile.ZipFile(sdist) as archive:
                archive.extractall(folder)  # zipfile drops `..` and roots, and makes no links.
        else:
            with tarfile.open(sdist) as tar:
                _extract(tar, folder)
    except BROKEN_ARCHIVE as error:
        raise InstallError(
            f"{sdist.name} isn't a sound archive",
            details=[str(error)],
            hint="lock another version of that package",
        ) from None
    markers = sorted([*folder.glob("*/setup.py"), *folder.glob("*/pyproject.toml")])
    return markers[0].parent if markers else folder


def _extract(tar: tarfile.TarFile, folder: Path) -> None:
    """Links become copies. tarfile's own filters are missing before 3.11.4."""
    for member in tar:
        path = Path(os.path.normpath(folder / member.name))
        if not path.is_relative_to(folder):
            raise tarfile.TarError(f"its member {member.name} lies outside the archive")
        try:
            stream = tar.extractfile(member)
        except (KeyError, RecursionError):  # A link to something that the archive doesn't hold.
            continue
        if stream:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as out:
                shutil.copyfileobj(stream, out)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
