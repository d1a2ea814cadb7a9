"""Read requirements that give a URL or a path: a wheel, an archive, a repository or a folder."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from tfresolve.errors import InputError
from tfresolve.inputs.files import relative
from tfresolve.inputs.parsed import ParsedInputs, located, pip_spec
from tfresolve.inputs.readers import project_files
from tfresolve.knowledge import frameworks
from tfresolve.model.packages import PipPackage
from tfresolve.model.specs import UNNAMED
from tfresolve.model.urls import is_url, recordable, without_secrets

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*(?:\[[^\]]*\])?)\s*@\s*(\S.*)")
_PLACE = re.compile(r"[\w+]+://|file:|\.{1,2}($|[/\\\[])|[/~]|[A-Za-z]:[/\\]")
_ARCHIVE = re.compile(r"\.(whl|tar\.gz|tar\.bz2|tgz|zip)$")
_EXTRAS = re.compile(r"(.*?)(\[[\w\s,.-]*\])?")


def is_direct(line: str) -> bool:
    place = re.split(r"\s*;\s|\s;", line)[0]
    return bool(_NAMED.fullmatch(place) or _PLACE.match(place) or _ARCHIVE.search(place))


def read(line: str, origin: str, folder: Path, into: ParsedInputs) -> Path | None:
    """Read a line of a file in `folder`. If it names a project's folder, return that instead."""
    name, place, suffix = _parts(line)
    filename = unquote(re.split(r"[/\\]", re.split(r"[#?]", place)[0])[-1])
    if _read_framework_wheel(filename, origin, suffix, into):
        return None
    if "://" in place and not place.startswith("file:"):
        _read_url(name, place, origin, suffix, into)
        return None
    written = _local_path(place, folder, into.root)
    path = into.root / written
    if path.is_file() and _ARCHIVE.search(path.name):
        quoted = relative(path, into.root).replace("%", "%25").replace(" ", "%20")
        into.pip.append(pip_spec(f"{name or UNNAMED} @ file:{quoted}{suffix}", origin))
    elif path.is_dir() and not (name and place.startswith("file:///")):
        return written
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


def portable(line: str, typed_in: Path, root: Path) -> str:
    """Return a line that was typed in one folder, with its path as seen from `root`."""
    name, place, suffix = _parts(line)
    if not is_direct(line) or ("://" in place and not place.startswith("file:")):
        return line
    path = _local_path(place, Path(), typed_in)
    if not (typed_in / path).exists() or (not path.is_absolute() and root.samefile(typed_in)):
        return line
    extras = _EXTRAS.fullmatch(place)
    place = f"./{relative(typed_in / path, root)}{(extras and extras[2]) or ''}"
    return f"{name and f'{name} @ '}{place}{suffix}"


def name_in(line: str, locked: Iterable[PipPackage]) -> str:
    """Return the package that a line stands for, if it or a lock tells; or else its place."""
    name, place, _ = _parts(line)
    if name and name != UNNAMED:
        return name.partition("[")[0]
    if place.endswith(".whl"):
        return re.split(r"[/\\:]", place)[-1].partition("-")[0]
    holders = (p.name for p in locked if p.url and _bare(p.path or p.url) == _bare(place))
    return next(holders, place)


def _bare(place: str) -> str:
    """Return a URL or path without its revision, and without `file:` or `./`."""
    return re.sub(r"^(file:|\./)|@[^/:]*$", "", recordable(place).partition("#")[0])


def _parts(line: str) -> tuple[str, str, str]:
    """Split a line into the name, the URL or path, and the marker with its semicolon."""
    place, _, marker = re.sub(r"\s*;\s|\s;", "\0", line, count=1).partition("\0")
    named = _NAMED.fullmatch(place)
    name, place = (named[1], named[2]) if named else ("", place)
    return name, place, f" ; {marker}" if marker else ""


def extras_of(line: str) -> list[str]:
    """Return the extras of a line that names a project's folder: `.[gpu,test]`."""
    found = re.search(r"\[([\w\s,.-]*)\]", line)
    return [extra.strip() for extra in found[1].split(",") if extra.strip()] if found else []


def _local_path(place: str, folder: Path, root: Path) -> Path:
    if place.startswith("file:"):
        from urllib.request import url2pathname  # Slow to import, and `check` comes this way.

        place = url2pathname(urlsplit(place).path)
    parts = _EXTRAS.fullmatch(place.partition("#")[0])
    written = (parts[1] if parts else place).replace("\\", "/")
    # pip starts from the working folder, and conda from the file's own.
    there = root / folder / written
    is_package = there.is_file() or any((there / name).is_file() for name in project_files.FILES)
    return folder / written if is_package else Path(written)


def _read_framework_wheel(filename: str, origin: str, suffix: str, into: ParsedInputs) -> bool:
    """Take the URL of a framework's official wheel for its release and Python, without fetching."""
    try:
        name, version, _, tags = parse_wheel_filename(filename)
    except (InvalidWheelFilename, ValueError):
        return False
    if not frameworks.framework_of(name):
        return False
    interpreter = min(tag.interpreter for tag in tags)
    python = f"{interpreter[2]}.{interpreter[3:]}".rstrip(".")
    has_one_python = len({tag.interpreter for tag in tags}) == 1
    specs = [f"{name}=={version}", *([f"python=={python}.*"] if has_one_python else [])]
    into.pip += [pip_spec(text + suffix, origin) for text in specs]
    into.change("taken from the index", f"{filename} as {' and '.join(specs)}")
    return True


def _read_url(name: str, url: str, origin: str, suffix: str, into: ParsedInputs) -> None:
    if not url.startswith("git+") and not url.startswith("git://") and not is_url(url):
        raise InputError(
            located(origin, f"{without_secrets(url)} isn't a URL that can be locked"),
            hint="use https:// for an archive, or git+https:// for a repository",
        )
    url = url if url.startswith(("git+", "http")) else f"git+{url}"
    egg = parse_qs(url.partition("#")[2]).get("egg", [""])[0]
    name = name or re.sub(r"(-\d[\w.]*|==.*)$", "", egg) or UNNAMED
    public = recordable(url)
    if public != url:
        into.credential_urls.append(url.removeprefix("git+"))
    if "?" in url:
        advice = "if that is a token, give it as credentials instead"
        into.notes.append(located(origin, f"what follows the ? of a URL is recorded; {advice}"))
    if framework := frameworks.framework_of(canonicalize_name(name)):
        raise InputError(
            located(origin, f"{framework.title} can only be an official wheel"),
            hint=f'ask for its release, such as "{framework.name}=={framework.example}"',
        )
    into.pip.append(pip_spec(f"{name} @ {public.replace(' ', '%20')}{suffix}", origin))
