"""Links conda packages, already downloaded and checked, into a prefix."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.package_cache import PackageCache, ValidationMode

from tfresolve.errors import InstallError
from tfresolve.files import write_atomically
from tfresolve.model.matchspec import record_of
from tfresolve.model.packages import CondaPackage
from tfresolve.model.urls import without_secrets
from tfresolve.sources.conda import runtime


def link(
    archives: Mapping[CondaPackage, Path],
    url_of: Callable[[CondaPackage], str],
    *,
    platform: str,
    folder: Path,
    prefix: Path,
    unpacked: Path,
    relink: set[str],
) -> None:
    """Make `folder` hold exactly these packages, set up to work once it is at `prefix`."""
    urls = {package: without_secrets(url_of(package)) for package in archives}
    records = [
        rattler.RepoDataRecord(record_of(p), p.file, path.as_uri(), urls[p].rsplit("/", 2)[0] + "/")
        for p, path in archives.items()
    ]
    # A file damaged in the prefix is damaged in the cache too, where it is a hard link.
    validation = ValidationMode.full() if relink else ValidationMode.fast()
    unpacked.mkdir(parents=True, exist_ok=True)
    work = rattler.install(
        records,
        folder,
        platform=rattler.Subdir(platform),
        reinstall_packages=relink,
        show_progress=False,
        alternative_target_prefix=prefix,
        package_cache=PackageCache.new_layered([unpacked], validation_mode=validation),
    )
    try:
        runtime.run(work)
    except (exceptions.InstallerError, exceptions.LinkError, exceptions.IoError) as error:
        raise InstallError(
            "can't unpack the conda packages",
            details=[line for line in str(error).splitlines() if line.strip()],
            hint="check that the disk has room, and try again",
        ) from None
    for package, url in urls.items():
        _record_url(folder / "conda-meta" / f"{_stem(package)}.json", url)


def _stem(package: CondaPackage) -> str:
    return f"{package.name}-{package.version}-{package.build}"


def _record_url(path: Path, url: str) -> None:
    """Put the channel's URL in a record, so that `conda list --explicit` doesn't name the cache."""
    record = json.loads(path.read_bytes())
    if record.get("url") != url:
        write_atomically(path, json.dumps({**record, "url": url}, indent=2).encode())
