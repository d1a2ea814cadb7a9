"""How this machine reaches the sources. None of it enters `tfresolve.lock`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfresolve.model.request import Request
from tfresolve.model.urls import without_secrets


@dataclass(frozen=True)
class Settings:
    cache_dir: Path
    project_dir: Path = Path()
    """What a request's relative paths start from."""
    offline: bool = False
    index_url: str = ""
    """Stands in for PyPI."""
    channel_alias: str = ""
    """The address under which channels are found by name."""
    channel_urls: Mapping[str, str] = field(default_factory=dict)
    """Mirrors of single channels, by name."""
    logins: tuple[str, ...] = ()
    """Addresses with their credentials, which the request holds without."""
    ca_bundle: str = ""
    trusted_hosts: tuple[str, ...] = ()
    """Each as HOST or HOST:PORT."""
    timeout: float = 60
    """The seconds for which a server may stay silent."""
    bundles: tuple[Path, ...] = ()
    """Folders in which to look for a locked file first."""

    @property
    def is_mirrored(self) -> bool:
        return bool(self.index_url or self.channel_urls or self.channel_alias)

    def identity(self, request: Request) -> str:
        """The same wherever a request's files have the same addresses."""
        folder = self.project_dir.resolve().as_uri() if request.has_local_packages else ""
        channels = (f"{name}={url}" for name, url in sorted(self.channel_urls.items()))
        return without_secrets(" ".join([self.index_url, self.channel_alias, folder, *channels]))
