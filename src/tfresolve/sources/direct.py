"""Packages that come from a direct URL and not from an index: a file, a download, or git."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from tfresolve.errors import InputError, NoSolution, SourceError
from tfresolve.files import is_plain_name, sha256_of
from tfresolve.parsers.index_page import File
from tfresolve.sources.cache import Cache
from tfresolve.sources.downloads import Downloads
from tfresolve.sources.git import Git, Revision
from tfresolve.sources.index import IndexProject
from tfresolve.sources.metadata import MetadataReader


@dataclass(frozen=True)
class Direct:
    folder: Path
    """What `file:` paths are relative to."""
    git: Git
    cache: Cache
    downloads: Downloads
    metadata: MetadataReader

    def absolute_url(self, url: str) -> str:
        """Return a URL that can be opened, for one that a lock holds."""
        is_relative = url.startswith("file:") and not url.startswith("file:/")
        return (self.folder / unquote(url[5:])).resolve().as_uri() if is_relative else url

    def project(self, url: str, name: str) -> IndexProject:
        """Fetch a package, as a project with one release. An empty `name` is read from it."""
        url, path = self._obtain(url)
        uri = path.as_uri()
        file = File(path.name, uri, uri, sha256_of(path), "", yanked=False, sidecar=False)
        if file.is_wheel:
            try:
                found, version = parse_wheel_filename(file.name)[:2]
            except InvalidWheelFilename as error:
                raise InputError(str(error), hint="give the wheel its original name back") from None
            return IndexProject(found, "", {version: [file]}, url)
        metadata = self.metadata.read(file)
        try:
            version = Version(metadata.version)
        except InvalidVersion:
            version = Version("0")  # It is computed, and only matters if something limits it.
        name = canonicalize_name(metadata.name or name)
        if metadata.unreadable or not name:
            raise NoSolution(
                f"{url} can't be locked: {metadata.unreadable or 'its name is computed'}",
                hint="add --allow-build to run its build code",
            )
        return IndexProject(name, "", {version: [file]}, url)

    def _obtain(self, url: str) -> tuple[str, Path]:
        """Return the URL to record, and the file."""
        if url.startswith("git+"):
            revision = self.git.pin(Revision.parse(url))
            return str(revision), self.git.archive(revision)
        url, fragment = urldefrag(url) if "://" in url else (url, "")
        name = unquote(urlsplit(url).path.rpartition("/")[2])
        if not is_plain_name(name) or not re.search(r"\.(whl|zip|tar\.\w+|tgz)$", name):
            raise InputError(
                f"{url} doesn't end in the name of a wheel or an archive",
                hint="for a repository, write git+https://HOST/PATH",
            )
        if url.startswith("file:"):
            return url, (self.folder / unquote(url[5:])).resolve()
        sha256 = self.downloads.learn_sha256(name, url, refresh=True)
        if fragment.startswith("sha256=") and fragment[7:71] != sha256:
            raise SourceError(f"{url} doesn't match the hash after its #", hint="check the URL")
        return url, self.downloads.fetch(name, sha256, lambda: url)
