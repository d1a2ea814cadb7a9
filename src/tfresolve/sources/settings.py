"""How this machine reaches the sources. None of it enters `tfresolve.lock`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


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
