"""Checks URLs, and keeps their secrets out of files and messages.

A URL can hold a secret in three places: its credentials, a conda token and its query. A `${NAME}`,
there or in its address, is recorded as it is written, and filled in only to make a request.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from tfresolve.errors import InputError, SourceError

# The second form is for a password with a slash, which is a mistake but still a secret.
_USER_INFO_TEXT = r"[^/\s]*@|[^/\s:\[]*:(?!\d*[/\s])\S{1,200}?@"
_USER_INFO = re.compile(rf"(?<=://)(?:{_USER_INFO_TEXT})")
_CONDA_TOKEN = re.compile(r"(://[^/\s]+)/t/([^/\s]+)(?=/)")
_SECRET_PLACES = re.compile(
    rf"://(?P<login>{_USER_INFO_TEXT})?[^/?#\s]*(?:/t/(?P<token>[^/?#\s]+)(?=/))?"
    r"[^?#\s]*(?:\?(?P<query>[^#\s]*))?"
)
# Libraries' messages may give a URL's path and query without its host.
_QUERY = re.compile(r"(?<!\S)([^\s/?]*/[^\s?]*\?)([^\s#]*[^\s#'\"),:])")
_URL_QUERY = re.compile(r"(://[^\s?#]*)\?([^\s#'\"]*)")
VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_PARAMETER = re.compile(r"token|key|sig|secret|pass|pwd|auth|credential", re.IGNORECASE)
_NAMING_PARAMETER = re.compile(r"id|ref|rev(ision)?|commit|sha\d*|version|path|file|(file_?)?name")
_SHORTEST_RANDOM_VALUE = 16
_NAMED_INDEX = re.compile(r"pytorch:[a-z][a-z0-9_.]*")
_FOLDER = re.compile(r"(?<=/)[^/\s?#'\"),]+")

_shown_as: dict[str, str] = {}
"""The folders that variables have put into URLs. Libraries and servers quote those URLs back."""


class LeavesTheNetwork(SourceError):
    """A server links or redirects to a place on this machine."""

    def __init__(self, source: str, target: str) -> None:
        super().__init__(
            f"{without_secrets(source)} leads to {without_secrets(target)!r}",
            details=["a server may only lead to http:// and https:// URLs"],
            hint="tell the server's owner, or use another source",
        )


def without_secrets(text: str) -> str:
    """Return a URL or a message as it may be shown: with no credentials, token or query values."""
    text = _QUERY.sub(_masked_query, comparable(text))
    return _FOLDER.sub(lambda found: _shown_as.get(found[0], found[0]), text) if _shown_as else text


def without_query_secrets(text: str) -> str:
    """Return a text with the queries hidden that seem secret, and all else as it was."""

    def hidden(found: re.Match[str]) -> str:
        return (
            _masked_query(found) if "://" in found[1] and secrets_in_query(found[0]) else found[0]
        )

    return _QUERY.sub(hidden, text)


def comparable(text: str) -> str:
    """Return a text whose URLs are the same whoever logs in: with no credentials or conda token."""
    return _CONDA_TOKEN.sub(r"\1", _USER_INFO.sub("", text))


def recordable(text: str) -> str:
    """Return a URL or a requirement as a lock may hold it.

    Credentials, conda tokens and a query's secrets stay only as `${NAME}`. The SSH user that git
    needs stays, and so does the rest of a query, since it may say which file is meant.
    """
    text = _URL_QUERY.sub(_recordable_query, text)
    text = _USER_INFO.sub(_recordable_login, text)
    return _CONDA_TOKEN.sub(lambda found: found[0] if _is_variable(found[2]) else found[1], text)


def without_credentials(url: str) -> str:
    """Remove the user and the password from a URL, leaving any conda token."""
    return _USER_INFO.sub("", url)


def variables_in(text: str) -> list[str]:
    return list(dict.fromkeys(VARIABLE.findall(text)))


def secret_offsets(url: str) -> set[int]:
    """Return where the variables in a URL's credentials, token or query start."""
    return {start for start, _ in _secret_variables(url)}


def variable_address(url: str) -> str:
    """Return a URL without its login, as far as the last folder or host that has a variable."""
    found = re.match(r"[^?#]*\$\{\w+\}[^/?#]*", comparable(url))
    return found[0] if found else ""


def with_address(url: str, environ: Mapping[str, str]) -> str:
    """Return a URL with the values of the variables in its host and path, or raise `InputError`.

    A variable at its start holds a whole URL. From now on, `without_secrets` hides the values.
    """
    secret, end = secret_offsets(url), len(re.split("[?#]", url)[0])

    def value(variable: re.Match[str]) -> str:
        if variable.start() in secret or variable.start() > end:
            return variable[0]
        return quote(_value_of(variable[1], url, environ).strip("/"), safe="%:/@+=,")

    if whole := VARIABLE.match(url):
        start, mark, query = _value_of(whole[1], url, environ).partition("?")
        if not is_url(start) or start.startswith("${"):
            raise InputError(
                f"the variable {whole[1]} doesn't hold a URL", hint="start it with https://"
            )
        result = start.rstrip("/") + VARIABLE.sub(value, url)[len(value(whole)) :] + mark + query
    else:
        result = VARIABLE.sub(value, url)
    written = {*url.split("/"), "simple", ""}
    folders = urlsplit(comparable(result)).path.split("/") if is_url(result) else []
    _shown_as.update({folder: "****" for folder in folders if folder not in written})
    return result


def secret_variables(text: str) -> list[str]:
    """Return the names of the variables in the credentials, tokens and queries of a text's URLs."""
    return list(dict.fromkeys(name for _, name in _secret_variables(text)))


