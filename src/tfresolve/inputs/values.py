"""Check the values of `lock`'s options. Each function returns one in its normal form."""

import datetime
import difflib
import os
import re
import subprocess
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from tfresolve.errors import InputError
from tfresolve.files import is_plain_name
from tfresolve.inputs.files import local_path, relative
from tfresolve.inputs.parsed import pip_spec
from tfresolve.knowledge import gpus
from tfresolve.lock.folder import DEFAULT_ROOT
from tfresolve.model.machine import Hardware
from tfresolve.model.request import CudaFrom, Options
from tfresolve.model.target import PLATFORMS
from tfresolve.model.urls import checked_url, host_of, is_url, without_secrets


def check_device(options: Options) -> None:
    if options.gpu is False and (options.cuda or options.cudnn):
        raise InputError("--cpu can't go with --cuda or --cudnn", hint="leave one out")


def names_a_gpu(options: Options) -> bool:
    """Whether the options describe a GPU or its CUDA, which makes sense only for a GPU lock."""
    hardware = options.hardware
    return any((options.cuda, options.cudnn, hardware.compute_capability, hardware.driver))


def cuda_supplier(text: str) -> str:
    if text not in get_args(CudaFrom):
        raise InputError(
            f"{text!r} isn't a value for --cuda-from",
            hint=f"choose from {', '.join(get_args(CudaFrom))}",
        )
    return text


def platform(text: str) -> str:
    name = text.strip().lower()
    if name in PLATFORMS:
        return name
    nearest = difflib.get_close_matches(name, PLATFORMS, 1, cutoff=0.3)
    raise InputError(
        f"{text!r} isn't a platform",
        details=[f"the platforms are {', '.join(PLATFORMS)}"],
        hint=f"did you mean {nearest[0]}?" if nearest else "choose one of them",
    )


def number(flag: str, example: str, least: int = 1, most: int = 4) -> Callable[[str], str]:
    """Return the check for a dotted number with that many parts. It lets the empty string pass."""

    def check(text: str) -> str:
        pattern = rf"[0-9]{{1,6}}(\.[0-9]{{1,6}}){{{least - 1},{most - 1}}}"
        if text and not re.fullmatch(pattern, text):
            raise InputError(f"{text!r} isn't a value for {flag}", hint=f"write it like {example}")
        return text

    return check


def driver(text: str) -> str:
    if re.fullmatch(r"[0-9]{1,2}\.[0-9]", text):
        raise InputError(
            f"{text} looks like a CUDA version, and not a driver's",
            hint="give what nvidia-smi shows after 'Driver Version', such as 535.104.05",
        )
    return number("--driver", "535.104.05")(text)


def compute_capability(text: str) -> str:
    short = re.fullmatch(r"(?:sm_?)?([0-9]{1,2})([0-9])", text)
    return number("--compute-capability", "8.6", 2, 2)(f"{short[1]}.{short[2]}" if short else text)


def hardware(*machine: str, no_avx: bool) -> Hardware:
    """Combine the driver, GPU, compute capability and glibc. A GPU's name gives its capability."""
    driver, name, capability, glibc = machine
    if not name:
        return Hardware(driver, "", capability, glibc, not no_avx)
    if not (gpu := gpus.find(name)):
        raise InputError(
            f"{name!r} isn't a GPU that tfresolve knows",
            details=[f"the nearest are {', '.join(gpus.nearest(name))}"],
            hint="use --compute-capability; `nvidia-smi --query-gpu=compute_cap --format=csv` "
            "shows it",
        )
    if capability not in ("", gpu[1]):
        raise InputError(
            f"the {gpu[0]} has compute capability {gpu[1]}, not {capability}",
            hint="give only one of --gpu-model and --compute-capability",
        )
    return Hardware(driver, *gpu, glibc, not no_avx)


def override(text: str) -> str:
    spec = pip_spec(text)
    if "@" in spec.text:
        raise InputError("--override takes versions, not a URL", hint="give the URL as a SPEC")
    return spec.text


def lock_name(text: str) -> str:
    text = unicodedata.normalize("NFC", text)  # macOS may write an accent as a letter of its own.
    if text and not is_plain_name(text):
        raise InputError(
            f"{text!r} can't name a lock, as it becomes a folder's name",
            hint="use letters, digits, '-', '_' and '.', and no name that Windows reserves",
        )
    return text


def find_links(place: str, root: Path) -> str:
    """Return a page's URL, or the way to a folder, even if a `file:` URL names that."""
    if "://" in place and not place.startswith("file:"):
        return checked_url("--find-links", place)
    path = root / local_path(place)
    if "://" in place and any(map(os.path.isfile, (path, path / "index.html"))):
        return place
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"there is no folder {place} to find links in", hint="correct the path")
    return relative(path, root)


def channel(text: str) -> str:
    if "${" in host_of(text):
        raise InputError(
            f"the host of the channel {without_secrets(text)} can't be a variable",
            hint="write it out; a variable can stand for a login or a folder in the URL",
        )
    if not (is_url(text) or re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", text)):
        raise InputError(
            f"{without_secrets(text)!r} isn't a channel",
            hint="give its name, or a URL that starts with https:// or file://",
        )
    return text.rstrip("/")


def as_of_date(text: str, files: Sequence[Path], root: Path) -> str:
    """Return the day that the option's value stands for, or the empty string for no value.

    "git" stands for the last commit of the input files, or with none, of the project's folder.
    """
    if text != "git":
        try:
            return datetime.date.fromisoformat(text).isoformat() if text else ""
        except ValueError:
            raise InputError(
                f"{text!r} isn't a value for --as-of", hint="write it like 2019-05-01, or say git"
            ) from None
    if not files:
        return _project_date(root)
    dates = [last_commit_date(file) for file in files]
    if not all(dates):
        raise InputError(
            "--as-of git needs an input file that is committed to git",
            hint="name such a file with -f, or give the date itself",
        )
    return max(dates)


def _project_date(root: Path) -> str:
    # Without the locks, or committing one would move its date and make it stale.
    if date := _commit_date(root, ".", f":(exclude){DEFAULT_ROOT}"):
        return date
    raise InputError(
        "--as-of git needs a project that is committed to git",
        hint="give the date itself, such as --as-of 2019-05-01",
    )


def last_commit_date(file: Path) -> str:
    """Return the day of a file's last commit. Empty if git, a repository or a commit is missing."""
    return _commit_date(file.parent, f":(literal){file.name}")


def _commit_date(folder: Path, *pathspecs: str) -> str:
    # A repository's own settings can name programs, to check a signature or to fetch an object.
    command = ["git", "-c", "log.showSignature=false", "-c", "core.fsmonitor=false", "log", "-1"]
    command += ["--no-ext-diff", "--no-textconv", "--format=%ct", "--", *pathspecs]
    offline = {**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=offline,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
        moment = datetime.datetime.fromtimestamp(int(done.stdout), datetime.UTC)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return moment.date().isoformat()
