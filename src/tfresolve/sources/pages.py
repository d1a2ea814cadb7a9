"""One project's page on an index, as releases and their files.

A page may list ten thousand files, of which a lock needs one. So files are only grouped by version
here, and tags and addresses are worked out on demand.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfresolve.files import is_plain_name, sha256_of

_SDIST_SUFFIX = re.compile(r"\.(tar\.gz|zip|tar\.bz2|tgz|tar\.xz)$")
_normal = cache(canonicalize_name)
_SHA256 = re.compile(r"[0-9a-f]{64}")


class File(NamedTuple):
    name: str
    page_url: str
    link: str
    sha256: str
    requires_python: str
    yanked: bool
    sidecar: bool
    size: int | None = None
    uploaded: str = ""

    @property
    def url(self) -> str:
        return urldefrag(urljoin(self.page_url, self.link)).url

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")

    @property
    def tags(self) -> frozenset[Tag]:
        return _tags("-".join(self.name[:-4].split("-")[-3:])) if self.is_wheel else frozenset()

    @property
    def is_sound(self) -> bool:
        """Whether it is safe to put this name on disk and to follow this link."""
        local = urlsplit(self.url).scheme == "file"
        return (
            is_plain_name(self.name)
            and (not self.sha256 or bool(_SHA256.fullmatch(self.sha256)))
            and (not local or self.page_url.startswith("file:"))
        )


Releases = dict[Version, list[File]]
"""Newest first."""


class BadPage(ValueError):
    """The answer is not a project's page."""


def parse(project: str, url: str, content_type: str, body: bytes) -> Releases:
    try:
        files = _from_json(url, body) if "json" in content_type else _from_html(url, body)
        return _releases(project, files)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadPage(f"{type(error).__name__}: {error}") from None


def of_folder(project: str, folder: Path) -> Releases:
    own = (path for path in sorted(folder.glob("*.*")) if _version_text(project, path.name))
    files = (File(p.name, p.as_uri(), p.as_uri(), sha256_of(p), "", False, False) for p in own)
    return _releases(project, files)


def _releases(project: str, listed: Iterable[File]) -> Releases:
    grouped: dict[str, list[File]] = {}
    for file in listed:
        grouped.setdefault(_version_text(project, file.name), []).append(file)
    releases: Releases = {}
    for text, files in grouped.items():
        try:
            releases.setdefault(Version(text), []).extend(files)
        except InvalidVersion:
            continue  # An installer or an egg, or a version such as pytz's 2004d.
    return {version: releases[version] for version in sorted(releases, reverse=True)}


@cache
def _tags(text: str) -> frozenset[Tag]:
    try:
        return parse_tag(text)
    except ValueError:
        return frozenset()


def _version_text(project: str, filename: str) -> str:
    if filename.endswith(".whl"):
        parts = filename.split("-")
        return parts[1] if len(parts) in (5, 6) and _normal(parts[0]) == project else ""
    stem, suffixes = _SDIST_SUFFIX.subn("", filename)
    named = suffixes and canonicalize_name(stem[: len(project)]) == project
    return stem[len(project) + 1 :] if named else ""


def _from_json(url: str, body: bytes) -> Iterator[File]:
    entries: list[dict[str, Any]] = json.loads(body)["files"]
    for entry in entries:
        yield File(
            entry["filename"],
            url,
            entry["url"],
            entry.get("hashes", {}).get("sha256", "").lower(),
            entry.get("requires-python") or "",
            entry.get("yanked") not in (None, False),
            bool(entry.get("core-metadata") or entry.get("dist-info-metadata")),
            entry.get("size"),
            entry.get("upload-time") or "",
        )


def _from_html(url: str, body: bytes) -> Iterator[File]:
    from pypi_simple import RepositoryPage, UnsupportedRepoVersionError  # Slow to import.

    try:
        links = RepositoryPage.from_html(body, url).links
    except UnsupportedRepoVersionError as error:
        raise ValueError(error) from None
    for link in links:
        address = urlsplit(link.url)
        algorithm, _, value = address.fragment.partition("=")
        yield File(
            unquote(address.path.rpartition("/")[2]),
            url,
            link.url,
            value.lower() if algorithm == "sha256" else "",
            str(link.attrs.get("data-requires-python", "")),
            "data-yanked" in link.attrs,
            "data-core-metadata" in link.attrs or "data-dist-info-metadata" in link.attrs,
        )
