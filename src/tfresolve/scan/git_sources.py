"""Finds the other git repositories from which a repository takes code."""

import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from tfresolve.scan.facts import GitSource, Location
from tfresolve.scan.listing import Listing, submodules_of, text_or_empty

_URL = re.compile(r"https?://[\w.:-]+/[\w./-]+")
_FORGE = r"https://(?:github|gitlab)\.com/[\w-]+/[\w.-]*\w"
_ARCHIVE = re.compile(rf"({_FORGE})/archive/(?:refs/\w+/)?([\w.-]+?)\.(?:zip|tar\.gz)")


def installed_from(requirement: str) -> str | None:
    """Return the git URL of what pip is to install, also for a forge's archive of a branch."""
    if archive := _ARCHIVE.fullmatch(requirement):
        return f"git+{archive[1]}@{archive[2]}"
    found = re.fullmatch(
        rf"(?:[\w.-]+ ?@ ?)?git\+({_URL.pattern}(@[\w./-]+)?)(#.*)?", _web(requirement)
    )
    return f"git+{found[1]}" if found else None


def cloned_by(
    words: Sequence[str], location: Location, earlier: Sequence[GitSource]
) -> list[GitSource]:
    """Return the sources after a git command. A checkout gives the last clone its revision."""
    url = next(filter(_URL.fullmatch, map(_web, words)), None)
    if "clone" in words and url:
        named = (words[n + 1] for n, word in enumerate(words[:-1]) if word in ("-b", "--branch"))
        return [*earlier, GitSource("@".join([f"git+{url}", *named]), location)]
    is_checkout = words[1:2] == ["checkout"] and re.fullmatch(r"\w[\w./-]*", words[-1])
    if is_checkout and words[2:] and earlier and earlier[-1].location.path == location.path:
        url = f"{earlier[-1].url.partition('@')[0]}@{words[-1]}"
        return [*earlier[:-1], replace(earlier[-1], url=url)]
    return list(earlier)


def linked_in(path: str, text: str) -> Iterator[GitSource]:
    for number, line in enumerate(text.split("\n"), 1):
        for url in re.findall(_FORGE, line):
            yield GitSource(f"git+{url}", Location(path, number), is_only_linked=True)


def submodule_sources(listing: Listing) -> Iterator[GitSource]:
    """Yield each submodule that isn't checked out, at the commit that git has for it."""
    for folder, written in submodules_of(listing.root).items():
        if folder in listing.absent_submodules and _URL.fullmatch(url := _web(written)):
            commit = _commit_of(listing, folder)
            source = f"git+{url}@{commit}" if commit else f"git+{url}"
            yield GitSource(source, Location(".gitmodules", 0))


def without_itself(sources: Iterable[GitSource], root: Path) -> tuple[GitSource, ...]:
    """Leave out the repository itself, which is known by its folder's name or by its remotes."""
    remotes = re.findall(r"(?m)^\s*url\s*=\s*(\S+)", text_or_empty(root, ".git/config"))
    own = {re.sub(r"-(master|main)$", "", root.name), *remotes}
    names = set(map(repository_name, own))
    return tuple(source for source in sources if repository_name(source.url) not in names)


def repository_name(url: str) -> str:
    place = re.sub(r"@[^:]*$", "", url).rstrip("/").removesuffix(".git")
    return canonicalize_name(place.rpartition("/")[2])


def _commit_of(listing: Listing, submodule: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "-q", f"HEAD:./{submodule}"]
        done = subprocess.run(
            command, cwd=listing.root, stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
        return done.stdout.decode().strip()
    return ""


def _web(url: str) -> str:
    """Return the address by HTTPS, which needs no key. GitHub has shut `git://` down."""
    return re.sub(r"(?:ssh://)?git@([\w.-]+)[:/]|git://([\w.-]+)/", r"https://\1\2/", url)
