"""HTTP with retries and logins, and its failures in words."""

import io
import logging
import ssl
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter

from tfresolve.errors import SourceError
from tfresolve.model.settings import Settings
from tfresolve.model.urls import (
    check_transport,
    is_among,
    login_of,
    origin_of,
    without_login,
    without_secrets,
)

CONNECTIONS = 12
ATTEMPTS = 4

T = TypeVar("T")

_log = logging.getLogger(__name__)


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """A server may ask for hours, or for nonsense; an error is more use then."""
        try:
            return min(super().parse_retry_after(retry_after), 60)
        except urllib3.exceptions.InvalidHeader:
            return 1


_RETRY = _Retry(
    total=4,
    connect=2,
    read=2,
    other=0,
    backoff_factor=0.25,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)


class ConnectionLost(SourceError):
    """The answer began, and then broke off."""


class Http:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.offline = settings.offline
        self._logins = {
            origin_of(url): login
            for url in (*settings.logins, settings.index_url, *settings.channel_urls.values())
            if (login := login_of(url))
        }
        self._closed = threading.Event()
        self._starting = threading.Lock()

    def close(self) -> None:
        """Also ends the transfers that other threads have under way."""
        self._closed.set()

    @contextmanager
    def get(
        self, url: str, headers: Mapping[str, str] | None = None, allow: tuple[int, ...] = ()
    ) -> Iterator[requests.Response]:
        """A streamed response. Any error status that isn't in `allow` is raised."""
        shown = without_secrets(url)
        if self.offline and not url.startswith("file:"):
            raise SourceError(f"{shown} isn't in the cache", hint="run this once without --offline")
        self._check_open()
        check_transport(url, self._settings.trusted_hosts)
        _log.debug("GET %s %s", shown, (headers or {}).get("Range", ""))
        timeout = (min(10, self._settings.timeout), self._settings.timeout)
        with self._starting:
            session = self._session
        login = login_of(url) or self._logins.get(origin_of(url))
        try:
            response = session.get(
                without_login(url), headers=headers, auth=login, stream=True, timeout=timeout
            )
        except requests.RequestException as error:
            raise _unreachable(shown, error) from None
        with response:
            check_transport(response.url, self._settings.trusted_hosts)
            if not response.ok and response.status_code not in allow:
                raise _refused(shown, response)
            try:
                yield response
            except requests.RequestException as error:
                raise ConnectionLost(
                    f"the transfer of {shown} broke off", details=[_cause(error)], hint="try again"
                ) from None

    def persistently(self, transfer: Callable[[], T]) -> T:
        """urllib3 retries until an answer begins; this covers one that breaks off."""
        for _ in range(ATTEMPTS - 1):
            with suppress(ConnectionLost):
                return transfer()
        return transfer()

    def chunks(self, response: requests.Response) -> Iterator[bytes]:
        for chunk in response.iter_content(1 << 18):
            self._check_open()
            yield chunk

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise SourceError("the transfer was cancelled")

    @cached_property
    def _session(self) -> requests.Session:
        session = requests.Session()
        session.headers["User-Agent"] = "tfresolve"
        session.mount("http://", HTTPAdapter(pool_maxsize=CONNECTIONS * 2, max_retries=_RETRY))
        session.mount("https://", _TlsAdapter(self._settings))
        session.mount("file://", _FileAdapter())
        return session


class _TlsAdapter(HTTPAdapter):
    """Reads the CA bundle once. requests would for each connection, at 30 ms a time."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(pool_maxsize=CONNECTIONS * 2, max_retries=_RETRY)
        self._trusted_hosts = settings.trusted_hosts
        bundle = settings.ca_bundle or requests.certs.where()  # type: ignore[attr-defined]
        try:
            if Path(bundle).is_dir():
                self._context = ssl.create_default_context(capath=bundle)
            else:
                self._context = ssl.create_default_context(cafile=bundle)
        except OSError as error:
            raise SourceError(
                f"can't read the CA bundle {bundle}",
                details=[str(error)],
                hint="correct REQUESTS_CA_BUNDLE, SSL_CERT_FILE or pip's `cert` setting",
            ) from None

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        if is_among(request.url or "", self._trusted_hosts):
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            return super().build_connection_pool_key_attributes(request, False, cert)
        host, pool = super().build_connection_pool_key_attributes(request, True, cert)
        return host, {**pool, "ssl_context": self._context}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The shared context already demands a valid certificate."""


class _FileAdapter(BaseAdapter):
    """Serves `file:` addresses, so that a folder can be an index or a channel."""

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        response = requests.Response()
        response.url = request.url or ""
        path = Path(url2pathname(urlsplit(response.url).path))
        try:
            response.raw = (path / "index.html" if path.is_dir() else path).open("rb")
            response.status_code = 200
        except FileNotFoundError:
            response.raw, response.status_code, response.reason = io.BytesIO(), 404, "Not Found"
        return response

    def close(self) -> None:
        """Nothing is held open."""


def _cause(error: BaseException) -> str:
    """The innermost reason: requests and urllib3 wrap it three times over."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return without_secrets(str(error) or type(error).__name__)


def _unreachable(url: str, error: requests.RequestException) -> SourceError:
    if isinstance(error, requests.exceptions.SSLError):
        hint = "if your network has its own certificates, set REQUESTS_CA_BUNDLE to their file"
    else:
        hint = "check the address and your network or proxy; --offline uses the cache alone"
    return SourceError(f"can't reach {url}", details=[_cause(error)], hint=hint)


def _refused(url: str, response: requests.Response) -> SourceError:
    if response.status_code in (401, 403):
        hint = "if this source needs a login, put it in the address or in ~/.netrc"
    elif response.status_code == 404:
        hint = "check the address; a mirror may lag behind, so try another"
    else:
        hint = "try again later, or through a mirror"
    return SourceError(f"{url} answered {response.status_code} {response.reason}", hint=hint)
