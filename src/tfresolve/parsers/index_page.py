"""Parses one project's page on an index into releases and their files.

A page may list ten thousand files, of which a lock needs one. So an entry becomes a `File` only
once its release is looked at.
"""

import datetime
import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urldefrag, urljoin

import msgspec
from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tfresolve.errors import SourceError
from tfresolve.files import is_plain_name
from tfresolve.model.urls import LeavesTheNetwork, is_url, without_secrets

T = TypeVar("T")

_SDIST_SUFFIX = re.compile(r"\.(tar\.gz|zip|tar\.bz2|tgz|tar\.xz)$")
_canonical_name = cache(canonicalize_name)
# Only whole tags reach the HTML parser, which takes minutes over a page of unfinished ones.
_ATTRIBUTES = rb"""\s(?:"[^"]*+"|'[^']*+'|[^"'<>]++){0,64}+>"""
_HTML_LINK = re.compile(rb"<a" + _ATTRIBUTES, re.IGNORECASE)
_HTML_HEAD = re.compile(rb"<(?:base|meta)" + _ATTRIBUTES, re.IGNORECASE)
_HREF = re.compile(rb"""(?<![\w-])href\s*=\s*["']?([^"'>\s]*)""", re.IGNORECASE)
_LONGEST_NAME = 255
_LONGEST_TAG = 1 << 14
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
_SHA256 = re.compile(r"[0-9a-f]{64}")


class File(NamedTuple):
    """A wheel or an sdist, as an index lists it."""

    name: str
    page_url: str
    link: str
    sha256: str
    requires_python: str
    yanked: bool
    sidecar: bool
    size: int | None = None
    uploaded: str = ""
    subdirectory: str = ""
    """For an archive from a URL: the folder in it that holds the project."""

    @property
    def url(self) -> str:
        path, mark, query = urldefrag(urljoin(self.page_url, self.link)).url.partition("?")
        folder, slash, name = path.rpartition("/")
        # As in pip. A bucket takes a bare + for a space.
        return folder + slash + name.replace("+", "%2B") + mark + query

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")

    @property
    def tags(self) -> frozenset[Tag]:
        return _tags("-".join(self.name[:-4].split("-")[-3:])) if self.is_wheel else frozenset()

    @property
    def is_sound(self) -> bool:
        """Return whether it is safe to write a file of this name and to follow this link.

        A server's link to a local file is an error, since an older release would hide the fault.
        """
        try:
            url = self.url
            if self.is_wheel:
                parse_wheel_filename(self.name)
        except ValueError:
            return False
        if url.lower().startswith("file:") and not self.page_url.startswith("file:"):
            raise LeavesTheNetwork(self.page_url, url)
        return (
            is_plain_name(self.name)
            and (not self.sha256 or bool(_SHA256.fullmatch(self.sha256)))
            and is_url(url)
            and url.isprintable()
        )


class Releases(Mapping[Version, list[File]]):
    """Maps versions, newest first, to their files, which are parsed on first use."""

    def __init__(
        self,
        project: str = "",
        listed: Iterable[tuple[str, T]] = (),
        read: Callable[[list[T]], Iterable[File]] = lambda _: (),
    ) -> None:
        """Group files by version. `listed` has each name, with what `read` needs to parse it."""
        by_text: dict[str, list[T]] = {}
        for name, place in listed:
            by_text.setdefault(_version_text(project, name), []).append(place)
        places: dict[Version, list[T]] = {}
        versions: dict[str, Version] = {}
        for text, own in by_text.items():
            with suppress(ValueError):  # An installer or an egg, or pytz's 2004d.
                versions[text] = Version(text)
                places.setdefault(versions[text], []).extend(own)
        self._versions = dict.fromkeys(sorted(places, reverse=True))

        def files_of(version: Version) -> list[File]:
            # On a damaged page, an entry may turn out to have another name than it seemed to.
            named = ((_version_text(project, file.name), file) for file in read(places[version]))
            return [file for text, file in named if versions.get(text) == version]

        self._files = cache(files_of)

    def __getitem__(self, version: Version) -> list[File]:
        return self._files(version)

    def __iter__(self) -> Iterator[Version]:
        return iter(self._versions)

    def __len__(self) -> int:
        return len(self._versions)


class _Hashes(msgspec.Struct, frozen=True, gc=False):
    sha256: str | None = None


