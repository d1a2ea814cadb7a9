"""Addresses, and keeping their secrets out of files and messages."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from tfresolve.errors import SourceError

_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_CONDA_TOKEN = re.compile(r"(://[^/\s]+)/t/[^/\s]+(?=/)")


def without_secrets(text: str) -> str:
    """Works on an address, and on a message that holds some."""
    return _CONDA_TOKEN.sub(r"\1", _USER_INFO.sub("", text))


def recordable(text: str) -> str:
    """Like `without_secrets`, but the user of an SSH address is none, and git needs it."""
    return text if "git+ssh://" in text else without_secrets(text)


def without_login(url: str) -> str:
    return _USER_INFO.sub("", url)


def login_of(url: str) -> tuple[str, str] | None:
    parts = urlsplit(url)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def origin_of(url: str) -> str:
    parts = urlsplit(without_login(url))
    return f"{parts.scheme}://{parts.netloc}"


def is_among(url: str, hosts: Iterable[str]) -> bool:
    parts = urlsplit(without_login(url))
    return any(host.lower() in (parts.hostname, parts.netloc.lower()) for host in hosts)


def check_transport(url: str, trusted_hosts: Iterable[str]) -> None:
    """Over plain HTTP anyone on the way could put other hashes into a lock."""
    host = urlsplit(url).hostname or ""
    is_loopback = re.fullmatch(r"localhost|::1|127(\.\d+){3}", host)
    if url.startswith("http:") and not is_loopback and not is_among(url, trusted_hosts):
        raise SourceError(
            f"{without_secrets(url)} is plain HTTP",
            hint=f"use https://, or allow it with --trusted-host {host}",
        )


def is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        _ = parts.port  # Raises for a port that isn't a number.
    except ValueError:
        return False
    return parts.scheme == "file" or (parts.scheme in ("http", "https") and bool(parts.hostname))
