"""Read the pins of a `pylock.toml` (PEP 751), each with the place that it comes from."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from urllib.parse import quote, urlsplit

from packaging.markers import Marker
from packaging.pylock import Package, PackageSdist, PackageWheel, Pylock, PylockValidationError
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile, local_path
from tfresolve.inputs.parsed import ParsedInputs, with_own_source
from tfresolve.inputs.project import Line
from tfresolve.inputs.readers import other_locks, poetry
from tfresolve.inputs.readers.indexes import flat_place
from tfresolve.knowledge import frameworks, tools
from tfresolve.knowledge.mirrors import is_public_index
from tfresolve.model.urls import host_of, without_secrets
from tfresolve.parsers.lines import with_markers

# The folder that PyPI and its mirrors give to a file.
_PYPI_FOLDER = re.compile(r"/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/")
# The tests in a marker, as packaging writes them.
_CHOICE = re.compile(r'"([^"]*)" (not )?in (extras|dependency_groups)')
_TEST = re.compile(r'(?:"[^"]*"|\w+) (?:[<>=!~]+|in|not in) (?:"[^"]*"|\w+)')
_CONSTANT = {True: 'os_name != ""', False: 'os_name == ""'}


def read(file: InputFile, into: ParsedInputs) -> None:
    lock = _parsed(file)
    pins: list[Line] = []
    with file.faults():
        groups = set(map(canonicalize_name, lock.default_groups or ()))
        public_hosts = _public_hosts(lock)
        for package in lock.packages:
            name = package.name
            if (marker := _for_defaults(package.marker, groups)) is None:
                into.change("left out, as only an extra or another group needs them", name)
                continue
            origin = file.origin_of(rf"""\bname\s*=\s*["']{name}["']""", word=name)
            with into.reading(with_own_source(name)):
                line = _pin(package, origin, file, public_hosts)
                pins.append(replace(line, text=with_markers(line.text, marker)))
    origin = file.origin_of(r"^\s*requires-python")
    settings = [Line(f"python{lock.requires_python}", origin)] if lock.requires_python else []
    if lock.environments:
        into.change("ignored, as --platform says what to lock for", f"environments ({file.label})")
    other_locks.add_pins(settings, pins, file, into)


def _parsed(file: InputFile) -> Pylock:
    try:
        with file.faults():
            return Pylock.from_dict(file.as_toml())
    except PylockValidationError as error:
        raise InputError(
            f"{file.label} isn't a pylock.toml that tfresolve can read",
            details=without_secrets(str(error)).splitlines()[:2],
            hint="correct the file, or export it again",
        ) from None


def _for_defaults(marker: Marker | None, groups: Collection[str]) -> str | None:
    """Return what is left of a marker with these groups and no extras. None never holds."""

    def decided(choice: re.Match[str]) -> str:
        is_chosen = choice[3] != "extras" and canonicalize_name(choice[1]) in groups
        return _CONSTANT[is_chosen != bool(choice[2])]

    text, choices = _CHOICE.subn(decided, str(marker or ""))

    def holds(if_the_rest_does: bool) -> bool:
        rest = _CONSTANT[if_the_rest_does]
        tests = _TEST.sub(lambda test: test[0] if test[0] in _CONSTANT.values() else rest, text)
        return Marker(tests).evaluate()

    if choices and not holds(True):
        return None
    return "" if choices and holds(False) else text


def _files(package: Package) -> list[PackageWheel | PackageSdist]:
    return [*(package.wheels or ()), *filter(None, [package.sdist])]


def _public_hosts(lock: Pylock) -> set[str]:
    """Return the hosts that stand in for PyPI, judging by packages that are nobody's own."""
    public = {*tools.install_tools(), *frameworks.default().distributions}
    files = (file for p in lock.packages if p.name in public and not p.index for file in _files(p))
    return {host_of(file.url) for file in files if file.url}


def _pin(package: Package, origin: str, file: InputFile, public_hosts: set[str]) -> Line:
    if package.is_direct:
        return Line(f"{package.name} @ {_direct_place(package, origin, file)}", origin)
    first, *others = _files(package)
    parse = parse_wheel_filename if package.wheels else parse_sdist_filename
    text = f"{package.name}=={package.version or parse(first.filename)[1]}"
    place = first.path or first.url or ""
    if first.path or place.startswith("file:"):
        folder = flat_place(posixpath.dirname(place.replace("\\", "/")), file)
        return Line(text, origin, folder, is_flat=True)
    if package.index:
        return Line(text, origin, "" if is_public_index(package.index) else package.index)
    if _PYPI_FOLDER.search(urlsplit(place).path) or host_of(place) in public_hosts:
        return Line(text, origin)
    # It may be private, and no index is named. Only the file itself is sure to be the same package.
    if not others or first.filename.endswith("-none-any.whl"):
        return Line(f"{package.name} @ {_with_hash(place, first.hashes)}", origin)
    raise InputError(
        f"{origin}: {package.name} has several files on {host_of(place)}, and names no index",
        details=["it may be a private package, so it isn't taken from PyPI"],
        hint='add the line index = "URL" to its entry',
    )


def _direct_place(package: Package, origin: str, file: InputFile) -> str:
    source = package.vcs or package.directory or package.archive
    assert source
    inside = f"subdirectory={quote(source.subdirectory)}" if source.subdirectory else ""
    if vcs := package.vcs:
        if vcs.type != "git":
            message = f"{origin}: only git's repositories can be locked, and not {vcs.type}'s"
            raise InputError(message, hint=f"name an archive of {package.name} in its place")
        url = vcs.url or (file.location.parent / local_path(vcs.path or "")).resolve().as_uri()
        return poetry.place_of({"git": url, "rev": vcs.commit_id, "subdirectory": vcs.subdirectory})
    if package.archive and package.archive.url and not source.path:
        return _with_hash(package.archive.url, package.archive.hashes, inside)
    return f"file:{quote(source.path or '.')}{inside and '#'}{inside}"


def _with_hash(url: str, hashes: Mapping[str, str], *more: str) -> str:
    fragment = "&".join(filter(None, [*(f"{k}={v}" for k, v in hashes.items()), *more]))
    return f"{url.partition('#')[0].replace(' ', '%20')}#{fragment}"
