"""Checks URLs, and keeps their credentials out of files and messages."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from tfresolve.errors import InputError, SourceError

_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_CONDA_TOKEN = re.compile(r"(://[^/\s]+)/t/[^/\s]+(?=/)")


def without_secrets(text: str) -> str:
    """Remove credentials and conda tokens from a URL, or from all the URLs in a message."""
    return _CONDA_TOKEN.sub(r"\1", _USER_INFO.sub("", text))


def recordable(text: str) -> str:
    """Return a URL as a lock may hold it: without secrets, but with the SSH user that git needs."""
    return text if "git+ssh://" in text else without_secrets(text)


def without_credentials(url: str) -> str:
    """Remove the user and the password from a URL, leaving any conda token."""
    return _USER_INFO.sub("", url)


def credentials_of(url: str) -> tuple[str, str] | None:
    """Return the user and the password in a URL, if it has a user."""
    parts = urlsplit(url)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def origin_of(url: str) -> str:
    parts = urlsplit(without_credentials(url))
    return f"{parts.scheme}://{parts.netloc}"


def has_host_in(url: str, hosts: Iterable[str]) -> bool:
    """Return whether a URL's host is one of `hosts`, each written as HOST or HOST:PORT."""
    parts = urlsplit(without_credentials(url))
    return any(host.lower() in (parts.hostname, parts.netloc.lower()) for host in hosts)


def check_transport(url: str, trusted_hosts: Iterable[str]) -> None:
    """Refuse plain HTTP to an untrusted host, since anyone on the way could change the hashes."""
    host = urlsplit(url).hostname or ""
    is_loopback = re.fullmatch(r"localhost|::1|127(\.\d+){3}", host)
    if url.startswith("http:") and not is_loopback and not has_host_in(url, trusted_hosts):
        raise SourceError(
            f"{without_secrets(url)} is plain HTTP",
            hint=f"use https://, or allow it with --trusted-host {host}",
        )


def is_url(text: str) -> bool:
    """Return whether the text is a well-formed http, https or file URL."""
    try:
        parts = urlsplit(text)
        _ = parts.port  # Raises for a port that isn't a number.
    except ValueError:
        return False
    return parts.scheme == "file" or (parts.scheme in ("http", "https") and bool(parts.hostname))


def checked_url(option: str, text: str) -> str:
    """Return an option's value if it is a URL or empty, and raise `InputError` if not."""
    if text and not is_url(text):
        raise InputError(
            f"{without_secrets(text)!r} isn't a URL for {option}",
            hint="start it with https://, http:// or file://",
        )
    return text
