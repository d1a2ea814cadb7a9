"""Read and write `tfresolve.lock`."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tomli
import tomli_w
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.errors import InputError
from tfresolve.files import digest, is_plain_name
from tfresolve.lock.model import Lock
from tfresolve.lock.schema import NEWEST_FORMAT, SCHEMAS
from tfresolve.model import matchspec
from tfresolve.model.packages import PipPackage, path_in
from tfresolve.model.target import PLATFORMS
from tfresolve.model.versions import LONG_NUMBER
from tfresolve.records import from_table, to_table

FILE_NAME = "tfresolve.lock"
LARGEST = 16 << 20

_HEADER = "# Written by tfresolve. To change it, lock again.\n"
_COMMIT_URL = re.compile(r"git\+\S+@[0-9a-f]{40,64}(#\S*)?")
_PYTHON = re.compile(r"[23]\.\d\d?(?!\d)")
_MOST_BRACKETS = 100
_LISTS = ("decisions", "conda", "pip", "build-tools")


class Damaged(InputError):
    """The file isn't a lock of any format."""


def render(lock: Lock) -> str:
    tables = {version: to_table(lock, schema) for version, schema in SCHEMAS.items()}
    oldest = min(version for version in tables if tables[version] == tables[NEWEST_FORMAT])
    table = {"format": max(oldest, _format_for_urls(lock)), **tables[oldest]}
    # tomli-w would put short rows on one line; a block each keeps diffs readable.
    lists = [(key, table.pop(key, ())) for key in _LISTS]
    blocks = [f"[[{key}]]\n{tomli_w.dumps(row)}" for key, rows in lists for row in rows]
    return "\n".join([_HEADER + tomli_w.dumps(table), *blocks])


def _format_for_urls(lock: Lock) -> int:
    """Return 2 if a reader of format 1 would misread a URL: it knows no variables or subfolders."""
    request, pip = lock.request, (*lock.pip, *lock.build_tools)
    urls = [*request.channels, *request.extra_indexes, *request.find_links]
    urls += [url for package in pip for url in (package.url, package.index)]
    archives = (url for url in urls if not url.startswith("git+"))
    has_subfolder = any(re.search("[#&]subdirectory=", url) for url in archives)
    return 2 if has_subfolder or any("${" in url for url in urls) else 1


def fingerprint(lock: Lock) -> str:
    """Return the SHA-256 of the file as tfresolve writes it, whatever git did to its line ends."""
    return digest(render(lock))


def read(path: Path, *, parse_conda: bool = True) -> Lock:
    """Read a lock. Without `parse_conda`, audit it before its conda packages' specs are used."""
    try:
        if path.stat().st_size > LARGEST:
            raise ValueError(f"it is larger than {LARGEST >> 20} MB")
        text = path.read_text(encoding="utf-8-sig")
        if re.search(r"^<{7} ", text, re.MULTILINE):
            raise Damaged(
                f"{path} is damaged",
                details=["it holds an unresolved merge conflict"],
                hint="take one side with `git checkout --ours` or `--theirs`, and then lock again",
            )
        if LONG_NUMBER.search(text):
            raise ValueError("it holds a number of more than 1,000 digits")
        lock = _from_table(tomli.loads(text), path)
        if fault := next(_unsafe_values(lock), None):
            raise ValueError(fault)
        _parse_values(lock)
        if parse_conda:
            matchspec.validate(lock.conda)
    except OSError as error:
        raise InputError(
            f"can't read {path}", details=[error.strerror or ""], hint="check the path"
        ) from None
    except (ValueError, RecursionError) as error:
        raise Damaged(
            f"{path} is damaged",
            details=str(error).splitlines()[:1],
            hint="restore it from version control, or lock again",
        ) from None
    return lock


def _from_table(table: dict[str, Any], path: Path) -> Lock:
    version = table.pop("format", None)
    if type(version) is not int or version < 1:
        raise ValueError("it has no format version")
    if version > NEWEST_FORMAT:
        raise InputError(
            f"{path} is from a newer tfresolve",
            details=[f"its format is {version}, and this tfresolve reads up to {NEWEST_FORMAT}"],
            hint="upgrade tfresolve",
        )
    return from_table(Lock, table, schema=SCHEMAS[version])


def _parse_values(lock: Lock) -> None:
    """Raise ValueError now for what would fail to parse later."""
    needs, cuda, request = lock.machine, lock.stack.cuda, lock.request
    optional = [needs.driver, needs.compute_capability, needs.glibc, needs.macos]
    for asked in (request, lock.options):
        hardware = asked.hardware
        optional += [asked.python, asked.cuda, asked.cudnn]
        optional += [hardware.driver, hardware.compute_capability, hardware.glibc]
    optional += [lock.stack.tensorflow, lock.stack.version]
    versions = [lock.stack.python, *filter(None, optional)]
    versions += [package.version for package in (*lock.pip, *lock.build_tools)]
    parsers: list[tuple[Callable[[str], object], list[str]]] = [
        (Version, versions + ([cuda.version, cuda.cudnn] if cuda else [])),
        (SpecifierSet, [cuda.loads_cuda, cuda.loads_cudnn] if cuda else []),
        (Requirement, [spec.text for spec in (*request.pip, *request.constraints)]),
        (Requirement, [spec.text for spec in request.editable]),
        (Requirement, [*request.overrides, *lock.options.overrides]),
        (matchspec.parse, [spec.text for spec in request.conda]),
    ]
    for parse, texts in parsers:
        for text in texts:
            parse(text)


def _unsafe_values(lock: Lock) -> Iterator[str]:
    """Yield what is wrong with the values that become paths or pick a row of a table."""
    platforms = (lock.platform, *lock.request.platforms, *lock.options.platforms)
    yield from (f"{name!r} is not a platform" for name in platforms if name not in PLATFORMS)
    if not _PYTHON.match(lock.stack.python):
        yield f"{lock.stack.python[:20]!r} is not a version of Python"
    pairs = [*lock.request.variables, *(pin for package in lock.conda for pin in package.provides)]
    yield from (f"{pair!r} has no value" for pair in pairs if "=" not in pair)
    packages = (*lock.packages, *lock.build_tools)
    names = [lock.name, *(text for p in packages for text in (p.name, p.version, p.file))]
    names += [text for package in lock.conda for text in (package.build, package.subdir)]
    yield from (f"{name!r} is not a plain name" for name in names if not is_plain_name(name))
    for package in packages:
        is_commit = isinstance(package, PipPackage) and _COMMIT_URL.fullmatch(package.url)
        if not is_commit and not re.fullmatch(r"[0-9a-f]{64}", package.sha256):
            yield f"{package.name} has no valid sha256"
    paths = [lock.request.root, *lock.options.files, *(p.local_file for p in lock.pip)]
    paths += lock.request.python_path
    paths += (path_in(spec.text.partition(" @ ")[2]) for spec in lock.request.editable)
    yield from (f"{path!r} is not a path" for path in paths if "\0" in path)
    needs = [text for p in lock.conda for text in (*p.depends, *p.constrains)]
    needs += [text for p in lock.pip for text in p.requires]
    needs += [spec.text for spec in (*lock.options.pip, *lock.options.conda, *lock.request.conda)]
    needs += lock.input.says if lock.input else ()
    if any(text.count("(") > _MOST_BRACKETS for text in needs):  # Their parsers are recursive.
        yield f"a requirement has more than {_MOST_BRACKETS} brackets"
