"""Read an sdist's dependencies without running any of its code."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.metadata import RawMetadata, parse_email

from tfresolve.knowledge import tools
from tfresolve.model.metadata import Metadata, Unreadable
from tfresolve.parsers import archives
from tfresolve.parsers.lines import flatten, lines_of, sections_of
from tfresolve.projects import declarations

_WANTED = (
    r"(PKG-INFO|pyproject\.toml|setup\.cfg|setup\.py"
    r"|(?:[^/]+/){0,2}[^/]+\.egg-info/(?:PKG-INFO|requires\.txt))"
)


def read(path: Path, subdirectory: str = "") -> Metadata:
    """Return the metadata of an sdist. Where only a build could tell, it is marked unreadable."""
    try:
        names, files = _project_files(path, subdirectory)
    except (archives.DamagedArchive, ValueError, RecursionError) as error:
        return Metadata(unreadable=Unreadable("damaged-sdist", str(error)))
    script = files.get("setup.py", "")
    compiles = tools.compiled_suffixes(names, script + files.get("pyproject.toml", ""))
    used = set(re.findall(r"(?m)^(?:from|import) +(\w+)", script))
    used.update(tools.programs_named_in(script) if compiles else ())
    return replace(_declared_in(files), compiles=compiles, setup_uses=tuple(sorted(used)))


def _declared_in(files: Mapping[str, str]) -> Metadata:
    try:
        document = tomllib.loads(files.get("pyproject.toml", ""))
        toml = _from_pyproject(document)
        cfg = declarations.from_setup_cfg(files.get("setup.cfg", ""))
    except (ValueError, RecursionError) as error:
        return Metadata(unreadable=Unreadable("damaged-sdist", str(error)))
    if not document and "setup.py" not in files:
        return Metadata(unreadable=Unreadable("no-project"))
    pkg_info, _ = parse_email(files.get("PKG-INFO", ""))
    script = declarations.from_setup_py(files.get("setup.py", ""))

    requires = _from_pkg_info(pkg_info)
    if requires is None:
        requires = _from_egg_info(files, pkg_info.get("name", ""))
    if requires is None and toml.requires is not None and not toml.computes_requires:
        requires = _with_extras(toml.requires, toml.extras)
    if requires is None:
        has_setup = files.keys() & {"setup.py", "setup.cfg"}
        if not has_setup or re.search(r"pbr\s*=", files.get("setup.py", "")):
            return Metadata(unreadable=Unreadable("dynamic"))
        listing = cfg if script.requires is None else script
        if script.computes_requires or listing.requirement_files:
            return Metadata(unreadable=Unreadable("computed"))
        extras = cfg.extras if script.extras is None else script.extras
        requires = _with_extras(listing.requires or [], extras)

    return Metadata(
        tuple(requires),
        pkg_info.get("requires_python", ""),
        tuple(line for file in (toml, cfg, script) for line in lines_of(file.build_requires)),
        has_build_system=toml.build_requires is not None,
        # The archive of a repository has no PKG-INFO.
        name=pkg_info.get("name") or toml.name or cfg.name or script.name,
        version=pkg_info.get("version") or toml.version or cfg.version or script.version,
    )


def project_in(unpacked: Path, subdirectory: str = "") -> Path:
    """Return the project's folder in an unpacked sdist.

    An older bundle's archive of a repository holds the subdirectory alone, so the top serves too.
    """
    paths = [path.relative_to(unpacked).as_posix() for path in unpacked.rglob("*")]
    found = (_project_folder(paths, folder) for folder in (subdirectory, ""))
    return unpacked / next((folder for folder in found if folder is not None), "")


def _project_folder(names: Collection[str], subdirectory: str = "") -> str | None:
    """Return the folder that holds an archive's project, given the paths of its files.

    As in pip, `subdirectory` starts inside the archive's top folder, if all lies in one.
    """
    tops = sorted({name.partition("/")[0] for name in names})
    paths = set(names)
    for top in [*tops, ""] if len(tops) == 1 else ["", *tops]:
        folder = posixpath.join(top, subdirectory).rstrip("/")
        if any(posixpath.join(folder, name) in paths for name in ("setup.py", "pyproject.toml")):
            return folder
    return None


def _from_pyproject(document: Mapping[str, Any]) -> declarations.Declarations:
    try:
        return declarations.from_pyproject(document)
    except (TypeError, AttributeError):
        raise ValueError("a value in its pyproject.toml has the wrong type") from None


def _with_extras(requires: list[str], extras: Mapping[str, list[str]] | None) -> list[str]:
    return list(flatten({"": requires, **(extras or {})}))


def _project_files(path: Path, subdirectory: str) -> tuple[list[str], dict[str, str]]:
    """Return the paths below the project's folder, and the files there that can hold metadata."""
    below = re.escape(f"{subdirectory}/") if subdirectory else ""
    names, contents = archives.read(path, re.compile(rf"(?:[^/]+/)?{below}{_WANTED}"))
    folder = _project_folder(names, subdirectory)
    if folder is None:
        return [], {}
    start = posixpath.join(folder, "")
    return [name.removeprefix(start) for name in names if name.startswith(start)], {
        name.removeprefix(start): content.decode("utf-8-sig", "replace")
        for name, content in contents.items()
        if name.startswith(start)
    }


def _from_pkg_info(fields: RawMetadata) -> list[str] | None:
    """Return the requirements in PKG-INFO. Before version 2.2, their absence proves nothing."""
    version = tuple(map(int, re.findall(r"\d{1,9}", fields.get("metadata_version", ""))))
    dynamic = "requires-dist" in (field.lower() for field in fields.get("dynamic", ()))
    return fields.get("requires_dist", [] if version >= (2, 2) and not dynamic else None)


def _from_egg_info(files: Mapping[str, str], name: str) -> list[str] | None:
    folders = {path.rpartition("/")[0] for path in files if ".egg-info/" in path}
    own = re.sub(r"[^A-Za-z0-9]+", ".", name) + r"\.egg-info"
    # An sdist may carry the egg-info of a vendored package or a test fixture too.
    mine = [f for f in folders if re.fullmatch(own, f.rpartition("/")[2], re.IGNORECASE)]
    if not mine:
        return None
    sections = sections_of(files.get(f"{min(mine, key=len)}/requires.txt", ""))
    return list(flatten(sections))
