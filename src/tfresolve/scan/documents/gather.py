"""Picks the documents out of a repository's files, and hands each to its reader."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

import yaml

from tfresolve.parsers.text import decode
from tfresolve.scan.documents import automation, readme
from tfresolve.scan.documents.shell import Instructions
from tfresolve.scan.facts import Skipped
from tfresolve.scan.listing import Listing, read_limited
from tfresolve.scan.requirement_files import is_exported

MOST_DOCUMENTS = 2000
_LONGEST_LINE = 5000

_README = (
    r"readme|(read_?me|install\w*|setup|getting.?started|dependencies)"
    r"([._-][\w.-]*)?\.(md|markdown|rst|txt)"
)
_READERS: tuple[tuple[str, Callable[[str, str, Instructions], None]], ...] = (
    (
        r"(docker|container)file([._-].*)?|.*\.dockerfile|singularity(\..*)?",
        automation.read_dockerfile,
    ),
    (
        r"(\.github/workflows/.*|\.circleci/config|\.travis|\.gitlab-ci|azure-pipelines|\.?appveyor)\.ya?ml",
        automation.read_ci,
    ),
    (r".*\.(sh|bash|bat|sbatch|slurm)|makefile|postbuild", automation.read_script),
    (_README, readme.read_readme),
)
_PATTERNS = [(re.compile(pattern, re.IGNORECASE), reader) for pattern, reader in _READERS]


@dataclass
class Documents:
    findings: Instructions = field(default_factory=Instructions)
    scripts: list[tuple[str, str]] = field(default_factory=list)
    """Each README with a Python file that it names."""
    skipped: list[Skipped] = field(default_factory=list)


def read_documents(listing: Listing) -> Documents:
    """Read the documents, shallowest first."""
    found = Documents()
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
        if reader is readme.read_readme:  # A longer line is an embedded image.
            text = "\n".join(line[:_LONGEST_LINE] for line in text.split("\n"))
            found.scripts += ((path, script) for script in readme.scripts_named(text))
        try:
            reader(path, text, found.findings)
        except (yaml.YAMLError, RecursionError):
            found.skipped.append(Skipped(path, "unreadable", "it isn't valid YAML"))
    for path, _ in readers[MOST_DOCUMENTS:][:1]:
        detail = f"only the first {MOST_DOCUMENTS:,} documents and scripts were read"
        found.skipped.append(Skipped(path, "limit", detail))
    return found


def _reader_of(path: str) -> Callable[[str, str, Instructions], None] | None:
    name = (
        path if path.startswith((".github/workflows/", ".circleci/")) else path.rpartition("/")[2]
    )
    return next((reader for pattern, reader in _PATTERNS if pattern.fullmatch(name)), None)
