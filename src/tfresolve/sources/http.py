"""Makes HTTP requests with retries and credentials, and turns failures into `SourceError`.

requests is slow to import, and an install from the cache needs none. So it is imported late.
"""

from __future__ import annotations

import io
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from tfresolve.errors import SourceError
from tfresolve.model import urls
from tfresolve.model.settings import Settings
from tfresolve.sources.logins import ANONYMOUS, Logins, is_in_netrc

if TYPE_CHECKING:
    import requests

    from tfresolve.sources.transport import HttpSession

ATTEMPTS = 4
CONNECTIONS = 12

T = TypeVar("T")

_log = logging.getLogger(__name__)


class ConnectionLost(SourceError):
    """A response began to arrive, and then broke off."""


class Refused(SourceError):
    """A server answered with an error."""

    status = 0


class Http:
    def __init__(self, settings: Settings, logins: Logins) -> None:
        self._settings = settings
        self.offline = settings.offline
        self.logins = logins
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
        import requests

        shown = urls.without_secrets(url)
        if self.offline and not url.startswith("file:"):
            raise SourceError(f"{shown} isn't in the cache", hint="run this once without --offline")
        with self._best_answer(url, headers or {}) as response:
            if not response.ok and response.status_code not in allow:
                raise _refused(shown, response)
            try:
                yield response
            except requests.RequestException as error:
                raise ConnectionLost(
                    f"the transfer of {shown} broke off", details=[_cause(error)], hint="try again"
                ) from None

    def proves_login(self, url: str) -> bool:
        """Return whether a page that we can read shows that our login, if we have one, is right."""
        if self.logins.to_try(url) == [ANONYMOUS] and not is_in_netrc(url):
            return True
        with self._send(self.logins.filled(url), {}, lambda request: request) as response:
            return not response.ok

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

    def body(self, response: requests.Response) -> bytes:
        """Return a response's whole body. To join its chunks would take twice the memory."""
        buffer = io.BytesIO()
        buffer.writelines(self.chunks(response))
        return buffer.getvalue()

    def _best_answer(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        """Try each login until one opens the URL. Some servers hide a private page behind 404."""
        refusals = []
        for login in self.logins.to_try(url):
            address = login.with_token(self.logins.filled(url))
            response = self._send(address, headers, login.credentials)
            if response.status_code not in (401, 403, 404):
                return response
            response.close()
            refusals.append(response)
        return max(refusals, key=lambda refusal: refusal.status_code)

    def _send(self, url: str, headers: Mapping[str, str], auth: Any) -> requests.Response:
        import requests

        shown = urls.without_secrets(url)
        self._check_open()
        urls.check_transport(url, self._settings.trusted_hosts)
        _log.debug("GET %s %s", shown, headers.get("Range", ""))
        with self._starting:
            session = self._session
        try:
            response = session.get(
                url,
                headers=headers,
                auth=auth,
                proxies=session.proxies_for(url),
                stream=True,
                timeout=(min(10, self._settings.timeout), self._settings.timeout),
            )
        except requests.RequestException as error:
            raise _unreachable(shown, error) from None
        urls.check_transport(response.url, self._settings.trusted_hosts)
        return response

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise SourceError("the transfer was cancelled")

    @cached_property
    def _session(self) -> HttpSession:
        from tfresolve.sources.transport import HttpSession

        return HttpSession(self._settings, CONNECTIONS * 2)


def _cause(error: BaseException) -> str:
    """Return the innermost error's message, since requests and urllib3 wrap it three times."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return urls.without_secrets(str(error) or type(error).__name__)


def _unreachable(url: str, error: requests.RequestException) -> SourceError:
    import requests

    if isinstance(error, requests.exceptions.SSLError):
        hint = "if your network has its own certificates, set REQUESTS_CA_BUNDLE to their file"
    else:
        hint = "check the URL and your network or proxy; --offline uses the cache alone"
    return SourceError(f"can't reach {url}", details=[_cause(error)], hint=hint)


def _refused(url: str, response: requests.Response) -> Refused:
    if response.status_code in (401, 403):
        hint = "if this source needs credentials, put them in the URL or in ~/.netrc"
    elif response.status_code == 404:
        hint = "check the URL; a mirror may lag behind, so try another"
    else:
        hint = "try again later, or through a mirror"
    error = Refused(f"{url} answered {response.status_code} {response.reason}", hint=hint)
    error.status = response.status_code
    return error