def filled(url: str, environ: Mapping[str, str]) -> str:
    """Return a recorded URL with the values of its variables, or raise `InputError`.

    pip wants a value that is percent-encoded already, so only what can't stand there is encoded.
    """

    def value(variable: re.Match[str]) -> str:
        in_query = "?" in url[: variable.start()]
        return quote(_value_of(variable[1], url, environ), safe="%:/?@&=+,;" if in_query else "%:")

    return VARIABLE.sub(value, url)


def secrets_in_query(url: str) -> list[str]:
    """Return the parameters of a URL's query, as `name=value`, that seem to hold a secret."""
    query = url.partition("#")[0].partition("?")[2]
    return [parameter for parameter in query.split("&") if _seems_secret(parameter)]


def is_named_index(text: str) -> bool:
    """Return whether the text names an index without its address, as `pytorch:cu126` does."""
    return bool(_NAMED_INDEX.fullmatch(text))


def is_folder(place: str) -> bool:
    """Return whether an index of a lock is a path, and no URL, name or variable for one."""
    return bool(place) and "://" not in place and not is_named_index(place) and not is_url(place)


def joined(url: str, folder: str) -> str:
    """Return the URL of a folder below another, with a closing slash and the same query."""
    base, mark, query = url.partition("?")
    return f"{base.rstrip('/')}/{folder}".rstrip("/") + f"/{mark}{query}"


def subdirectory_of(url: str) -> str:
    """Return the folder that a URL's `#subdirectory=` names in an archive or a repository."""
    folder = parse_qs(url.partition("#")[2]).get("subdirectory", [""])[0]
    return "/".join(part for part in folder.split("/") if part not in ("", "."))


def conda_token_of(url: str) -> str:
    found = _CONDA_TOKEN.search(url)
    return found[2] if found else ""


def credentials_of(url: str) -> tuple[str, str] | None:
    """Return the user and the password in a URL, if it has a user."""
    parts = urlsplit(url)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def origin_of(url: str) -> str:
    parts = urlsplit(without_credentials(url))
    return f"{parts.scheme}://{parts.netloc}"


def host_of(url: str) -> str:
    """Return a URL's host and port as they are written, even if a variable stands there."""
    return re.split("[/?#]", without_credentials(url).split("://", 1)[-1])[0].lower()


def has_host_in(url: str, hosts: Iterable[str]) -> bool:
    """Return whether a URL's host is one of `hosts`, each written as HOST or HOST:PORT."""
    parts = urlsplit(without_credentials(url))
    return any(host.lower() in (parts.hostname, parts.netloc.lower()) for host in hosts)


def check_transport(url: str, trusted_hosts: Iterable[str]) -> None:
    """Refuse plain HTTP to an untrusted host, since anyone on the way could change the hashes."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    is_loopback = re.fullmatch(r"localhost|::1|127(\.\d+){3}", host)
    if parts.scheme == "http" and not is_loopback and not has_host_in(url, trusted_hosts):
        raise SourceError(
            f"{without_secrets(url)} is plain HTTP",
            hint=f"use https://, or allow it with --trusted-host {host}",
        )


def is_url(text: str) -> bool:
    """Return whether the text is a well-formed http, https or file URL, or a variable for one."""
    if VARIABLE.match(text):
        return True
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


def _value_of(name: str, url: str, environ: Mapping[str, str]) -> str:
    if not environ.get(name):
        raise InputError(
            f"the variable {name} isn't set",
            details=[f"{without_secrets(url)} needs it"],
            hint="set it, and try again",
        )
    return environ[name]


def _recordable_query(found: re.Match[str]) -> str:
    kept = [parameter for parameter in found[2].split("&") if not _seems_secret(parameter)]
    return f"{found[1]}?{'&'.join(kept)}" if kept else found[1]


def _is_variable(text: str) -> bool:
    return bool(text) and not VARIABLE.sub("", text)


def _recordable_login(found: re.Match[str]) -> str:
    user, _, password = found[0].removesuffix("@").partition(":")
    if _is_variable(password):
        return found[0]
    is_ssh = found.string.endswith("ssh://", 0, found.start())
    return f"{user}@" if user and (is_ssh or _is_variable(user)) else ""


def _secret_variables(text: str) -> list[tuple[int, str]]:
    """Return the offset and the name of each variable in a URL's credentials, token or query."""
    return [
        (variable.start(), variable[1])
        for url in _SECRET_PLACES.finditer(text)
        for place in ("login", "token", "query")
        if url[place]
        for variable in VARIABLE.finditer(text, *url.span(place))
    ]


def _masked_query(found: re.Match[str]) -> str:
    def masked(parameter: str) -> str:
        name, equals, value = parameter.partition("=")
        if _is_variable(value if equals else name):
            return parameter
        return f"{name}=****" if value.strip("=") else "****"

    return found[1] + "&".join(map(masked, found[2].split("&")))


def _seems_secret(parameter: str) -> bool:
    name, _, value = parameter.partition("=")
    is_long = len(value or name) >= _SHORTEST_RANDOM_VALUE and not _NAMING_PARAMETER.fullmatch(name)
    return not VARIABLE.search(parameter) and (is_long or bool(_SECRET_PARAMETER.search(name)))


def path_of(url: str) -> Path:
    """Return the path that an absolute `file:` URL stands for. Its host may be a Windows share."""
    from urllib.request import url2pathname  # Slow to import.

    parts = urlsplit(url)
    share = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    return Path(url2pathname(share + parts.path))
