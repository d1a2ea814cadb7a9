"""The options of every command that may reach the network, and the `Settings` that they give."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from tfresolve.cli import configuration, console, host
from tfresolve.inputs import options
from tfresolve.request import DEFAULT_CHANNEL
from tfresolve.sources.settings import Settings

_OPTIONS = (
    click.option(
        "--index-url", metavar="URL", default="", help="An index that stands in for PyPI."
    ),
    click.option(
        "--conda-mirror",
        metavar="URL",
        default="",
        help="A channel that stands in for conda-forge.",
    ),
    click.option("--offline", is_flag=True, help="Use only the cache."),
    click.option("--no-config", is_flag=True, help="Ignore pip's and conda's settings."),
)


@dataclass(frozen=True)
class Network:
    index_url: str
    conda_mirror: str
    offline: bool
    no_config: bool

    def settings(self, files_index: str = "", logins: tuple[str, ...] = ()) -> Settings:
        """A flag beats an input file, which beats the user's settings."""
        pip = {} if self.no_config else configuration.pip_settings()
        conda = {} if self.no_config else configuration.condarc()
        custom = conda.get("custom_channels", {})
        mirrors = {name: f"{str(parent).rstrip('/')}/{name}" for name, parent in custom.items()}
        for url in map(str, conda.get("default_channels", ())):
            mirrors["/".join(url.rstrip("/").split("/")[-2:])] = url
        if self.conda_mirror:
            mirrors[DEFAULT_CHANNEL] = options.address("--conda-mirror", self.conda_mirror)
        variables = map(os.environ.get, ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"))
        ca_bundle = next(filter(None, (*variables, pip.get("cert"))), "")
        if ca_bundle:
            os.environ["SSL_CERT_FILE"] = ca_bundle  # The only setting that py-rattler reads.
        index_url = self.index_url or files_index or pip.get("index-url", "")
        return Settings(
            cache_dir=host.cache_dir(),
            offline=self.offline,
            index_url=options.address("--index-url", index_url),
            channel_alias=options.address("conda's channel_alias", conda.get("channel_alias", "")),
            channel_urls=mirrors,
            logins=logins,
            ca_bundle=ca_bundle,
        )

    def note_unused_indexes(self) -> None:
        if not self.no_config and configuration.pip_settings().get("extra-index-url"):
            console.note(
                "the extra indexes in pip's settings are left out; name one with --extra-index-url"
            )


def network_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them on as one argument, `network`."""

    @functools.wraps(command)
    def bundled(
        index_url: str, conda_mirror: str, offline: bool, no_config: bool, **rest: Any
    ) -> Any:
        return command(network=Network(index_url, conda_mirror, offline, no_config), **rest)

    for option in reversed(_OPTIONS):
        bundled = option(bundled)
    return bundled
