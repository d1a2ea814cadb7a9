"""Makes HTTP requests with retries and credentials, and turns failures into `SourceError`."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TypeVar

import requests

from tfresolve.errors import SourceError
from tfresolve.model import urls
from tfresolve.model.settings import Settings
from tfresolve.sources.transport import HttpSession

ATTEMPTS = 4

T = TypeVar("T")

_log = logging.getLogger(__name__)


class ConnectionLost(SourceError):
    """A response began to arrive, and then broke off."""


class Http:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.offline = settings.offline
        self._credentials = {
            urls.origin_of(url): credentials
            for url in (
                *settings.credential_urls,
                settings.index_url,
                *settings.channel_urls.values(),
            )
            if (credentials := urls.credentials_of(url))
        }
        self._closed = threading.Event()
        self._starting = threading.Lock()

    def close(self) -> None:
        """Refuse new requests, and cancel the transfers that other threads have under way."""
        self._closed.set()

    @contextmanager
    def get(
        self, url: str, headers: Mapping[str, str] | None = None, allow: tuple[int, ...] = ()
    ) -> Iterator[requests.Response]:
        """Yield a streamed response. An error status raises unless it is in `allow`."""
        shown = urls.without_secrets(url)
        if self.offline and not url.startswith("file:"):
            raise SourceError(f"{shown} isn't in the cache", hint="run this once without --offline")
        self._check_open()
        urls.check_transport(url, self._settings.trusted_hosts)
        _log.debug("GET %s %s", shown, (headers or {}).get("Range", ""))
        timeout = (min(10, self._settings.timeout), self._settings.timeout)
        with self._starting:
            session = self._session
        credentials = urls.credentials_of(url) or self._credentials.get(urls.origin_of(url))
        try:
            response = session.get(
                urls.without_credentials(url),
                headers=headers,
                auth=credentials,
                proxies=session.proxies_for(url),
                stream=True,
                timeout=timeout,
            )
        except requests.RequestException as error:
            raise _unreachable(shown, error) from None
        with response:
            urls.check_transport(response.url, self._settings.trusted_hosts)
            if not response.ok and response.status_code not in allow:
                raise _refused(shown, response)
            try:
                yield response
            except requests.RequestException as error:
                raise ConnectionLost(
                    f"the transfer of {shown} broke off", details=[_cause(error)], hint="try again"
                ) from None

    def with_retries(self, transfer: Callable[[], T]) -> T:
        """Call `transfer`, and again if it breaks off. urllib3 retries only before a response."""
        for _ in range(ATTEMPTS - 1):
            with suppress(ConnectionLost):
                return transfer()
        return transfer()

    def chunks(self, response: requests.Response) -> Iterator[bytes]:
        """Yield a response's body in pieces, stopping with an error once this client is closed."""
        for chunk in response.iter_content(1 << 18):
            self._check_open()
            yield chunk

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise SourceError("the transfer was cancelled")

    @cached_property
    def _session(self) -> HttpSession:
        return HttpSession(self._settings)


def _cause(error: BaseException) -> str:
    """Return the innermost error's message, since requests and urllib3 wrap it three times."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return urls.without_secrets(str(error) or type(error).__name__)


def _unreachable(url: str, error: requests.RequestException) -> SourceError:
    if isinstance(error, requests.exceptions.SSLError):
        hint = "if your network has its own certificates, set REQUESTS_CA_BUNDLE to their file"
    else:
        hint = "check the URL and your network or proxy; --offline uses the cache alone"
    return SourceError(f"can't reach {url}", details=[_cause(error)], hint=hint)


def _refused(url: str, response: requests.Response) -> SourceError:
    if response.status_code in (401, 403):
        hint = "if this source needs credentials, put them in the URL or in ~/.netrc"
    elif response.status_code == 404:
        hint = "check the URL; a mirror may lag behind, so try another"
    else:
        hint = "try again later, or through a mirror"
    return SourceError(f"{url} answered {response.status_code} {response.reason}", hint=hint)
