"""The network options, and the `Settings` that they give together with the user's own."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.host import configuration, folders
from tfresolve.inputs import options
from tfresolve.knowledge.mirrors import Mirror, named_mirrors
from tfresolve.model.request import DEFAULT_CHANNEL
from tfresolve.model.settings import Settings


@dataclass(frozen=True)
class Network:
    """As the options of those names. Left empty, pip's and conda's settings decide."""

    mirror: str = ""
    index_url: str = ""
    conda_mirror: str = ""
    trusted_host: tuple[str, ...] = ()
    offline: bool = False
    no_config: bool = False

    def settings(
        self,
        files_index: str = "",
        logins: Sequence[str] = (),
        trusted: Sequence[str] = (),
        bundles: Sequence[Path] = (),
    ) -> Settings:
        """A flag beats an input file, which beats the user's settings."""
        pip, conda = self._pip, self._conda
        index_url = self.index_url or self._mirror.pypi or files_index or pip.get("index-url", "")
        verify = str(conda.get("ssl_verify", "true"))
        variables = map(os.environ.get, ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"))
        condas_bundle = verify if verify.lower() not in ("true", "false", "truststore") else ""
        ca_bundle = next(filter(None, (pip.get("cert"), condas_bundle, *variables)), "")
        _tell_rattler(ca_bundle, pip.get("proxy", ""), conda.get("proxy_servers", {}))
        # Addresses in the user's settings bring no package, but may hold a lock's passwords.
        known = f"{pip.get('extra-index-url', '')} {os.environ.get('TFRESOLVE_LOGINS', '')}".split()
        return Settings(
            cache_dir=folders.cache_dir(),
            offline=self.offline,
            index_url=options.address("--index-url", index_url),
            channel_alias=options.address("conda's channel_alias", conda.get("channel_alias", "")),
            channel_urls=self._channel_urls(conda),
            logins=tuple(url.rstrip("/") for url in (*known, *logins)),
            ca_bundle=os.environ["SSL_CERT_FILE"] if ca_bundle else "",
            trusted_hosts=(*self.trusted_host, *trusted, *pip.get("trusted-host", "").split()),
            timeout=_seconds(pip.get("timeout") or pip.get("default-timeout")),
            bundles=tuple(folder.resolve() for folder in bundles),
        )

    @property
    def ignores_extra_indexes(self) -> bool:
        return bool(self._pip.get("extra-index-url"))

    @property
    def notes(self) -> list[str]:
        if not self.mirror or "://" in self.mirror:
            return []
        conda = self._conda
        if DEFAULT_CHANNEL in self._channel_urls(conda) or "channel_alias" in conda:
            return []
        other = next(mirror.conda for mirror in named_mirrors().values() if mirror.conda)
        return [f"{self.mirror} mirrors only PyPI; for conda add --conda-mirror {other}"]

    @property
    def _pip(self) -> dict[str, str]:
        return {} if self.no_config else configuration.values(configuration.pip_settings())

    @property
    def _conda(self) -> dict[str, Any]:
        return {} if self.no_config else configuration.values(configuration.condarc())

    @property
    def _mirror(self) -> Mirror:
        if not self.mirror or "://" in self.mirror:
            return Mirror(options.address("--mirror", self.mirror))
        known = named_mirrors()
        if self.mirror.lower() not in known:
            raise InputError(
                f"there is no mirror called {self.mirror}",
                hint=f"choose from {', '.join(known)}, or give its address",
            )
        return known[self.mirror.lower()]

    def _channel_urls(self, conda: Mapping[str, Any]) -> dict[str, str]:
        urls = {n: f"{str(p).rstrip('/')}/{n}" for n, p in conda.get("custom_channels", {}).items()}
        urls |= {n: str(own[0]) for n, own in conda.get("mirrored_channels", {}).items() if own}
        for url in map(str, conda.get("default_channels", ())):
            urls["/".join(url.rstrip("/").split("/")[-2:])] = url
        if mirror := self.conda_mirror or self._mirror.conda:
            urls[DEFAULT_CHANNEL] = options.address("--conda-mirror", mirror)
        return urls


USERS_OWN = Network()


def _tell_rattler(ca_bundle: str, pips_proxy: str, condas_proxies: Mapping[str, Any]) -> None:
    """py-rattler reads only variables, and requests honours the same ones."""
    if ca_bundle:
        os.environ["SSL_CERT_FILE"] = str(Path(ca_bundle).expanduser())
    for scheme in ("http", "https"):
        if proxy := pips_proxy or condas_proxies.get(scheme):
            address = proxy if "://" in proxy else f"http://{proxy}"
            os.environ.update({f"{scheme}_proxy": address, f"{scheme.upper()}_PROXY": address})


def _seconds(text: str | None) -> float:
    try:
        return min(max(float(text or Settings.timeout), 0.1), 3600)
    except ValueError:
        raise InputError(
            f"pip's timeout setting, {text!r}, isn't a number",
            hint="correct it, or pass --no-config",
        ) from None