class _JsonName(msgspec.Struct, gc=False):
    filename: str


class _JsonFile(_JsonName, rename="kebab", gc=False):
    """An entry of a page, as in PEP 691."""

    url: str
    hashes: _Hashes = _Hashes()
    requires_python: str | None = None
    yanked: object = None
    core_metadata: _Hashes | str | bool | None = None
    dist_info_metadata: _Hashes | str | bool | None = None
    size: object = None
    upload_time: object = None


class _JsonPage(msgspec.Struct):
    files: list[msgspec.Raw]


class BadPage(SourceError):
    def __init__(self, url: str, cause: str) -> None:
        super().__init__(
            f"{without_secrets(url)} isn't a package's page",
            details=[cause],
            hint="check the index's URL, which usually ends in /simple",
        )


def parse(project: str, url: str, content_type: str, body: bytes) -> Releases:
    """Return the releases on a JSON or HTML page."""
    with _as_bad_page(url):
        if "json" in content_type:
            files = msgspec.json.decode(body, type=_JsonPage).files
            named = ((msgspec.json.decode(f, type=_JsonName).filename, f) for f in files)
            return Releases(project, named, partial(_from_json, url))
        start = _HTML_LINK.split(body, 1)[0][:_LONGEST_TAG]
        head = b"".join(_HTML_HEAD.findall(start))  # It may set a base URL.
        return Releases(project, _html_entries(body), partial(_from_html, url, head))


@contextmanager
def _as_bad_page(url: str, *more: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (*_MALFORMED, *more)
    try:
        yield
    except faults as error:
        raise BadPage(url, f"{type(error).__name__}: {error}") from None


@cache
def _tags(text: str) -> frozenset[Tag]:
    try:
        return parse_tag(text)
    except ValueError:
        return frozenset()


def _version_text(project: str, filename: str) -> str:
    if len(filename) > _LONGEST_NAME:
        return ""
    if filename.endswith(".whl"):
        parts = filename.split("-")
        return parts[1] if len(parts) in (5, 6) and _canonical_name(parts[0]) == project else ""
    stem, suffixes = _SDIST_SUFFIX.subn("", filename)
    named = suffixes and canonicalize_name(stem[: len(project)]) == project
    return stem[len(project) + 1 :] if named else ""


def _from_json(url: str, texts: list[msgspec.Raw]) -> list[File]:
    with _as_bad_page(url):
        entries = [msgspec.json.decode(text, type=_JsonFile) for text in texts]
    return [
        File(
            entry.filename,
            url,
            entry.url,
            (entry.hashes.sha256 or "").lower(),
            entry.requires_python or "",
            entry.yanked not in (None, False),
            bool(entry.core_metadata or entry.dist_info_metadata),
            entry.size if isinstance(entry.size, int) and entry.size > 0 else None,
            _upload_time(entry.upload_time),
        )
        for entry in entries
    ]


def _upload_time(value: Any) -> str:
    """Return a time if it starts with a date, or else nothing, as for a file that has none."""
    with suppress(TypeError, ValueError, KeyError):
        if datetime.date.fromisoformat(value[:10]).isoformat() == value[:10]:
            return str(value)
    return ""


def _html_entries(body: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name, with its link's opening tag."""
    for link in _HTML_LINK.finditer(body):
        if len(link[0]) <= _LONGEST_TAG and (href := _HREF.search(link[0])):
            yield _file_name(html.unescape(href[1].decode(errors="replace"))), link[0]


def _from_html(url: str, head: bytes, tags: list[bytes]) -> list[File]:
    from pypi_simple import RepositoryPage  # Slow to import.

    text = (head + b"</a>".join(tags)).decode(errors="replace")
    with _as_bad_page(url, Exception):  # The errors of its HTML parser share no base class.
        links = RepositoryPage.from_html(text, url).links
    return [
        File(
            _file_name(link.url),
            url,
            link.url,
            link.url.partition("#sha256=")[2].lower(),
            str(link.attrs.get("data-requires-python", "")),
            "data-yanked" in link.attrs,
            "data-core-metadata" in link.attrs or "data-dist-info-metadata" in link.attrs,
        )
        for link in links
    ]


def _file_name(url: str) -> str:
    return unquote(url.partition("#")[0].partition("?")[0].rpartition("/")[2])
