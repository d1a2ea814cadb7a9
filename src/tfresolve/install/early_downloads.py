"""Downloads Python and the framework while the rest of their lock is still being solved."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from tfresolve.model.target import Target
from tfresolve.progress import Progress
from tfresolve.sources.gateway import LikelyFile, Sources


@dataclass
class EarlyDownloads:
    """Acts only on the solver's first guess for a platform, since a wrong one costs a download."""

    platform: str
    progress: Progress
    _has_started: bool = False

    def start(self, sources: Sources, target: Target, files: Iterable[LikelyFile]) -> None:
        if self._has_started or target.platform.name != self.platform or sources.settings.offline:
            return
        self._has_started = True
        for file in files:
            if file.sha256 and not sources.cache.has_unpacked(file.sha256):
                sources.prefetch(self._download, sources, file)

    def _download(self, sources: Sources, file: LikelyFile) -> None:
        on_bytes = partial(self.progress.download, file.name)
        sources.downloads.fetch(file.name, file.sha256, lambda: file.url, on_bytes)
