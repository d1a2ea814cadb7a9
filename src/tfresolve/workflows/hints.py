"""Write command lines for the user to copy."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfresolve.errors import InputError
from tfresolve.host import detect
from tfresolve.inputs.config import configs_in
from tfresolve.inputs.files import REQUEST_FILE, InputFile, relative
from tfresolve.inputs.options import OPTIONS, LockOption, to_keywords
from tfresolve.lock import lockfile
from tfresolve.lock.folder import DEFAULT_ROOT, Reference
from tfresolve.model.machine import ANY_HARDWARE
from tfresolve.model.request import Options
from tfresolve.model.specs import Strength
from tfresolve.model.target import PLATFORMS
from tfresolve.workflows.on_disk import LockOnDisk, best_of

# Without one of these, a lock may quietly get newer versions or other builds than before.
_LIMITING = (
    "groups",
    "extras",
    "python_path",
    "as_of",
    "overrides",
    "extra_index_urls",
    "find_links",
    "driver",
    "gpu_model",
    "compute_capability",
    "glibc",
    "no_avx",
    "compat_v1",
    "cpu_only",
    "torch_index",
)


def shell_line(words: list[str]) -> str:
    """Quote a command line as this system's shell wants it."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(
        w if re.fullmatch(r"[\w=./:\\+-]+", w) else '"' + w.replace('"', '\\"') + '"' for w in words
    )


def lock_command(found: LockOnDisk) -> str:
    """Return the command that makes a lock again, and the folder to run it in if that differs."""
    return _command_with(found, found.lock.options)


def _command_with(found: LockOnDisk, options: Options, *more: str) -> str:
    root, home = found.root, found.folder.resolve().parent
    if options.files or home.name != found.lock.name:  # A file may name another lock by now.
        options = replace(options, name=home.name)
    options = options if more else _without_defaults(options, found)
    words = ["tfresolve", "lock", *_arguments(options), *more]
    if home.parent != root / DEFAULT_ROOT:
        words += ["--output", shortest(home.parent, root)]
    return f"`{shell_line(words)}`{_where(found)}"


def command_on(
    place: Path, *command: str, prefix: Reference | None = None, name: str | None = None
) -> str:
    """Return the shortest command that uses this lock's folder, and this place to install it."""
    words = ["tfresolve", *command, *_lock_argument(place)]
    words += ["--prefix", os.fspath(prefix)] if prefix else []
    return shell_line([*words, "--name", name] if name else words)


def _lock_argument(place: Path) -> list[str]:
    """A lock needs no name if a command would take it anyway."""
    root = place.parent.parent
    if root.name != DEFAULT_ROOT.name or set(root.parent.parts) - {".."}:
        return [place.parent.as_posix() if place.name in PLATFORMS else place.as_posix()]
    paths = root.glob(f"*/{detect.platform_name()}/{lockfile.FILE_NAME}")
    with suppress(InputError):
        locks = [LockOnDisk.read(path.parent, root.parent) for path in sorted(paths)]
        usual = [best_of(locks, detect.this_computer())] if locks[1:] else locks
        if [found.folder.parent for found in usual] == [place.parent]:
            return []
    return [place.parent.name]


def command_for_platform(found: LockOnDisk, platform: str) -> str:
    """Return the command that gives a lock's project one more platform."""
    if _is_revived(found):
        return f"`tfresolve revive --platform {platform}`{_where(found)}"
    platforms = tuple(sorted({*found.lock.request.platforms, platform}))
    return _command_with(found, replace(found.lock.options, platforms=platforms))


def command_for_this_machine(found: LockOnDisk) -> str:
    """Return the command that gives a lock's project a lock for this machine's hardware."""
    if _is_revived(found):
        return f"`tfresolve revive --this-machine`{_where(found)}"
    return _command_with(
        found, replace(found.lock.options, hardware=ANY_HARDWARE), "--this-machine"
    )


def _is_revived(found: LockOnDisk) -> bool:
    file = InputFile(found.root, Path(REQUEST_FILE))
    with suppress(InputError):
        return found.lock.options.files[:1] == (REQUEST_FILE,) and "revive" in file.as_toml()
    return False


def _where(found: LockOnDisk) -> str:
    root = found.root
    return "" if root == found.project.resolve() else f" in {shortest(root, found.project)}"


def _without_defaults(options: Options, found: LockOnDisk) -> Options:
    """Leave out what `tfresolve.toml` says itself, so that the file's other locks are made too."""
    file = InputFile(found.root, Path(REQUEST_FILE))
    with suppress(InputError):
        if options == Options(name=options.name, files=(REQUEST_FILE,)) and file.exists:
            asked = [config.options for config in configs_in(file, Options(files=options.files))]
            names = [one.name or ("gpu" if one.gpu else "cpu") for one in asked]
            return Options() if options.name in names else options
    return options


def dropped_options(earlier: Options, later: Options) -> str:
    """Return the flags that limited the versions of an earlier request, and that are gone now."""
    then, now = to_keywords(earlier), to_keywords(later)
    gone = {key: then[key] for key in _LIMITING if then[key] and not now[key]}
    return shell_line(list(_flags(gone)))


def shortest(path: Path, start: Path) -> str:
    """Return the way from `start` to a path, or the path itself if that is shorter."""
    try:
        return min(relative(path, start), os.fspath(path), key=len)
    except InputError:  # It is on another drive.
        return os.fspath(path)


def _arguments(options: Options) -> Iterator[str]:
    yield from (spec.text for spec in options.pip if spec.strength is Strength.REQUIRED)
    conda = tuple(spec for spec in options.conda if spec.strength is Strength.REQUIRED)
    yield from _flags(to_keywords(replace(options, conda=conda)))


def _flags(given: Mapping[str, Any]) -> Iterator[str]:
    """Yield the words for each keyword that doesn't have its default."""
    defaults = to_keywords(Options())
    for option in sorted(OPTIONS, key=lambda option: ["list", "text", "switch"].index(option.kind)):
        value = given.get(option.keyword, defaults[option.keyword])
        if value != defaults[option.keyword]:
            yield from words_for(option, value)


def words_for(option: LockOption, value: Any) -> list[str]:
    """Return the words that give an option a value other than its default."""
    if option.kind == "switch":
        return ["--cpu" if (option.keyword, value) == ("gpu", False) else option.flag]
    items = value if option.kind == "list" else [value]
    return [word for item in items for word in (option.flag, item)]
