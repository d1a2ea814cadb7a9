"""Writes `environment.yml`, for `conda env create` and `micromamba create`."""

import re
from collections.abc import Iterator
from typing import Any

from packaging.version import Version

from tfresolve.knowledge import suppliers
from tfresolve.knowledge.cuda_layout import cuda_layout, wheel_folder
from tfresolve.lock import warnings
from tfresolve.lock.exports.requirements import extra_index_urls, requirement_line
from tfresolve.lock.model import Lock

FILE_NAME = "environment.yml"

_HEADER = "# Written by tfresolve for {platform}. To change it, lock again.\n"
_WITHOUT_HOOK = (
    "# conda can't install the hook of --compat-v1, so TensorFlow 1 code needs `tfresolve install`."
)

_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z_$]([\w.+!=$/-]|:(?!$))*", re.I)


def render(lock: Lock) -> str:
    """Return the file's text, made without PyYAML, whose import would slow `check` by a tenth."""
    return _text(lock, library_folders(lock))


def _text(lock: Lock, libraries: list[str]) -> str:
    request = lock.request
    # Without `nodefaults`, conda appends the user's own channels.
    channels = [*request.channels, "nodefaults"]
    conda = [f"{p.name}={p.version}={p.build}" for p in lock.conda]
    pip = [f"--extra-index-url {index}" for index in extra_index_urls(lock)]
    pip += [f"--find-links {_from_lock_folder(link, lock)}" for link in request.find_links]
    pip += [requirement_line(package, request.root) for package in lock.pip]
    variables = request.environment_variables
    # conda expands nothing in `variables`, but the loader reads $ORIGIN as Python's folder.
    if folders := [f"$ORIGIN/../{folder}" for folder in libraries]:
        own = filter(None, [variables.get("LD_LIBRARY_PATH")])
        variables["LD_LIBRARY_PATH"] = ":".join([*folders, *own])

    lines = [_WITHOUT_HOOK] if request.compat_v1 else []
    lines += [f"name: {_scalar(lock.name)}"]
    lines += ["channels:", *(f"- {_scalar(channel)}" for channel in channels)]
    lines += ["dependencies:", *(f"- {_scalar(spec)}" for spec in conda)]
    lines += ["- pip:", *(f"  - {_scalar(line)}" for line in pip)]
    if variables:
        lines += ["variables:", *(f"  {_scalar(k)}: {_scalar(v)}" for k, v in variables.items())]
    return _HEADER.format(platform=lock.platform) + "".join(f"{line}\n" for line in lines)


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    import yaml

    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=1 << 30).rstrip("\n")


def caveats(lock: Lock) -> list[str]:
    """Return the lock's warnings that concern this file."""
    return warnings.about_environment_file(lock)


def differences(lock: Lock, text: str) -> Iterator[tuple[str, str]]:
    """Yield each differing entry as the lock has it and as `text` does, or empty if absent.

    Raise ValueError if `text` isn't an environment file.
    """
    current = render(lock)
    if text == current:
        return
    import yaml

    try:
        found = _entries(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, AttributeError, TypeError):
        raise ValueError("it can't be read as an environment") from None
    released = _text(lock, _released_library_folders(lock))
    if found == _entries(yaml.load(released, yaml.BaseLoader)):
        return
    locked = _entries(yaml.load(current, yaml.BaseLoader))
    for key in sorted(locked.keys() | found.keys()):
        if locked.get(key) != found.get(key):
            yield (
                " and ".join(sorted(locked.get(key, ()))),
                " and ".join(sorted(found.get(key, ()))),
            )


def _entries(document: Any) -> dict[tuple[str, str], set[str]]:
    """Return an environment's lines, grouped by section and by the name that they start with."""
    entries: dict[tuple[str, str], set[str]] = {}
    lines = [("variables", f"{k}={v}") for k, v in document.get("variables", {}).items()]
    lines += [("", f"name: {document.get('name')}")]
    lines += [("", f"channels: {', '.join(document.get('channels', ()))}")]
    for item in document.get("dependencies", ()):
        lines += (
            [("conda", item)] if isinstance(item, str) else [("pip", s) for s in item.get("pip")]
        )
    for section, line in lines:
        entries.setdefault((section, re.split(r"[=<>!~: ]", line)[0]), set()).add(line)
    return entries


def _from_lock_folder(place: str, lock: Lock) -> str:
    """Return a URL, or a path relative to this file's folder, which is where conda runs pip."""
    return place if "://" in place else f"{lock.request.root}/{place}"


def library_folders(lock: Lock) -> list[str]:
    """Return the folders below the prefix that hold CUDA's libraries on Linux.

    Only TensorFlow needs them on the library path. PyTorch and JAX find their own.
    """
    cuda = lock.stack.cuda if lock.stack.tensorflow else None
    if not cuda or cuda.supplier == "system" or not lock.target.platform.linux:
        return []
    layout = cuda_layout()
    if cuda.supplier == "conda":
        return [layout.linux.conda]
    major, site = Version(cuda.version).major, lock.target.site_packages
    folders = dict.fromkeys(filter(None, (wheel_folder(p.name, major) for p in lock.pip)))
    return [f"{site}/{folder}/{layout.linux.wheel}" for folder in folders]


def _released_library_folders(lock: Lock) -> list[str]:
    """Return the folders that tfresolve 0.1 listed: one for each of NVIDIA's wheels.

    Some of them don't exist. That does no harm, so a file that lists them is still up to date.
    """
    if not lock.stack.cuda or lock.stack.cuda.supplier != "pip" or not lock.target.platform.linux:
        return library_folders(lock)
    layout = cuda_layout()
    wheels = [p.name.split("-")[1:-1] for p in lock.pip if suppliers.is_nvidia_wheel(p.name)]
    root = f"{lock.target.site_packages}/{layout.wheels_folder}"
    return [f"{root}/{'_'.join(words)}/{layout.linux.wheel}" for words in wheels if words]
