"""Lines that give a place where others give a name: a wheel, an archive, a repository, a folder."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from tfresolve.errors import InputError
from tfresolve.inputs import projects
from tfresolve.inputs.declared import Declared, located, pip_spec
from tfresolve.inputs.text import relative
from tfresolve.knowledge import stacks
from tfresolve.model.packages import PipPackage
from tfresolve.model.request import UNNAMED
from tfresolve.model.urls import is_address, recordable, without_secrets

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*(?:\[[^\]]*\])?)\s*@\s*(\S.*)")
_PLACE = re.compile(r"[\w+]+://|file:|\.{1,2}($|[/\\\[])|[/~]|[A-Za-z]:[/\\]")
_ARCHIVE = re.compile(r"\.(whl|tar\.gz|tar\.bz2|tgz|zip)$")
_EXTRAS = re.compile(r"(.*?)(\[[\w\s,.-]*\])?")


def is_direct(line: str) -> bool:
    place = re.split(r"\s*;\s|\s;", line)[0]
    return bool(_NAMED.fullmatch(place) or _PLACE.match(place) or _ARCHIVE.search(place))


def read(line: str, origin: str, folder: Path, into: Declared) -> Path | None:
    """`folder` is what a relative path starts from. A project's folder is left to the caller."""
    name, place, suffix = _parts(line)
    filename = unquote(re.split(r"[/\\]", re.split(r"[#?]", place)[0])[-1])
    if _read_tensorflow(filename, origin, suffix, into):
        return None
    if "://" in place and not place.startswith("file:"):
        _read_address(name, place, origin, suffix, into)
        return None
    path = _local_path(place, folder)
    if path.is_file() and _ARCHIVE.search(path.name):
        quoted = relative(path).replace("%", "%25").replace(" ", "%20")
        into.pip.append(pip_spec(f"{name or UNNAMED} @ file:{quoted}{suffix}", origin))
    elif path.is_dir() and not (name and place.startswith("file:///")):
        return path
    elif name and place.startswith("file:///"):
        # `pip freeze` inside conda names the folders in which conda's packages were built.
        into.pip.append(pip_spec(name + suffix, origin))
        into.change("taken by name, since their paths are another machine's", name)
    else:
        raise InputError(
            located(origin, f"there is no file or folder {place}"),
            hint="correct the path, or ask for the package by name",
        )
    return None


def portable(line: str, root: Path) -> str:
    """A typed line, with any path of this machine as seen from `root`."""
    name, place, suffix = _parts(line)
    if not is_direct(line) or ("://" in place and not place.startswith("file:")):
        return line
    path = _local_path(place, Path())
    if not path.exists() or (not path.is_absolute() and root.samefile(Path())):
        return line
    extras = _EXTRAS.fullmatch(place)
    return f"{name and f'{name} @ '}./{relative(path, root)}{(extras and extras[2]) or ''}{suffix}"


def name_in(line: str, locked: Iterable[PipPackage]) -> str:
    """The package that a line stands for, as far as it or a lock tells; or else its place."""
    name, place, _ = _parts(line)
    if name and name != UNNAMED:
        return name.partition("[")[0]
    if place.endswith(".whl"):
        return re.split(r"[/\\:]", place)[-1].partition("-")[0]
    holders = (p.name for p in locked if p.url and _core(p.path or p.url) == _core(place))
    return next(holders, place)


def _core(place: str) -> str:
    """Without a revision, or what starts a relative path."""
    return re.sub(r"^(file:|\./)|@[^/:]*$", "", recordable(place).partition("#")[0])


def _parts(line: str) -> tuple[str, str, str]:
    """The name, the place, and the marker with its semicolon."""
    place, _, marker = re.sub(r"\s*;\s|\s;", "\0", line, count=1).partition("\0")
    named = _NAMED.fullmatch(place)
    name, place = (named[1], named[2]) if named else ("", place)
    return name, place, f" ; {marker}" if marker else ""


def extras_of(line: str) -> list[str]:
    """Of a line that names a project's folder: `.[gpu,test]`."""
    found = re.search(r"\[([\w\s,.-]*)\]", line)
    return [extra.strip() for extra in found[1].split(",") if extra.strip()] if found else []


def _local_path(place: str, folder: Path) -> Path:
    if place.startswith("file:"):
        from urllib.request import url2pathname  # Slow to import, and `check` comes this way.

        place = url2pathname(urlsplit(place).path)
    parts = _EXTRAS.fullmatch(place.partition("#")[0])
    written = (parts[1] if parts else place).replace("\\", "/")
    # pip starts from the working folder, and conda from the file's own.
    there = folder / written
    is_package = there.is_file() or any((there / name).is_file() for name in projects.FILES)
    return there if is_package else Path(written)


def _read_tensorflow(filename: str, origin: str, suffix: str, into: Declared) -> bool:
    """An official wheel's address stands for its release and its Python. Nothing is fetched."""
    try:
        name, version, _, tags = parse_wheel_filename(filename)
    except (InvalidWheelFilename, ValueError):
        return False
    if name not in stacks.names().all:
        return False
    interpreter = min(tag.interpreter for tag in tags)
    python = f"{interpreter[2]}.{interpreter[3:]}".rstrip(".")
    specs = [f"{name}=={version}", f"python=={python}.*"][
        : 1 if len({t.interpreter for t in tags}) > 1 else 2
    ]
    into.pip += [pip_spec(text + suffix, origin) for text in specs]
    into.change("taken from the index", f"{filename} as {' and '.join(specs)}")
    return True


def _read_address(name: str, url: str, origin: str, suffix: str, into: Declared) -> None:
    if not url.startswith("git+") and not url.startswith("git://") and not is_address(url):
        raise InputError(
            located(origin, f"{without_secrets(url)} isn't an address that can be locked"),
            hint="use https:// for an archive, or git+https:// for a repository",
        )
    url = url if url.startswith(("git+", "http")) else f"git+{url}"
    egg = parse_qs(url.partition("#")[2]).get("egg", [""])[0]
    name = name or re.sub(r"(-\d[\w.]*|==.*)$", "", egg) or UNNAMED
    public = recordable(url)
    if public != url:
        into.logins.append(url.removeprefix("git+"))
    if "?" in url:
        advice = "if that is a token, give it as a login instead"
        into.notes.append(
            located(origin, f"what follows the ? of an address is recorded; {advice}")
        )
    if canonicalize_name(name) in stacks.names().all:
        raise InputError(
            located(origin, "TensorFlow can only be an official wheel"),
            hint='ask for its release, such as "tensorflow==1.15.5"',
        )
    into.pip.append(pip_spec(f"{name} @ {public.replace(' ', '%20')}{suffix}", origin))
