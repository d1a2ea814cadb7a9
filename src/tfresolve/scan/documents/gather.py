"""Picks the documents out of a repository's files, and hands each to its reader."""

import re
import unicodedata
from collections.abc import Callable
from posixpath import basename

import yaml

from tfresolve.parsers.text import decode
from tfresolve.scan.documents import automation, readme
from tfresolve.scan.documents.shell import Instructions
from tfresolve.scan.facts import Skipped
from tfresolve.scan.listing import Listing, read_limited
from tfresolve.scan.requirement_files import is_exported

MOST_DOCUMENTS = 2000

_DOCKERFILE = re.compile(r"(?i)(docker|container)file([._-].*)?|.*\.dockerfile|singularity(\..*)?")
_CI = re.compile(
    r"(?i)(\.github/workflows/.*|\.circleci/config|\.travis|\.gitlab-ci|azure-pipelines"
    r"|\.?appveyor)\.ya?ml"
)
_SCRIPT = re.compile(r"(?i).*\.(sh|bash|bat|sbatch|slurm)|makefile|postbuild")
_README = re.compile(
    r"(?i)readme|(read_?me|install\w*|setup|getting.?started|dependencies)"
    r"([._-][\w.-]*)?\.(md|markdown|rst|txt)"
)
_READERS = (
    (_DOCKERFILE, automation.read_dockerfile),
    (_CI, automation.read_ci),
    (_SCRIPT, automation.read_script),
    (_README, readme.read_readme),
)


def read_documents(listing: Listing) -> Instructions:
    """Read the documents, shallowest first."""
    found = Instructions()
    readers = [
        (path, reader)
        for path in listing.others
        if (reader := _reader_of(path)) and not listing.is_vendored(path)
    ]
    for path, reader in readers[:MOST_DOCUMENTS]:
        content = read_limited(listing.root, path)
        if isinstance(content, Skipped):
            found.skipped.append(content)
            continue
        if is_exported(listing.root, path):
            continue
        text = unicodedata.normalize("NFKC", decode(content))  # Full-width punctuation too.
        try:
            reader(path, text, found)
        except (yaml.YAMLError, RecursionError):
            found.skipped.append(Skipped(path, "unreadable", "it isn't valid YAML"))
    for path, _ in readers[MOST_DOCUMENTS:][:1]:
        detail = f"only the first {MOST_DOCUMENTS:,} documents and scripts were read"
        found.skipped.append(Skipped(path, "limit", detail))
    return found


def _reader_of(path: str) -> Callable[[str, str, Instructions], None] | None:
    name = path if path.startswith((".github/workflows/", ".circleci/")) else basename(path)
    return next((reader for pattern, reader in _READERS if pattern.fullmatch(name)), None)
