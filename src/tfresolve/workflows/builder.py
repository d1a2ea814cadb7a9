"""`--allow-build`: learning a package's metadata by running its build code, with this Python."""

import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.metadata import parse_email
from packaging.version import Version

from tfresolve.files import scratch_folder
from tfresolve.host import detect
from tfresolve.install import builds
from tfresolve.install.interpreter import Interpreter
from tfresolve.model.target import PLATFORMS, Target
from tfresolve.progress import Progress
from tfresolve.resolve.finder import Finder
from tfresolve.resolve.pinning import build_tools
from tfresolve.sources.gateway import Sources
from tfresolve.sources.metadata import Metadata


class Builder:
    def __init__(self, sources: Sources, progress: Progress) -> None:
        self._progress = progress
        self._sources = sources
        self._target = Target(PLATFORMS[detect.platform_name()], Version(platform.python_version()))

    def requires_of(self, folder: Path) -> Sequence[str]:
        return self._of_folder(folder.resolve(), folder.resolve().name).requires

    def of_sdist(self, sdist: Path) -> Metadata:
        with scratch_folder() as scratch:
            return self._of_folder(builds.unpack(sdist, scratch), sdist.name)

    def _of_folder(self, folder: Path, label: str) -> Metadata:
        self._progress.note(f"running the build code of {label}")
        requires = builds.build_system(folder).get("requires")
        wanted = Metadata(
            build_requires=tuple(requires or ()), has_build_system=requires is not None
        )
        tools = build_tools(wanted, label, Finder(self._sources, self._target))
        python = Interpreter(Path(sys.executable), dict(os.environ))
        files = [self._sources.fetch(tool) for tool in tools]
        fields, _ = parse_email(builds.metadata_of(folder, label, files, python, self._target))
        return Metadata(
            tuple(fields.get("requires_dist", ())),
            fields.get("requires_python", ""),
            wanted.build_requires,
            wanted.has_build_system,
            name=fields.get("name", ""),
            version=fields.get("version", ""),
        )
