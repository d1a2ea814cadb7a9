"""An sdist's dependencies, read without running any of it."""

import configparser
import lzma
import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.metadata import RawMetadata, parse_email

from tfresolve.parsers import setup_py
from tfresolve.parsers.lines import flatten, lines_of

_WANTED = re.compile(
    r"(?:\./)?[^/]+/(PKG-INFO|pyproject\.toml|setup\.cfg|setup\.py"
    r"|(?:[^/]+/){0,2}[^/]+\.egg-info/(?:PKG-INFO|requires\.txt))"
)
_LARGEST_MEMBER = 4 << 20
BROKEN_ARCHIVE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)


class Unreadable(Exception):
    """Only a build could tell."""


@dataclass(frozen=True)
class Sdist:
    requires: tuple[str, ...]
    requires_python: str
    build_requires: tuple[str, ...]
    has_build_system: bool
    name: str
    version: str


def read(path: Path) -> Sdist:
    try:
        files = {name: body.decode("utf-8-sig", "replace") for name, body in _members(path)}
        pyproject = tomllib.loads(files.get("pyproject.toml", ""))
        setup_cfg = configparser.RawConfigParser(strict=False)
        setup_cfg.read_string(files.get("setup.cfg", ""))
    except (*BROKEN_ARCHIVE, tomllib.TOMLDecodeError, configparser.Error) as error:
        raise Unreadable(f"its sdist is damaged ({error})") from None
    if not pyproject and "setup.py" not in files:
        raise Unreadable("its sdist has no setup.py or pyproject.toml")
    pkg_info, _ = parse_email(files.get("PKG-INFO", ""))
    setup = setup_py.keywords(files.get("setup.py", ""))

    requires = _from_pkg_info(pkg_info)
    if requires is None:
        requires = _from_egg_info(files, pkg_info.get("name", ""))
    if requires is None:
        requires = _from_pyproject(pyproject.get("project"))
    if requires is None:
        if not files.keys() & {"setup.py", "setup.cfg"} or re.search(
            r"pbr\s*=", files.get("setup.py", "")
        ):
            raise Unreadable("only its build tool knows its dependencies, and locking runs no code")
        requires = _from_setup(setup, setup_cfg)

    build_system = pyproject.get("build-system", {}).get("requires")
    setup_requires = setup.get("setup_requires")
    return Sdist(
        tuple(requires),
        pkg_info.get("requires_python", ""),
        (
            *(build_system or ()),
            *lines_of(setup_cfg.get("options", "setup_requires", fallback="")),
            *(() if setup_requires is setup_py.COMPUTED else lines_of(setup_requires)),
        ),
        build_system is not None,
        *(
            str(_identity(key, files, pkg_info, pyproject, setup_cfg))
            for key in ("name", "version")
        ),
    )


def _identity(
    key: str,
    files: Mapping[str, str],
    pkg_info: RawMetadata,
    pyproject: dict[str, Any],
    setup_cfg: configparser.RawConfigParser,
) -> object:
    """A repository has no PKG-INFO."""
    return (
        pkg_info.get(key)
        or pyproject.get("project", {}).get(key)
        or setup_cfg.get("metadata", key, fallback="")
        or setup_py.identity(files.get("setup.py", "")).get(key, "")
    )


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    """The few files that can tell, by their paths below the top folder."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                match = _WANTED.fullmatch(entry.filename)
                if match and entry.file_size <= _LARGEST_MEMBER:
                    yield match[1], archive.read(entry)
        return
    with tarfile.open(path) as tar:
        for member in tar:
            match = _WANTED.fullmatch(member.name)
            small_file = member.isfile() and member.size <= _LARGEST_MEMBER
            if match and small_file and (stream := tar.extractfile(member)):
                yield match[1], stream.read()


def _from_pkg_info(fields: RawMetadata) -> list[str] | None:
    """From version 2.2 it is binding. Before that, only a list that is there counts."""
    version = tuple(map(int, re.findall(r"\d+", fields.get("metadata_version", ""))))
    dynamic = "requires-dist" in (field.lower() for field in fields.get("dynamic", ()))
    return fields.get("requires_dist", [] if version >= (2, 2) and not dynamic else None)


def _from_egg_info(files: Mapping[str, str], project: str) -> list[str] | None:
    folders = {name.rpartition("/")[0] for name in files if ".egg-info/" in name}
    own = re.sub(r"[^A-Za-z0-9]+", ".", project) + r"\.egg-info"
    # An sdist may carry the egg-info of a vendored package or a test fixture too.
    mine = [f for f in folders if re.fullmatch(own, f.rpartition("/")[2], re.IGNORECASE)]
    if not mine:
        return None
    sections: dict[str, list[str]] = {"": []}
    current = sections[""]
    for line in lines_of(files.get(f"{min(mine, key=len)}/requires.txt", "")):
        if line.startswith("["):
            current = sections.setdefault(line.strip("[]"), [])
        else:
            current.append(line)
    return list(flatten(sections))


def _from_pyproject(project: dict[str, Any] | None) -> list[str] | None:
    if project is None or "dependencies" in project.get("dynamic", ()):
        return None
    extras = project.get("optional-dependencies", {})
    return list(flatten({"": project.get("dependencies", ()), **extras}))


def _from_setup(setup: Mapping[str, Any], setup_cfg: configparser.RawConfigParser) -> list[str]:
    required = setup.get(
        "install_requires", setup_cfg.get("options", "install_requires", fallback="")
    )
    if required is setup_py.COMPUTED or str(required).lstrip().startswith("file:"):
        raise Unreadable("its setup.py computes its dependencies, and locking runs no code")
    extras = setup.get("extras_require")
    if not isinstance(extras, dict):
        section = "options.extras_require"
        extras = dict(setup_cfg[section]) if setup_cfg.has_section(section) else {}
    return list(flatten({"": lines_of(required), **{k: lines_of(v) for k, v in extras.items()}}))
