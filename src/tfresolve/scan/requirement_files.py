"""Finds the files that declare requirements, wherever they are and whatever they are called."""

import re
from collections.abc import Iterable
from pathlib import Path
from posixpath import basename, dirname, join, normpath

from tfresolve.parsers.text import decode
from tfresolve.scan.facts import Skipped
from tfresolve.scan.listing import Listing, read_limited
from tfresolve.scan.requirement_names import CONDA_DEPENDENCIES, PIP_FILE, SECONDARY

# What a project's file holds if it declares anything, in the order of preference.
_PROJECT_FILES = {
    "Pipfile": re.compile(r"^\[packages\]", re.MULTILINE),
    "pyproject.toml": re.compile(
        r"^\s*dependencies\s*=|^\[tool\.poetry\.dependencies", re.MULTILINE
    ),
    "setup.cfg": re.compile(r"install_requires"),
    "setup.py": re.compile(r"install_requires|extras_require"),
    "Pipfile.lock": re.compile(r'"default"'),
    "poetry.lock": re.compile(r"^\[\[package\]\]", re.MULTILINE),
    "pylock.toml": re.compile(r"^\[\[packages\]\]", re.MULTILINE),
}
_MOST_YAML_FILES = 2000
_LOCK = "tfresolve.lock"
_EXPORTED = re.compile(
    r"(#.*\n|@echo off\n){0,3}(# Written by tfresolve|(#|rem) .*, by tfresolve\.\n"
    r"|(#|rem) Installs \S+ with stock conda and pip:"
    r'|lock-version = .*\n[^#]*?^created-by = "tfresolve")',
    re.MULTILINE,
)


def find_requirement_files(
    listing: Listing, named: Iterable[tuple[str, str]], skipped: list[Skipped]
) -> tuple[str, ...]:
    """Return them best first: for running the code, then shallow, then pip's, then plainly named.

    `named` holds each document that installs from a file, and the path that it gives.
    """
    paths = [p for p in (*listing.others, *listing.sources) if not listing.is_vendored(p)]
    locks = {dirname(path) for path in paths if basename(path) == _LOCK}
    paths = [path for path in paths if dirname(path) not in locks]  # These are results.
    present = set(paths)
    installed = {
        path
        for document, written in named
        for folder in (dirname(document), "")
        for tail in (written, basename(written))  # A Dockerfile installs from its own copy.
        if (path := normpath(join(folder, tail))) in present
    }
    yaml_files = [path for path in paths if path.lower().endswith((".yml", ".yaml"))]
    kinds = {path: 0 for path in paths if path in installed or PIP_FILE.fullmatch(path)}
    if unread := yaml_files[_MOST_YAML_FILES:]:
        detail = f"{len(unread):,} YAML files are past the limit of {_MOST_YAML_FILES:,}"
        skipped.append(Skipped(unread[0], "limit", detail))
    for path in yaml_files[:_MOST_YAML_FILES]:
        if _holds(listing, path, CONDA_DEPENDENCIES):
            kinds[path] = 1
    for path in paths:
        if (pattern := _PROJECT_FILES.get(basename(path))) and _holds(listing, path, pattern):
            kinds[path] = 2 + list(_PROJECT_FILES).index(basename(path))

    for path in [path for path in kinds if is_exported(listing.root, path)]:
        del kinds[path]
        skipped.append(Skipped(path, "unreadable", "tfresolve wrote it; -f would read it"))

    def rank(path: str) -> tuple[bool, int, int, int, str]:
        is_secondary = bool(SECONDARY.search(path))
        return is_secondary, path.count("/"), kinds[path], len(path), path

    return tuple(sorted(kinds, key=rank))


def is_exported(root: Path, path: str) -> bool:
    """Return whether tfresolve wrote a file, which then says nothing of what its authors used."""
    content = read_limited(root, path)
    return not isinstance(content, Skipped) and bool(_EXPORTED.match(decode(content[:2000])))


def _holds(listing: Listing, path: str, pattern: re.Pattern[str]) -> bool:
    content = read_limited(listing.root, path)
    return not isinstance(content, Skipped) and bool(pattern.search(decode(content)))
