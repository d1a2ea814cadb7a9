"""Scans a repository: the entry points of this package."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfresolve.scan import clones
from tfresolve.scan.code import MOST_FILES, CodeReader
from tfresolve.scan.documents.gather import read_documents
from tfresolve.scan.facts import Repository
from tfresolve.scan.git_sources import submodule_sources, without_itself
from tfresolve.scan.history import days_of
from tfresolve.scan.listing import list_files, parents
from tfresolve.scan.models.saved import mentions_of, read_models
from tfresolve.scan.requirement_files import find_requirement_files
from tfresolve.scan.roles import files_named


def scan(root: Path, paths: Sequence[Path] = ()) -> Repository:
    """Return the facts about the repository at `root`.

    With `paths`, which are absolute or start at the root, the only code read is theirs and what
    they import. Documents, requirement files and models are still looked for everywhere, but
    not in other git repositories.
    """
    listing = list_files(root.resolve())
    documents = read_documents(listing)
    reader = CodeReader(listing)
    files = reader.read(paths, files_named(documents.scripts, listing.sources))
    separate = clones.separate_in(listing)
    clones.check_one_project(listing.root, separate, files)
    if paths and (unrelated := separate - {top for file in files for top in parents(file.path)}):
        others = (path for path in listing.others if unrelated.isdisjoint(parents(path)))
        sources = (path for path in listing.sources if unrelated.isdisjoint(parents(path)))
        listing = replace(listing, sources=tuple(sources), others=tuple(others))
        documents = read_documents(listing)
    skipped = [*listing.skipped, *reader.skipped, *documents.skipped]
    models = tuple(read_models(listing, skipped))
    written, last_changed = days_of(listing.root, [file.path for file in files], skipped)
    findings = (documents, *reader.notebooks)
    mentions = [mention for found in findings for mention in found.mentions]
    mentions += (mention for model in models for mention in mentions_of(model))
    installed_files = (named for found in findings for named in found.requirement_files)
    requirement_files = find_requirement_files(listing, installed_files, skipped)
    git_sources = (*submodule_sources(listing), *documents.git_sources)
    return Repository(
        root=listing.root,
        files=files,
        mentions=tuple(dict.fromkeys(mentions)),
        requirement_files=requirement_files,
        written=written,
        last_changed=last_changed,
        skipped=tuple(skipped),
        saved_models=models,
        unread=tuple(reader.unread),
        commands=tuple(documents.commands),
        native=reader.native,
        downloads=tuple(documents.downloads),
        system_needs=tuple(documents.system_needs),
        libraries_named=frozenset(documents.libraries),
        git_sources=without_itself(git_sources, listing.root),
    )


def scan_code(
    root: Path, paths: Sequence[Path] = (), *, most_files: int = MOST_FILES
) -> Repository:
    """Return a repository with only the facts about its code, which takes less time.

    The shallowest `most_files` are read, and then the own modules that they import.
    """
    listing = list_files(root.resolve())
    reader = CodeReader(listing)
    files = reader.read(paths, most_files=most_files)
    skipped = (*listing.skipped, *reader.skipped)
    unread = tuple(reader.unread)
    return Repository(listing.root, files, skipped=skipped, unread=unread, native=reader.native)
